"""Carries a network's weights over to a larger one, or to another size of board."""

import numpy as np

from azero import nn
from azero.game.spec import Integers
from azero.nn.arrays import overwrite


def transfer_weights(source: nn.Model, target: nn.Model) -> None:
    """On the same board, `target` then computes what `source` does (Net2Net, Chen et al. 2016).

    New blocks start as the identity, and nothing reads the new channels yet. A layer whose size
    depends on the board, as in a dense policy head, keeps its starting weights.
    """
    known = {name: weight.numpy() for name, weight in source.named_weights.items()}
    widths = _width(source), _width(target)
    for name, weight in target.named_weights.items():
        value = np.array(weight.numpy())
        if name in known:
            sizes = zip(known[name].shape, value.shape, strict=True)
            places = [_places(old, new, *widths) for old, new in sizes]
            if all(map(len, places)):
                value[..., places[-1]] = 0
                value[np.ix_(*places)] = known[name]
        elif name.endswith("_b_norm/gamma"):
            value[...] = 0
        overwrite(weight.value, value)


def _width(network: nn.Model) -> int:
    kernels = (weight for weight in network.weights if weight.name == "kernel")
    return int(next(kernels).value.shape[-1])


def _places(old: int, new: int, old_width: int, new_width: int) -> Integers:
    """Return where an axis of the source lies in that of the target, or nothing if it does not."""
    if old == new or (old, new) == (old_width, new_width):
        return np.arange(old)
    if new - old == 2 * (new_width - old_width):  # it ends with each channel's mean and maximum
        return np.append(np.arange(old - old_width), new - new_width + np.arange(old_width))
    return np.arange(0)
