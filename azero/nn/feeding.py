"""From the lists, dicts and arrays that callers pass to one checked value for each tensor."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from azero.errors import suggestion
from azero.nn.arrays import Array
from azero.nn.graph import Tensor


def by_name(values: Any, names: Sequence[str], what: str) -> dict[str, Any]:
    """Takes a dict, a list in the order of `names`, or a lone value. Leaves out each None."""
    if isinstance(values, Mapping):
        for name in values.keys() - set(names):
            raise ValueError(
                f"There is a {what} for the unknown '{name}'. {suggestion(name, names)}"
            )
        return {name: values[name] for name in names if values.get(name) is not None}
    if not isinstance(values, list | tuple) or (len(names) == 1 and not _is_wrapped(values)):
        values = [values]
    if len(values) > len(names):
        raise ValueError(f"Got {len(values)} {what}s for only {', '.join(names)}.")
    return {name: value for name, value in zip(names, values, strict=False) if value is not None}


def _is_wrapped(values: Sequence[Any]) -> bool:
    """Tells `[x]` from a batch that is written as nested lists."""
    return not values or not isinstance(values[0], list | tuple)


def batch_for(tensors: Sequence[Tensor], values: Any) -> list[Array]:
    """One array for each input."""
    given = by_name(values, [tensor.name for tensor in tensors], "value")
    for tensor in tensors:
        if tensor.name not in given:
            raise ValueError(f"Input '{tensor.name}' got no value.")
    arrays = [checked(tensor, given[tensor.name], "Input") for tensor in tensors]
    check_batch_sizes(tensors, arrays)
    return arrays


def checked(tensor: Tensor, value: Any, role: str) -> Array:
    array = np.asarray(value, tensor.dtype)
    if tensor.shape[-1] == 1 and array.ndim == len(tensor.shape) - 1:
        array = array[..., None]
    if array.shape[1:] != tensor.shape[1:]:
        raise ValueError(f"{role} '{tensor.name}' has shape {tensor.shape}, but got {array.shape}.")
    return array


def check_batch_sizes(tensors: Sequence[Tensor], arrays: Sequence[Array]) -> None:
    if len({array.shape[0] for array in arrays}) > 1:
        sizes = [f"'{t.name}' has {a.shape[0]}" for t, a in zip(tensors, arrays, strict=True)]
        raise ValueError(f"Batch sizes differ: {', '.join(sizes)}.")
