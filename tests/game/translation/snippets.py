"""Python as people write it. Each function takes a number from 0 to 5, and returns numbers."""

import copy
import dataclasses
import functools
import itertools
import math
from dataclasses import dataclass, field
from enum import Enum, IntEnum, StrEnum, auto
from typing import NamedTuple

import numpy as np

LINES = [[(r, c) for c in range(3)] for r in range(3)] + [[(0, 0), (1, 1)]]
LONG = tuple(range(10, 30))
NEIGHBOURS = {(r, c): [(r, c + 1)] * r for r in range(3) for c in range(3)}
CARDS = {"tiger": [(2, 0), (-1, 0)], "crab": [(1, 0), (0, -2), (0, 2)], "ox": []}
CORNERS = frozenset({(0, 0), (2, 2)})
MIXED = ["pass", ("bid", 3), ("take", 1, 2), 7, (1, 2), None]
MASKS = [np.array([0, 1]), np.array([2, 3, 4])]
GRID = np.arange(12).reshape(3, 4) % 5


class Phase(Enum):
    ROLL = auto()
    MOVE = auto()

    @property
    def other(self):
        return Phase.MOVE if self is Phase.ROLL else Phase.ROLL

    def cost(self, extra=1):
        return self.value + extra


class Piece(IntEnum):
    NONE = 0
    PAWN = 1
    KING = 4


class Suit(StrEnum):
    RED = "red"
    BLACK = "black"


class Way(Enum):
    UP = (-1, 0)
    LEFT = (0, -1)


class Move(NamedTuple):
    start: int
    end: int = 2

    def length(self):
        return self.end - self.start


@dataclass(frozen=True)
class Card:
    name: str
    cost: int = 1
    steps: tuple = ()


@dataclass
class Hand:
    cards: np.ndarray
    score: int = 0
    bonus: list = field(default_factory=lambda: [0, 0])

    @property
    def total(self):
        return self.score + self.cards.sum()

    def add(self, points, times=1):
        self.score += points * times

    def copy(self):
        return Hand(self.cards.copy(), self.score, self.bonus[:])


class Shape:
    def __init__(self, cells):
        self.cells = cells

    def size(self):
        return len(self.cells)


DECK = [Card("a", 2, (1, 2)), Card("b"), Card("c", 5, (3,))]
SHAPES = [Shape([1, 2]), Shape([3])]


@functools.cache
def _double(number, *, plus=0):
    return 2 * number + plus


def generator_expressions(n):
    first = next((i for i in range(9) if i * i > n), -1)
    return [
        any(i == n for i in (1, 2)),
        all(GRID[i, 0] < 4 for i in range(n)),  # would fail if it went on after the first False
        sum(r * c for line in LINES for r, c in line if c < n),
        sum([1.5, n], 2),
        max(i % 3 for i in range(n + 1)),
        min((i for i in range(n)), default=9),
        first,
        any([n > 3, False]),
    ]


def comprehensions(n):
    rows = [[n * r + c for c in range(2)] for r in range(2)]
    n = [n for n in range(n)]  # noqa: C416
    unique = {x % 2 for x in n}
    return [x for row in rows for x in row] + n + [len(unique), 1 in unique]


def sorting_with_keys(n):
    items = [(3, 0), (1, n), (3, -1), (n, 2)]
    best = max(items, key=lambda item: item[1] - n)
    ordered = sorted(items, key=lambda item: item[0], reverse=True)
    return [
        *best,
        *(second for _, second in ordered),
        *sorted({n, 2, 1}),
        min(range(4), key=_double),
    ]


def built_ins(n):
    pairs = list(zip(range(n), reversed(LONG), strict=False))
    cells = list(itertools.product(range(2), repeat=2))
    sums = [a + b for a, b in itertools.combinations(range(3), 2)]
    gaps = [b - a for a, b in itertools.pairwise((n, 4, 9))]
    kept = list(filter(lambda x: x > n, map(_double, range(4))))
    others = [*divmod(n, 4), abs(-n), math.floor(n / 2), n.bit_count()]
    return [b for _, b in pairs] + [cells[n % 4][0]] + sums + gaps + kept + others


def constant_tables(n):
    cell = n % 3, 1
    steps = CARDS["tiger" if n % 2 else "crab"]
    return [
        len(NEIGHBOURS[cell]),
        cell in CORNERS,
        (n, n) in CORNERS,
        (n, 0) in NEIGHBOURS,
        steps[-1][1],
        LONG[n],
        LONG[2:8:2][n % 3],
        LONG.index(10 + n),
        len(LINES[n % 4]),
        cell in LINES[1],
        sum(len(own) for name, own in CARDS.items() if name != "crab"),
        len(NEIGHBOURS.get((n, 0), [])),
        MASKS[n % 2].sum(),
        0.5 in [0, n],
    ]


def values_of_mixed_kinds(n):
    move = MIXED[n]
    if move is None:
        return [-1]
    if move == "pass":
        return [0]
    if isinstance(move, int):
        return [move + 1, GRID[1][move % 4], max(move, 9), *range(move - 5)]
    if move[0] == "bid":
        _, amount = move
        return [amount * 0.5]
    if len(move) == 3:
        kind, *rest = move
        return [kind == "take", GRID[rest[0], rest[1]], MIXED.index(move)]
    return [GRID[move], move == (1, 2), sum(move)]


def lists_of_mixed_kinds(n):
    moves = ["pass"]
    moves += [("bid", i) for i in range(n)]
    if n > 2:
        moves.append(("take", 1, 2))
    others = moves[2:] or ["resign"]
    return [len(moves), ("bid", 1) in moves, "resign" in others, moves.count("pass")]


def matching(n):
    match MIXED[n]:
        case "pass" | None:
            return [0]
        case ("bid", amount) if amount > 1:
            return [amount]
        case (_, first, second):
            return [first - second]
        case _:
            return [9]


def a_list_that_gets_a_fraction(n):
    shares = [0] * 3
    shares[n % 3] = 1 / (n + 1)
    shares[0] += 0.25
    return shares


def _result(n):
    if n == 0:
        return None
    if n == 1:
        return []
    return [1, -1] if n == 2 else (0.5, 0.5) if n == 3 else np.array([n, 1]) if n == 4 else [0.5]


def results_of_several_kinds(n):
    result = _result(n)
    return [9] if result is None else list(result)


def _extend(path, left, found):
    if not left:
        found.append(path)
    for step in range(left):
        _extend(path + ((step, left),), step, found)  # noqa: RUF005


def recursion_into_a_list(n):
    found = []
    _extend(((0, 0),), n, found)
    return [len(path) * path[-1][1] for path in found]


def _chains(start, limit):
    longer = [
        chain for step in (1, 2) if start + step < limit for chain in _chains(start + step, limit)
    ]
    return [(start, *chain) for chain in longer] or [(start,)]


def _count(n):
    if n < 1:
        return 1
    return sum(_count(i) for i in range(n))


def recursion_through_a_comprehension(n):
    return [_count(n)]


def recursion_that_builds_tuples(n):
    return [sum(chain) for chain in _chains(0, n)]


def inner_functions(n):
    seen = np.zeros(6, bool)
    order = []

    def is_new(cell):
        return cell < n and not seen[cell]

    def visit(cell):
        seen[cell] = True
        order.append(cell)
        for other in [own for own in (cell + 2, cell + 1) if is_new(own)]:
            visit(other)

    visit(0)
    return order


def paths_that_grow(n):
    path = ((0, 0),)
    for step in range(n):
        path += ((step, 1),)
    path = (*path, "queen") if n % 2 else path
    seen = {tuple(sorted([n, 2])), (2, 3)}
    return [len(path), path[-1] == "queen", path[0][1], len(seen), len((0,) * n)]


def enums(n):
    phase = Phase(1 + n % 2)
    piece = Piece.KING if n > 2 else Piece(n % 2)
    suit = Suit.RED if n else Suit("black")
    down, right = list(Way)[n % 2].value
    return [
        phase is Phase.ROLL,
        phase.other.value,
        phase.cost() + phase.cost(extra=n),
        phase.name == "MOVE",
        piece == Piece.PAWN,
        piece.value + piece,
        suit == "red",
        down - 2 * right,
        sum(own.value for own in Phase),
        phase in (Phase.MOVE,),
    ]


def named_tuples(n):
    move = Move(n)
    start, end = moved = move._replace(end=7)
    moves = [move, Move(start=1, end=n)]
    return [start, end, moved.length(), move == Move(1, 2), Move(n, 2) in moves, moves[1][1]]


def frozen_dataclasses(n):
    card = DECK[n % 3]
    dearer = dataclasses.replace(card, cost=card.cost + n)
    return [card.name == "b", dearer.cost, len(card.steps), card == Card("b"), dearer in DECK]


def dataclasses_that_change(n):
    hand = Hand(np.arange(3))
    alias, shallow, deep, own = hand, copy.copy(hand), copy.deepcopy(hand), hand.copy()
    alias.add(n, times=2)
    hand.cards[0] = 5
    hand.bonus[1] = n
    hand.cards = hand.cards[::-1] * 2
    return [hand.total, shallow.total, deep.total, own.total, shallow.bonus[1], deep.bonus[1]]


def constant_objects(n):
    shape = SHAPES[n % 2]
    return [shape.size(), shape.cells[0], _double(n, plus=1)]


def masks_and_slices(n):
    board = GRID.copy()
    board[board == n] = 9
    board[0, 1:] = board[0, :-1]
    board[2] = [1, n, 3, 4]
    view = np.zeros((3, 4, 2), dtype=float)
    view[board > 3, 0] = 1
    view[:, :, 1] = board[0]
    line = board.ravel()
    line[[0, 1]] = 7
    return [*board[board > 2], *view.flatten(), *line[[n, 2]], board[tuple(np.array([1, n % 4]))]]


def numpy_functions(n):
    flags = n == GRID
    planes = np.array([flags, n < GRID], dtype="float32")
    stacked = np.stack([k == GRID for k in range(2)], axis=-1)
    joined = np.concatenate([flags.any(axis=0), np.all(GRID > 0, axis=1), GRID.max(1), [n, 0.5]])
    rolled = np.roll(GRID, n, axis=1).T.reshape(-1)
    rest = [np.clip(n, 1, 3), *np.flatnonzero(GRID[0]).tolist(), *flags.astype(int)[1]]
    return [*planes.ravel(), *stacked.ravel(), *joined, *rolled, *rest]


def local_dicts(n):
    counts = {}
    for item in (1, n, 1):
        counts[item] = counts.get(item, 0) + 1
    squares = {i: i * i for i in range(3)}
    return [len(counts), counts[1], squares[n % 3]]


def none_as_a_value(n):
    winner = None if n < 2 else n - 2
    cell = None if n % 2 else (n % 3, 1)
    return [winner == 0, winner != 1, bool(winner), (cell or (2, 2))[0], GRID[cell] if cell else -1]


def _add(row, column, extra):
    return 10 * row + column + extra


def spreading_and_zipping(n):
    cell = tuple(GRID[n % 3, :2].tolist())
    rows, columns = zip(*((i, i * n) for i in range(3)), strict=True)
    transposed = [sum(own) for own in zip(*[[1, n], [3, 4]], strict=True)]
    found = [r * c for r, c in zip(*np.nonzero(n == GRID), strict=True)]
    return [_add(*cell, n), _add(n, *cell), *rows, sum(columns), *transposed, *found]


def sorting_in_place(n):
    dice = np.array([4, n, 1])
    dice.sort()
    cells = [(n, 1), (2, 0), (2, -1)]
    cells.sort(reverse=True)
    first = cells[0][1]
    cells.sort(key=lambda cell: cell[1])
    return [*dice, first, cells[0][0], *np.sort(GRID[n % 3])]


def sequences_as_arrays(n):
    planes = [n == GRID]
    planes.append(GRID / 2)
    wide = np.rot90(GRID.repeat(2, axis=0), n - 2)
    return [
        *(GRID[0] == (0, n, 2, 1)),
        np.argmax([1, n, 2]),
        *np.stack(planes).ravel(),
        *wide[n % 4],
    ]


def _flood(cell, limit, seen):
    if cell < limit and cell not in seen:
        seen.add(cell)
        _flood(cell + 2, limit, seen)


def sets_that_start_empty(n):
    seen = set()
    _flood(0, n, seen)
    cells = set()
    for row in range(n):
        cells |= {(row // 2, 0)}
    return [len(seen), 2 in seen, len(cells), *np.pad(GRID, 1, constant_values=n)[n % 5]]


def joining_lists_of_arrays(n):
    planes = np.dstack([np.tile(GRID[k] + n, (2, 2)) for k in range(3)])
    return [*planes.ravel(), *np.concatenate([GRID[k, :n] for k in range(3)])]


class Point(NamedTuple):
    row: int
    column: int

    def __add__(self, other):
        return Point(self.row + other[0], self.column + other[1])


@dataclass
class Board:
    cells: np.ndarray

    def __getitem__(self, point):
        return self.cells[point.row, point.column]

    def __setitem__(self, point, value):
        self.cells[point.row, point.column] = value

    def __contains__(self, point):
        return 0 <= point.row < 3


def operators_of_a_class(n):
    board = Board(GRID.copy())
    point = Point(0, 1) + Point(n % 3, 1)
    board[point] = 7
    point += (0, 1)
    return [*point, board[point], GRID[point], Point(n, 0) in board, board.cells.sum()]


def flags_as_numbers(n):
    flag, cell = n > 1, GRID[0, n % 3] > 0
    return [float(flag), float(cell), float(n), min(n, float("inf")), flag / 2, -flag, abs(flag)]
