"""Splits saved examples into those to train on, and those held out to validate the network."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.game.spec import Mask
from azero.training.data.examples import Examples

_FEWEST_HELD_OUT = 10  # the loss of fewer is noise

Source = tuple[Examples, NDArray[Any] | None]  # with the game of each example, if that is known


class Split(NamedTuple):
    training: Examples
    held_out: Examples | None


def hold_out(sources: Sequence[Source], share: float) -> Split:
    examples = Examples.join([part for part, _ in sources])
    is_held = np.concatenate([_held_rows(len(part), ids, share) for part, ids in sources])
    if is_held.sum() < _FEWEST_HELD_OUT:
        return Split(examples, None)
    return Split(examples.take(np.flatnonzero(~is_held)), examples.take(np.flatnonzero(is_held)))


def _held_rows(count: int, game_ids: NDArray[Any] | None, share: float) -> Mask:
    """The positions of a game share its result, so a random sample would reward memory.

    Without ids the last rows are taken, since neighbouring rows are usually of one game.
    """
    if game_ids is None or len(games := np.unique(game_ids)) < 2:
        return np.arange(count) >= count - int(share * count)
    return np.isin(game_ids, games[len(games) - math.ceil(share * len(games)) :])
