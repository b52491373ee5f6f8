"""Go with area scoring, no suicide, and positional superko: no move may repeat an earlier board.

  A B C D E     Black (X) moves first, and White (O) gets `komi` points.
5 . . . . .     The game ends after two passes in a row, or after 2 * size * size moves.
4 . . O . .     Every stone then counts as alive, unless `remove_dead_stones` is called.
"""

import math

import numpy as np

import azero
from azero.core.seeds import derive_all
from azero.game.declaration import check_option
from azero.game.rules import Numbers, Options, Pieces
from azero.game.spec import Floats, Mask

from .go_board import (
    CAPTURES,
    DEAD,
    PASSES,
    area,
    black_lead,
    count_liberties,
    hash_after,
    hashes,
    may_play,
    place,
    survives,
)
from .go_endings import dead_stones
from .stones import ADDED, DRAW, EMPTY, MOVER, WINNER, GoBoard, StoneGame

PLANES = 9
LARGEST_KOMI = 10_000
KATAGO_RULES = (
    '{"ko":"POSITIONAL","scoring":"AREA","tax":"NONE","suicide":false,"hasButton":false,'
    '"whiteHandicapBonus":"0","friendlyPassOk":false}'
)


class Go(StoneGame):
    name, engine_game, look = "go", "Go", "stones"
    symmetries = ("mirror", "flip", "transpose")
    stone_planes = False
    planes = (
        "the mover's stones",
        "the other's stones",
        "empty points",
        "stones whose group has one liberty",
        "stones whose group has two liberties",
        "empty points where the mover may not play",
        "1 on empty points that only the mover surrounds, and -1 on the other's",
        "1 everywhere if the last move was a pass",
        "1 everywhere if the mover is White",
    )

    def __init__(self, size: int = 9, komi: float = 7.5) -> None:
        check_option("size", size, 5, 19)
        if type(komi) not in (int, float) or not abs(komi) <= LARGEST_KOMI:
            raise azero.InputError(
                f"The option 'komi' must be a number up to {LARGEST_KOMI}, not {komi!r}."
            )
        self.komi = komi
        half_points = math.floor(komi) + math.ceil(komi)  # any fraction decides as a half does
        self.observation_shape, self.options = (size, size, PLANES), (size, size, half_points)
        self.max_moves, self.layout = 2 * size * size, GoBoard(size, size, extra=["pass"])
        self.final_moves = [size * size]
        self.engine_options = {"kata-set-rules": KATAGO_RULES, "komi": komi}

    def start(self) -> Numbers:
        return np.zeros(2 * self.options[0] ** 2 + 4 * (self.max_moves + 1) - CAPTURES, np.int16)

    def set_up(self, pieces: Pieces, to_play: int) -> Numbers:
        position, size = super().set_up(pieces, to_play), self.options[0]
        position[ADDED], stones = 0, np.flatnonzero(position[: size * size])
        for cell in stones.tolist():
            if not count_liberties(position, size, cell):
                raise azero.InputError(f"The stone on {self.move_name(cell)} has no liberty.")
        hashes(position, size)[0] = np.bitwise_xor.reduce(derive_all(position[stones], stones))
        return position

    def remove_dead_stones(self, state: Numbers) -> Numbers:
        position = state.copy()
        size = self.options[0]
        for cell in dead_stones(position, size):
            position[size * size + cell] = DEAD - (position[cell] - 1)
            position[cell] = EMPTY
        if position[WINNER] != EMPTY:
            lead = self.margin(position)
            position[WINNER] = 1 if lead > 0 else 2 if lead < 0 else DRAW
        return position

    def pieces(self, state: Numbers) -> Pieces:
        """A finished game also shows its territory, as `x` and `o`, and any dead stones."""
        owners = area(state, self.options[0]) * (state[WINNER] != EMPTY)
        pairs = zip(super().pieces(state), owners.tolist(), strict=True)
        pieces = [(None, "x", "o")[owner] if seat is None else seat for seat, owner in pairs]
        for seat in 0, 1:
            for cell in self._removed(state, seat):
                pieces[cell] = seat, "†"
        return pieces

    def scores(self, state: Numbers) -> list[str]:
        if state[WINNER] == EMPTY:
            return [f"captured {state[CAPTURES + seat]}" for seat in (0, 1)]
        _, black, white = np.bincount(area(state, self.options[0]), minlength=3)
        scores = [f"{black} points", f"{white + self.komi:g} points, with {self.komi:g} komi"]
        for seat in 0, 1:
            if dead := len(self._removed(state, seat)):
                scores[seat] += f" ({dead} dead stone{'s' * (dead > 1)} removed)"
        return scores

    def _removed(self, state: Numbers, seat: int) -> list[int]:
        cells = self.options[0] ** 2
        return list(np.flatnonzero(state[cells : 2 * cells] == DEAD - seat).tolist())

    def margin(self, state: Numbers) -> float:
        _, black, white = np.bincount(area(state, self.options[0]), minlength=3)
        return float(black - white - self.komi)

    def explain(self, state: Numbers, move: int) -> str | None:
        return "ends the game" if move == self.options[0] ** 2 and state[PASSES] else None

    def explain_illegal(self, state: Numbers, cell: int) -> str | None:
        if state[cell] != EMPTY:
            return None
        if survives(state, self.options[0], cell):
            return "That would repeat an earlier board, which the ko rule forbids."
        return "A stone there would have no liberty."

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        size, boards = options[0], hashes(position, options[0])
        board = boards[position[ADDED]]
        if move == size * size:
            position[PASSES] += 1
        else:
            board, position[PASSES] = hash_after(position, size, move), 0
            place(position, size, move)
        position[ADDED] += 1
        boards[position[ADDED]], position[MOVER] = board, 1 - position[MOVER]
        if position[PASSES] == 2 or position[ADDED] == 2 * size * size:
            lead = black_lead(position, options)
            position[WINNER] = 1 if lead > 0 else 2 if lead < 0 else DRAW

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: Mask) -> None:
        for cell in range(len(allowed) - 1):
            allowed[cell] = position[cell] == EMPTY and may_play(position, options[0], cell)
        allowed[-1] = True

    @staticmethod
    def observe(position: Numbers, options: Options, view: Floats) -> None:
        size, own = options[0], 1 + position[MOVER]
        owners = area(position, size)
        for cell in range(size * size):
            at, liberties = PLANES * cell, position[size * size + cell]
            if position[cell] == EMPTY:
                view[at + 2], view[at + 5] = 1, not may_play(position, size, cell)
                view[at + 6] = int(owners[cell] == own) - int(owners[cell] == 3 - own)
            else:
                view[at + (position[cell] != own)] = 1
                view[at + 3], view[at + 4] = liberties == 1, liberties == 2
            view[at + 7], view[at + 8] = position[PASSES] > 0, position[MOVER]
