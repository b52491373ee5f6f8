"""Plain Python that stands in for what numba lacks. It is compiled like the rules that call it."""

from typing import Any

import numpy as np

from azero.game.translation.arrays import axis_last, fill
from azero.game.translation.comparison import equal, find
from azero.game.translation.nesting import as_array
from azero.game.translation.primitives import as_table, cast_like, is_array

# Operators.


def has_key(lookup: Any, key: Any) -> Any:
    return find(lookup, key) >= 0


def has_item(items: Any, wanted: Any) -> bool:
    return any(equal(item, wanted) for item in items)


def differ(first: Any, second: Any) -> bool:
    return not equal(first, second)


def joined_lists(first: Any, second: Any) -> Any:
    return list(first) + list(second)


def extended(items: Any, others: Any) -> Any:
    for place in range(len(others)):  # they may be the same list
        items.append(others[place])
    return items


def repeated(items: Any, count: int) -> Any:
    return as_table(list(items) * count)


def flat_index(array: Any, index: int) -> Any:
    assert -array.size <= index < array.size
    return index % array.size


def take(array: Any, places: Any) -> Any:
    return as_array([array[place] for place in places])


def take_by_mask(array: Any, mask: Any) -> Any:
    assert mask.shape == array.shape
    return as_array([array[place] for place in np.ndindex(mask.shape) if mask[place]])


def put(array: Any, places: Any, value: Any) -> None:
    for place in places:
        array[place] = value


def put_by_mask(array: Any, mask: Any, value: Any) -> None:
    assert mask.shape == array.shape
    for place in np.ndindex(mask.shape):
        if mask[place]:
            array[place] = value


def put_by_mask_in_plane(array: Any, index: Any, value: Any) -> None:
    put_by_mask(array[..., index[1]], index[0], value)


def put_slice(array: Any, index: Any, value: Any) -> None:
    fill(array[index], value)


def put_sequence(array: Any, index: Any, items: Any) -> None:
    fill(array[index], as_array(items))


# Built-in functions. A list of pairs holds each item's key, and the item.


def reversed_list(items: Any) -> Any:
    return list(items)[::-1]


def sorted_by(pairs: Any, reverse: bool = False) -> Any:
    """An insertion sort, which keeps equal keys in their order as Python does."""
    for end in range(1, len(pairs)):
        pair = pairs[end]
        place = end
        while place and (
            pairs[place - 1][0] < pair[0] if reverse else pair[0] < pairs[place - 1][0]
        ):
            pairs[place] = pairs[place - 1]
            place -= 1
        pairs[place] = pair
    return [item for _, item in pairs]


def sort(items: Any, reverse: bool = False) -> None:
    """For a list or a flat array."""
    overwrite(items, sorted(items, reverse=reverse))


def overwrite(items: Any, others: Any) -> None:
    for place, item in enumerate(others):
        items[place] = item


def extreme_by(pairs: Any, is_largest: bool) -> Any:
    best = pairs[0]
    for pair in pairs:
        if best[0] < pair[0] if is_largest else pair[0] < best[0]:
            best = pair
    return best[1]


def extreme_or(pairs: Any, is_largest: bool, default: Any) -> Any:
    return extreme_by(pairs, is_largest) if pairs else default


def pairwise(items: Any) -> Any:
    own = as_table(items)
    return [(own[place - 1], own[place]) for place in range(1, len(own))]


def look_up(lookup: Any, key: Any) -> Any:
    return lookup[key]


# numpy.


def array(items: Any, dtype: Any = None) -> Any:
    return as_array(items, dtype).copy() if is_array(items) else as_array(items, dtype)


def clip(value: Any, low: Any, high: Any) -> Any:
    return np.minimum(np.maximum(value, low), high)


def roll(array: Any, shift: int, axis: int) -> Any:
    rolled = array.copy()
    source = axis_last(array, axis)
    target = axis_last(rolled, axis)
    for place in np.ndindex(source.shape):
        target[(*place[:-1], (place[-1] + shift) % source.shape[-1])] = source[place]
    return rolled


def rot90(array: Any, k: int = 1) -> Any:
    assert array.ndim == 2
    turned = axis_last(array, -1)
    for _ in range(k % 4):
        turned = axis_last(turned, 0)[::-1]
    return turned


def pad(array: Any, pad_width: int, constant_values: Any = 0) -> Any:
    """For the same width on every side."""
    shape = cast_like(as_table([size + 2 * pad_width for size in array.shape]), array.shape)
    padded = np.full(shape, constant_values, array.dtype)
    for place in np.ndindex(array.shape):
        moved = as_table([index + pad_width for index in place])
        padded[cast_like(moved, place)] = array[place]
    return padded


def tile(items: Any, repeats: Any) -> Any:
    """For a tuple with as many repeats as the result has axes."""
    array = as_array(items)
    sizes = [1] * (len(repeats) - array.ndim) + list(array.shape)
    block = array.reshape(cast_like(as_table(sizes), repeats))
    shape = as_table([size * times for size, times in zip(sizes, repeats, strict=True)])
    tiled = np.empty(cast_like(shape, repeats), array.dtype)
    for place in np.ndindex(tiled.shape):
        inside = as_table([index % size for index, size in zip(place, sizes, strict=True)])
        tiled[place] = block[cast_like(inside, place)]
    return tiled


def repeat(array: Any, times: int, axis: int) -> Any:
    shape = list(array.shape)
    shape[axis] *= times
    repeated = np.empty(cast_like(as_table(shape), array.shape), array.dtype)
    source = axis_last(array, axis)
    target = axis_last(repeated, axis)
    for place in np.ndindex(target.shape):
        target[place] = source[(*place[:-1], place[-1] // times)]
    return repeated


def sorted_array(items: Any) -> Any:
    array = as_array(items).copy()
    for place in np.ndindex(array.shape[:-1]):
        sort(array[place])
    return array


def along_axis(reduce: Any, array: Any, axis: int) -> Any:
    lines = axis_last(array, axis)
    shape = lines.shape[:-1]
    return as_array([reduce(lines[place]) for place in np.ndindex(shape)]).reshape(shape)


def any_of(line: Any) -> Any:
    return line.any()


def all_of(line: Any) -> Any:
    return line.all()


def max_of(line: Any) -> Any:
    return line.max()


def min_of(line: Any) -> Any:
    return line.min()


def stack(arrays: Any, axis: int = 0) -> Any:
    """For a list of arrays. Only the first and the last axis are known."""
    assert axis in (0, -1, arrays[0].ndim)
    return axis_last(as_array(arrays), 0).copy() if axis else as_array(arrays)


def dstack(arrays: Any) -> Any:
    """For a list of boards."""
    assert arrays[0].ndim == 2
    return stack(arrays, -1)


def concatenate(arrays: Any, axis: int = 0) -> Any:
    """For a list of arrays."""
    joined = as_array(arrays[0])
    for place in range(1, len(arrays)):
        joined = np.concatenate((joined, as_array(arrays[place])), axis)
    return joined.copy()
