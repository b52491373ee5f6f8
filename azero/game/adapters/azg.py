"""A `Game` class written for alpha-zero-general.

It is asked only what that project's own search asks: about canonical boards, with player 1 to move.
"""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from azero.errors import InputError
from azero.game import error_location
from azero.game.base import Floats
from azero.game.layout import Transforms
from azero.game.plain import PlainGame
from azero.game.rules import Rules

State = tuple[Any, int]  # the canonical board, and the seat to play

_REQUIRED = (
    "getInitBoard",
    "getActionSize",
    "getNextState",
    "getValidMoves",
    "getGameEnded",
    "getCanonicalForm",
)
_LARGEST_DRAW = 0.1  # 0 means "not over" there, so games write a draw as a small number
_MOVES_A_CELL, _FEWEST_MOVES = 10, 200  # for the move limit, which such a game does not state


def load(original: Any, title: str) -> PlainGame:
    for method in _REQUIRED:
        if not hasattr(original, method):
            raise InputError(f"{title} is no alpha-zero-general game: it has no `{method}`.")
    rules = _AzgRules()
    try:
        rules.adopt(original, f"azg:{title}".replace(" ", ""))
    except Exception as error:
        raise InputError(f"Starting {title} {error_location.raised(error)}.") from error
    game = PlainGame(rules)
    game.spec = replace(game.spec, symmetries=rules.find_symmetries())
    return game


class _AzgRules(Rules):
    zero_sum = True

    def adopt(self, original: Any, name: str) -> None:
        self._original, self.name, self.actions = original, name, original.getActionSize()
        self._shape = shape = _numbers(self.start()[0]).shape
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

    def observe(self, state: State) -> Floats:
        board = _numbers(state[0])
        if not self.stone_planes:
            return self._planes_last(board)
        planes = np.empty((*board.shape, 3), np.float32)
        planes[..., 0], planes[..., 1] = np.maximum(board, 0), np.maximum(0, 0 - board)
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
        except Exception:  # it is missing, or takes only real boards
            return Transforms.none(self.actions)
        cells, moves = map(np.array, zip(*transforms, strict=True))
        return Transforms(cells, moves, list(transforms.values()))

    def _by_cell(self, board: Any) -> Any:
        board = self._planes_last(board)
        return board.reshape(-1, board.shape[2] if board.ndim == 3 else 1)


def _numbers(board: Any) -> Floats:
    """A board that is an object of its own offers `astype`, which the networks there call."""
    return np.asarray(board.astype(np.float32) if hasattr(board, "astype") else board, np.float32)
