"""Converts the lists, dicts and arrays that callers pass into checked batches."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from azero.errors import suggestion
from azero.nn.arrays import Array, Device, Shape, fits, is_sparse


class Port(NamedTuple):
    """Where an array goes: an input of a model, or the target of an output."""

    name: str
    shape: Shape
    dtype: str


class Batch(NamedTuple):
    arrays: list[Array]
    masks: list[Array | None]  # where an array was ragged: false on its padding

    @classmethod
    def whole(cls, arrays: Sequence[Array]) -> "Batch":
        return cls(list(arrays), [None] * len(arrays))

    @property
    def size(self) -> int:
        return int(self.arrays[0].shape[0])

    @property
    def is_dense(self) -> bool:
        """Whether the batch is neither ragged nor sparse."""
        return all(mask is None for mask in self.masks) and not any(map(is_sparse, self.arrays))

    def on(self, device: Device) -> "Batch":
        masks = [mask if mask is None else device.put(mask) for mask in self.masks]
        return Batch(list(map(device.put, self.arrays)), masks)

    def rows(self, rows: Any) -> "Batch":
        return Batch(
            [x[rows] for x in self.arrays], [m if m is None else m[rows] for m in self.masks]
        )


def by_name(values: Any, names: Sequence[str], what: str) -> dict[str, Any]:
    """Takes a dict, a list in the order of `names`, or a lone value. Leaves out each None."""
    if isinstance(values, Mapping) and not is_sparse(values):
        for name in values.keys() - set(names):
            hint = suggestion(str(name), names)
            raise ValueError(f"There is a {what} for the unknown '{name}'. {hint}")
        return {name: values[name] for name in names if values.get(name) is not None}
    if not isinstance(values, list | tuple):
        values = [values]
    if len(values) > len(names):
        raise ValueError(f"Got a list of {len(values)} for the {what} of {', '.join(names)}.")
    return {name: value for name, value in zip(names, values, strict=False) if value is not None}


def data_by_name(values: Any, ports: Sequence[Port], what: str) -> dict[str, Any]:
    """For a lone port, a list is the batch itself, unless it holds one whole batch."""
    if len(ports) == 1 and isinstance(values, list | tuple):
        rank = 1 if ports[0].shape == (None, 1) else len(ports[0].shape)
        values = values if len(values) == 1 and getattr(values[0], "ndim", 0) >= rank else [values]
    return by_name(values, [port.name for port in ports], what)


def input_batch(ports: Sequence[Port], values: Any) -> Batch:
    given = data_by_name(values, ports, "value")
    for port in ports:
        if port.name not in given:
            raise ValueError(f"Input '{port.name}' got no value.")
    batch = make_batch(ports, given, "Input")
    check_sizes([port.name for port in ports], batch.arrays)
    return batch


def shape_of(batch: Any) -> Shape:
    """Return the shape of a batch, with None where its examples differ."""
    if not isinstance(batch, list | tuple):
        return tuple(np.shape(batch))
    sizes = map(set, zip(*map(np.shape, batch), strict=False))
    return (None, *(each.pop() if len(each) == 1 else None for each in sizes))


def make_batch(ports: Sequence[Port], given: Mapping[str, Any], role: str) -> Batch:
    arrays, masks = zip(*(_convert(port, given[port.name], role) for port in ports), strict=True)
    return Batch(list(arrays), list(masks))


def check_sizes(names: Sequence[str], arrays: Sequence[Array]) -> None:
    if len({array.shape[0] for array in arrays}) > 1:
        sizes = [f"'{name}' has {x.shape[0]}" for name, x in zip(names, arrays, strict=True)]
        raise ValueError(f"Batch sizes differ: {', '.join(sizes)}.")


def _convert(port: Port, value: Any, role: str) -> tuple[Array, Array | None]:
    # Indices stay as they are given, so that a fraction is refused later and not cut off here.
    dtype, mask = port.dtype if port.dtype.startswith("float") else None, None
    if is_sparse(value):
        array = value.tocsr() if role == "Input" else value.toarray().astype(dtype)
    elif isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object):
        array, mask = _stack(port, [np.asarray(example, dtype) for example in value], role)
    else:
        array = np.asarray(value, dtype)
    if port.shape[-1] == 1 and array.ndim == len(port.shape) - 1:
        array, mask = array[..., None], None if mask is None else mask[..., None]
    elif array.ndim == len(port.shape) + 1 and array.shape[-1] == 1 and not dtype:
        array, mask = array[..., 0], None if mask is None else mask[..., 0]
    if not fits(port.shape, array.shape) or 0 in array.shape[1:]:
        raise ValueError(f"{role} '{port.name}' has shape {port.shape}, but got {array.shape}.")
    return array, mask


def _stack(port: Port, examples: list[Array], role: str) -> tuple[Array, Array | None]:
    """Examples of different sizes are padded with zeros, and masked."""
    if len({example.shape for example in examples}) < 2:
        return np.array(examples), None
    present = [example for example in examples if example.size]
    for example in present:
        shape = (None, *example.shape)
        if example.ndim != present[0].ndim or not any(
            fits(port.shape, s) for s in (shape, (*shape, 1))
        ):
            raise ValueError(
                f"{role} '{port.name}' has shape {port.shape}, but one example has {example.shape}."
            )
    largest = np.max([example.shape for example in present or examples[:1]], axis=0)
    padded = np.zeros((len(examples), *largest), np.result_type(*{x.dtype for x in examples}))
    mask = np.zeros(padded.shape, bool)
    for row, example in enumerate(examples):
        if example.size:
            place: Any = (row, *map(slice, example.shape))
            padded[place], mask[place] = example, True
    return padded, mask
