"""A `Game` class written for alpha-zero-general.

It is asked only what that project's own search asks: about canonical boards, with player 1 to move.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from azero.authoring.adapters.base import AdaptedRules
from azero.errors import InputError
from azero.game import error_location
from azero.game.base import Game
from azero.game.layout import Transforms
from azero.game.plain.calls import STATE
from azero.game.plain.game import PlainGame
from azero.game.spec import CHANCE, Floats, States

State = tuple[Any, int]  # the canonical board, and the seat to play or CHANCE

_REQUIRED = (
    "getInitBoard",
    "getActionSize",
    "getNextState",
    "getValidMoves",
    "getGameEnded",
    "getCanonicalForm",
)
_FOR_THE_MOVER = "for player 1, make it give the result of the player who is to move on that board"
_LARGEST_DRAW = 0.1  # 0 means "not over" there, so games write a draw as a small number
# For the move limit, which such a game does not state.
_MOVES_A_CELL = 10
_FEWEST_MOVES = 200
_STARTS_DRAWN = 1024  # where the first board is random


def load(make: Callable[[], Any], title: str) -> PlainGame:
    with _seeded():  # it may draw its board as it is made
        original = make()
    for method in _REQUIRED:
        if not hasattr(original, method):
            raise InputError(f"{title} is no alpha-zero-general game: it has no `{method}`.")
    try:
        starts = _first_boards(original)
        rules = _RandomStart() if len(starts) > 1 else _AzgRules()
        rules.adopt(original, f"azg:{title}".replace(" ", ""), starts)
    except Exception as error:
        raise InputError(f"Starting {title} {error_location.raised(error)}.") from error
    rules.hidden = getattr(original, "hidden", None)
    game = PlainGame(rules)
    game.spec = replace(game.spec, symmetries=rules.find_symmetries())
    return game


@contextmanager
def _seeded() -> Iterator[None]:
    """Make the global generators give the same numbers in every process, and restore them."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _first_boards(original: Any) -> list[tuple[Any, float]]:
    """Return each first board with its share, from a seeded sample if they are random."""

    def draw() -> Any:
        return deepcopy(original.getCanonicalForm(original.getInitBoard(), 1))

    def next_numbers() -> tuple[float, float]:
        return random.random(), np.random.random()

    with _seeded():
        untouched = next_numbers()
    with _seeded():
        boards = [draw()]
        if next_numbers() != untouched:
            boards += [draw() for _ in range(_STARTS_DRAWN - 1)]
    alike = dict[bytes, list[Any]]()
    for board in boards:
        alike.setdefault(_numbers(board).tobytes(), []).append(board)
    return [(own[0], len(own) / len(boards)) for own in alike.values()]


class _AzgRules(AdaptedRules):
    zero_sum = True
    warnings: Sequence[str] = ()

    def adopt(self, original: Any, name: str, starts: list[tuple[Any, float]]) -> None:
        self._original = original
        self.name = name
        self.actions = original.getActionSize()
        self._starts = starts
        self._shape = shape = _numbers(starts[0][0]).shape
        self._planes_first = len(shape) == 3 and shape[0] < shape[2]
        self.stone_planes = len(shape) == 2
        self.max_moves = max(_FEWEST_MOVES, _MOVES_A_CELL * int(np.prod(shape)))

    def start(self) -> State:
        return self._original.getCanonicalForm(self._original.getInitBoard(), 1), 0

    def to_play(self, state: State) -> int:
        return state[1]

    def legal(self, state: State) -> Iterable[int]:
        return np.flatnonzero(self._original.getValidMoves(state[0], 1)).tolist()

    def play(self, state: State, move: int) -> State:
        board, player = self._original.getNextState(deepcopy(state[0]), 1, move)
        return self._original.getCanonicalForm(board, player), state[1] ^ int(player != 1)

    def result(self, state: State) -> Sequence[float] | None:
        if not (value := float(self._original.getGameEnded(state[0], 1))):
            return None
        value = 0 if abs(value) <= _LARGEST_DRAW else -value if state[1] else value
        return value, 0 - value

    def end_values(self, state: State) -> tuple[float, float]:
        """Return `getGameEnded` for player 1, as the mover and the other player see the board."""
        boards = state[0], self._original.getCanonicalForm(deepcopy(state[0]), -1)
        own, other = (float(self._original.getGameEnded(board, 1)) for board in boards)
        return own, other

    def follows_the_colours(self, state: State) -> bool:
        """Whether the result turns round with `player`, or with the colours of the pieces."""
        board = state[0]
        ended = self._original.getGameEnded
        others = [ended(board, -1)]
        if isinstance(board, np.ndarray):
            for swapped in _with_colours_swapped(board, self._planes_first):
                with suppress(Exception):  # it may be no board of this game
                    others.append(ended(swapped, 1))
        return -ended(board, 1) in others

    def observe(self, state: State) -> Floats:
        board = _numbers(state[0])
        if not self.stone_planes:
            return self._planes_last(board)
        planes = np.empty((*board.shape, 3), np.float32)
        planes[..., 0] = np.maximum(board, 0)
        planes[..., 1] = np.maximum(0, 0 - board)
        planes[..., 2] = board == 0
        return planes

    def draw(self, state: State) -> str:
        """Draw the board as the first player sees it."""
        board = self._original.getCanonicalForm(state[0], -1) if state[1] else state[0]
        return np.array2string(_numbers(board), formatter={"float": "{:z2g}".format})

    def _planes_last(self, board: Floats) -> Floats:
        return board.transpose(1, 2, 0) if self._planes_first else board

    def find_symmetries(self) -> Transforms:
        """Find the symmetries that only move cells, by giving `getSymmetries` a numbered board."""
        numbered = np.arange(np.prod(self._shape)).reshape(self._shape)
        same = self._by_cell(numbered)
        transforms = {(tuple(range(len(same))), tuple(range(self.actions))): "same"}
        try:
            images = self._original.getSymmetries(numbered.copy(), list(range(self.actions)))
            for index, (board, moves) in enumerate(images):
                transformed = self._by_cell(np.reshape(board, self._shape))
                cells = np.argsort(np.argsort(transformed[:, 0]))
                if np.array_equal(same[cells], transformed) and sorted(moves) == sorted(
                    range(self.actions)
                ):
                    key = tuple(cells.tolist()), tuple(map(int, moves))
                    transforms.setdefault(key, f"getSymmetries[{index}]")
        except Exception as error:  # it is missing, or takes only real boards
            if error_location.removed_from_numpy(error):
                self.warnings = [
                    f"`getSymmetries` {error_location.raised(error)}, so it is not used."
                ]
            return Transforms.none(self.actions)
        cells, moves = map(np.array, zip(*transforms, strict=True))
        return Transforms(cells, moves, list(transforms.values()))

    def _by_cell(self, board: Any) -> Any:
        board = self._planes_last(board)
        return board.reshape(-1, board.shape[2] if board.ndim == 3 else 1)

    def audit(self, game: Game, finished: list[States]) -> Iterator[str]:
        """Find results that do not change sides with the board, and so may not be the mover's."""
        yield from self.warnings
        suspects = []  # the seat to play, and whether it is said to have won
        for (node,) in finished:
            own, other = self.end_values(node[STATE])
            if abs(own) > _LARGEST_DRAW and own * other > 0:
                suspects.append((node[STATE][1], own > 0, node))
        seats = {seat for seat, _, _ in suspects}
        wins = {won for _, won, _ in suspects}
        if not suspects or (len(seats) == 2 and wins == {False}):  # the last to move always wins
            return
        # A correct game in which the second seat mostly wins looks the same, but for its colours.
        is_inverted = np.mean([seat == won for seat, won, _ in suspects]) >= 0.8
        follows = np.mean([self.follows_the_colours(node[STATE]) for *_, node in suspects])
        if follows < 0.8:
            return
        if len(seats) == 2 and is_inverted:
            inverted = next(node for seat, _, node in suspects if seat)
            wrong = f"gives the first player's result whoever is to move ({_FOR_THE_MOVER}),"
            raise game.decoder.fault("getGameEnded", wrong, inverted)
        yield (
            "`getGameEnded(board, 1)` stays the same when `getCanonicalForm` swaps the sides. If "
            f"it is the first player's result, many results are inverted: {_FOR_THE_MOVER}."
        )


class _RandomStart(_AzgRules):
    """Chance picks the first board, by its number."""

    def start(self) -> State:
        return None, CHANCE

    def chance(self, state: State) -> Iterable[tuple[int, float]]:
        return [(number, share) for number, (_, share) in enumerate(self._starts)]

    def play(self, state: State, move: int) -> State:
        return (self._starts[move][0], 0) if state[1] == CHANCE else super().play(state, move)

    def result(self, state: State) -> Sequence[float] | None:
        return None if state[1] == CHANCE else super().result(state)

    def draw(self, state: State) -> str:
        return "" if state[1] == CHANCE else super().draw(state)


def _with_colours_swapped(board: Any, planes_first: bool) -> Iterator[Any]:
    """Colours are usually signs, or else the first two planes."""
    if board.dtype.kind in "if":
        yield -board
    axis = 0 if planes_first else 2
    if board.ndim == 3 and board.shape[axis] > 1:
        yield board.take([1, 0, *range(2, board.shape[axis])], axis)


def _numbers(board: Any) -> Floats:
    """A board that is an object of its own offers `astype`, which the networks there call."""
    return np.asarray(board.astype(np.float32) if hasattr(board, "astype") else board, np.float32)
