"""The observation of a game that has no `observe`: all of the state, and who is to play.

Random games show which values each field takes, and which values or slices of an array belong to
which seat. Those are shown from the mover's side. Since the mover is shown too, a wrong guess
loses no information. Stored models depend on every choice here.
"""

import math
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from azero.core.jit import inlined, kernel
from azero.game.layout import Layout
from azero.game.spec import Floats, Integers
from azero.game.state.samples import Step
from azero.game.state.schema import Array, Maybe, Node, Record, Repeat, Scalar
from azero.game.values import as_word

Doubles = NDArray[np.float64]

_FEW_VALUES = 16
_MOST_FLAGS = 128  # planes of one field
_SMALLEST_SIDE = 3  # of an array that is taken for the board
_CLEAR_SHARE = 0.9  # of the writes of a value that its owner makes
_CLEAR_LEAD = 1.5  # of the changes that a seat makes in its own slice, over any other

# A feature is 1 where a number is `low`, or how far the number lies above `low`, or how far outside
# the range from `low` to `high`, or `low` itself.
_EQUAL, _SCALED, _OUTSIDE, _CONSTANT = range(4)
FEATURE = np.dtype(
    [("kind", "i4"), ("source", "i4"), ("low", "f8"), ("high", "f8"), ("factor", "f8")], align=True
)
# Where a number lies in a record, in units of its size, and its `dtype.kind` as a character code.
SOURCE = np.dtype([("index", "i4"), ("bytes", "i2"), ("kind", "i2")])
_FLOAT, _SIGNED = b"fi"


class _Leaf(NamedTuple):
    """A field of the state that holds numbers, and nothing more complex."""

    name: str
    places: Integers  # among all numbers of the state, in the field's shape
    kind: type  # as that of a `Scalar`


class _Coding(NamedTuple):
    """One way to turn a number into a feature."""

    name: str
    kind: int
    lows: Sequence[float]  # by the seat to play
    high: float = 0.0
    factor: float = 1.0


class DefaultView:
    def __init__(
        self, schema: Record, steps: Sequence[Step], players: int, layout: Layout | None
    ) -> None:
        self._players = players
        self._before = _numbers(np.array([schema.pack(s.before) for s in steps], schema.dtype))
        self._after = _numbers(np.array([schema.pack(s.after) for s in steps], schema.dtype))
        self._movers = np.array([step.mover for step in steps])
        # What chance does after a move counts as that move's doing.
        latest = np.maximum.accumulate(np.where(self._movers >= 0, np.arange(len(steps)), 0))
        self._actors = self._movers[latest]
        leaves = list(_leaves(schema, "", np.array(0)))
        self._board = (layout.rows, layout.columns) if layout else self._guess_board(leaves)
        planes = [plane for leaf in leaves for plane in self._planes(leaf)]
        planes += self._mover_planes()
        self.planes = [name for name, _ in planes]
        self.shape = (*self._board, len(planes))
        self.features = np.stack([features for _, features in planes], -1).reshape(players, -1)
        self.sources = np.array(list(_sources(schema.dtype, 0)), SOURCE)

    def __call__(self, records: NDArray[np.void], to_play: Integers) -> Floats:
        boards = np.empty((len(records), self.features.shape[1]), np.float32)
        _show_all(self.features, _numbers(records), to_play, boards)
        return boards.reshape(-1, *self.shape)

    def _guess_board(self, leaves: list[_Leaf]) -> tuple[int, ...]:
        shapes = [
            leaf.places.shape[-2:]
            for leaf in leaves
            if leaf.places.ndim > 2 or not self._slices_by_seat(leaf.places)
        ]
        boards = [shape for shape in shapes if len(shape) == 2 and min(shape) >= _SMALLEST_SIDE]
        return max(boards, key=math.prod, default=())

    def _planes(self, leaf: _Leaf) -> Iterator[tuple[str, NDArray[np.void]]]:
        """Yield each plane's meaning, and its features as [seat, *board]."""
        is_deciding = self._movers >= 0
        seen = self._before[is_deciding if is_deciding.any() else ~is_deciding][:, leaf.places]
        if self._players > 1 and np.array_equal(seen, self._movers[is_deciding]):
            return
        by_seat = [leaf.places] * self._players
        is_board = leaf.places.shape in (self._board, (math.prod(self._board),))
        if not is_board and (own := self._slices_by_seat(leaf.places)):
            by_seat = [leaf.places[np.roll(own, -seat)] for seat in range(self._players)]
            leaf = leaf._replace(name=f"{leaf.name} (from the mover's on)")
        sources = np.array([self._on_the_board(places) for places in by_seat])
        count = sources.shape[1]
        codings = self._codings(leaf, seen, _MOST_FLAGS // count if self._board else _FEW_VALUES)
        for index in range(count):
            for coding in codings:
                name = f"{leaf.name}[{index}]" if count > 1 else leaf.name
                yield f"{name} {coding.name}", self._features_of(coding, sources[:, index])

    def _features_of(self, coding: _Coding, sources: Integers) -> NDArray[np.void]:
        features = np.zeros((self._players, *self._board), FEATURE)
        features["kind"] = coding.kind
        features["source"] = sources
        features["low"].T[...] = coding.lows
        features["high"] = coding.high
        features["factor"] = coding.factor
        return features

    def _on_the_board(self, places: Integers) -> Integers:
        """Return [plane, *board]. A number that belongs to no cell fills a plane."""
        board = self._board
        if board and (places.shape[-2:] == board or places.shape[-1:] == (math.prod(board),)):
            return places.reshape(-1, *board)
        if board and places.shape[:2] == board:
            return places.reshape(*board, -1).transpose(2, 0, 1)
        is_by_column = bool(board) and places.shape == board[1:]
        spread = places.reshape(1, 1, -1) if is_by_column else places.reshape(-1, *[1] * len(board))
        return np.broadcast_to(spread, (len(spread), *board))

    def _codings(self, leaf: _Leaf, seen: Doubles, most_flags: int) -> list[_Coding]:
        values = np.unique(seen[np.isfinite(seen)]).tolist() or [0.0]
        low = values[0]
        high = values[-1]
        factor = 1 / (high - low or 1)
        if issubclass(leaf.kind, Enum) or leaf.kind is str:
            values = sorted({*values, *_all_members(leaf.kind)})
            if not issubclass(leaf.kind, int):
                return self._flags(leaf, values)
        is_few = 2 < len(values) <= min(_FEW_VALUES, most_flags) and leaf.kind is not float
        scaled = _Coding(
            f"minus {low:g}, over {1 / factor:g}", _SCALED, [low] * self._players, factor=factor
        )
        if not is_few:
            return [scaled]
        if not self._owned_values(leaf, values):
            return [*self._flags(leaf, values), scaled]
        outside = _Coding(
            f"beyond {low:g} to {high:g}, over {1 / factor:g}", _OUTSIDE, scaled.lows, high, factor
        )
        return [*self._flags(leaf, values), outside]

    def _flags(self, leaf: _Leaf, values: list[float]) -> list[_Coding]:
        """Where each seat has values of its own, the mover's come first."""
        owned = self._owned_values(leaf, values)
        flags = []
        for offset in range(len(owned)):
            for rank in range(len(owned[0])):
                lows = [owned[(seat + offset) % len(owned)][rank] for seat in range(len(owned))]
                cases = (f"{low:g} if seat {seat} is to play" for seat, low in enumerate(lows))
                flags.append(_Coding(f"is {', or '.join(cases)}", _EQUAL, lows))
        neutral = [value for value in values if not any(value in own for own in owned)]
        return flags + [
            _Coding(f"is {_word(leaf.kind, v)}", _EQUAL, [v] * self._players) for v in neutral
        ]

    def _owned_values(self, leaf: _Leaf, values: list[float]) -> list[list[float]]:
        """Return by seat the values that it alone writes into an array, if each has as many."""
        if self._players == 1 or not leaf.places.ndim:
            return []
        before = self._before[:, leaf.places.ravel()]
        after = self._after[:, leaf.places.ravel()]
        owned = [list[float]() for _ in range(self._players)]
        for value in sorted(values, key=abs):
            writes = self._by_actor(((after == value) & (before != value)).sum(axis=1))
            if writes.max() > _CLEAR_SHARE * writes.sum():
                owned[writes.argmax()].append(value)
        return owned if owned[0] and len(set(map(len, owned))) == 1 else []

    def _slices_by_seat(self, places: Integers) -> list[int]:
        """Return the slice of an array that each seat mostly changes, if each has its own."""
        if self._players == 1 or places.shape[:1] != (self._players,):
            return []
        slices = places.reshape(self._players, -1)
        changes = (self._before[:, slices] != self._after[:, slices]).sum(axis=2)
        counts = np.array([self._by_actor(column) for column in changes.T]).T  # [seat, slice]
        ranked = np.sort(counts, axis=1)
        own = counts.argmax(axis=1).tolist()
        is_clear = (ranked[:, -1] > _CLEAR_LEAD * ranked[:, -2]).all()
        return own if is_clear and len(set(own)) == self._players else []

    def _by_actor(self, counts: Integers) -> Any:
        acted = self._actors >= 0
        return np.bincount(self._actors[acted], counts[acted], self._players)

    def _mover_planes(self) -> Iterator[tuple[str, NDArray[np.void]]]:
        for seat in range(1 if self._players <= 2 else 0, self._players):
            coding = _Coding("", _CONSTANT, (np.arange(self._players) == seat).tolist())
            yield f"seat {seat} is to play", self._features_of(coding, np.array(0))


def _word(kind: type, value: float) -> str:
    return as_word(Scalar(kind).unpack(np.int64(value)))


def _all_members(kind: type) -> list[float]:
    members: list[Any] = list(kind) if issubclass(kind, Enum) else []
    return [float(Scalar(kind).pack(member)) for member in members]


def _numbers(records: NDArray[np.void]) -> Doubles:
    return np.ascontiguousarray(structured_to_unstructured(records, np.float64))


def _leaves(node: Node, name: str, starts: Integers) -> Iterator[_Leaf]:
    """`starts` has the place of the node's first number, for each of its repeats."""
    match node:
        case Scalar(kind):
            yield _Leaf(name, np.asarray(starts), kind)
        case Array(item, own_shape):
            offsets = np.arange(math.prod(own_shape)).reshape(own_shape)
            yield _Leaf(name, np.add.outer(starts, offsets), float if item.kind == "f" else int)
        case Repeat(_, item, count):
            yield from _leaves(item, name, np.add.outer(starts, np.arange(count) * _size(item)))
        case Maybe(item):
            yield _Leaf(f"{name} is given", np.asarray(starts), bool)
            yield from _leaves(item, name, starts + 1)
        case Record(_, names, fields):
            for own_name, field in zip(names, fields, strict=True):
                if not own_name.startswith("_"):
                    yield from _leaves(field, f"{name}.{own_name}".lstrip("."), starts)
                starts = starts + _size(field)


def _size(node: Node) -> int:
    return _numbers(np.zeros(1, [("all", node.dtype)])).size


def _sources(kind: np.dtype, offset: int) -> Iterator[tuple[int, int, int]]:
    """Yield a row of `SOURCE` for each number, in the order of `_numbers`."""
    if kind.fields is not None:
        for field, start, *_ in kind.fields.values():
            yield from _sources(field, offset + start)
    elif kind.shape:
        for index in range(math.prod(kind.shape)):
            yield from _sources(kind.base, offset + index * kind.base.itemsize)
    else:
        yield offset // kind.itemsize, kind.itemsize, ord(kind.kind)


@inlined
def read_numbers(sources: NDArray[np.void], position: NDArray[np.int16], numbers: Doubles) -> None:
    """Do for the position of compiled rules what `_numbers` does for its record."""
    bytes_1 = position.view(np.int8)
    bytes_4 = position.view(np.int32)
    bytes_8 = position.view(np.int64)
    for i in range(len(sources)):
        source = sources[i]
        if source.bytes == 8:
            bits = bytes_8[source.index]
        elif source.bytes == 4:
            bits = bytes_4[source.index]
        else:
            bits = position[source.index] if source.bytes == 2 else bytes_1[source.index]
        if source.kind == _FLOAT and source.bytes == 8:
            numbers[i] = np.int64(bits).view(np.float64)
        elif source.kind == _FLOAT:
            numbers[i] = np.int32(bits).view(np.float32)
        elif source.kind == _SIGNED or bits >= 0:
            numbers[i] = bits
        else:
            numbers[i] = bits + 256.0**source.bytes


@inlined
def show(features: NDArray[np.void], numbers: Doubles, board: Floats) -> None:
    """Fill in one board, by its mover's features."""
    for place in range(len(features)):
        feature = features[place]
        number = numbers[feature.source]
        if feature.kind == _EQUAL:
            board[place] = number == feature.low
        elif feature.kind == _SCALED:
            board[place] = (number - feature.low) * feature.factor
        elif feature.kind == _OUTSIDE:
            inside = min(max(number, feature.low), feature.high)
            board[place] = (number - inside) * feature.factor
        else:
            board[place] = feature.low


@kernel
def _show_all(
    features: NDArray[np.void], numbers: Doubles, to_play: Integers, boards: Floats
) -> None:
    for row in range(len(numbers)):
        show(features[to_play[row]], numbers[row], boards[row])
