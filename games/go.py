"""Go with area scoring, no suicide, and positional superko: no move may repeat an earlier board.

  A B C D E     Black (X) moves first, and White (O) gets `komi` points.
5 . . . . .     The game ends after two passes in a row, or after 2 * size * size moves.
4 . . O . .     Every stone then counts as alive, so dead ones must be captured first.

After the cells, a position has the liberties of each stone's group, a hash of each earlier board,
and the counters. A move recounts only the groups that it touches.
"""

import numpy as np
from numpy.typing import NDArray

import azero
from azero.core.seeds import derive, derive_all
from azero.game.declaration import check_option
from azero.game.rules import Numbers, Options, Pieces
from azero.game.spec import Floats, Mask

from .stones import ADDED, DRAW, EMPTY, MOVER, WINNER, GoBoard, StoneGame

CAPTURES, PASSES = -6, -4  # CAPTURES has a counter for each seat; ADDED counts moves
CAPTURED = -1  # in place of the liberties, on an empty point that has had a stone
PLANES = 9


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
        if type(komi) not in (int, float) or not abs(komi) <= size * size or komi % 0.5:
            raise azero.InputError(
                f"The option 'komi' must be a multiple of 0.5, and {size * size} at most, "
                f"not {komi!r}."
            )
        self.observation_shape, self.options = (size, size, PLANES), (size, size, int(2 * komi))
        self.max_moves, self.layout = 2 * size * size, GoBoard(size, size, extra=["pass"])
        self.final_moves, self.engine_options = [size * size], {"komi": komi}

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

    def pieces(self, state: Numbers) -> Pieces:
        """A finished game also shows its territory, as `x` and `o`."""
        owners = area(state, self.options[0]) * (state[WINNER] != EMPTY)
        pairs = zip(super().pieces(state), owners.tolist(), strict=True)
        return [(None, "x", "o")[owner] if seat is None else seat for seat, owner in pairs]

    def scores(self, state: Numbers) -> list[str]:
        if state[WINNER] == EMPTY:
            return [f"captured {state[CAPTURES + seat]}" for seat in (0, 1)]
        _, black, white = np.bincount(area(state, self.options[0]), minlength=3)
        komi = self.options[2] / 2
        return [f"{black} points", f"{white + komi:g} points, with {komi:g} komi"]

    def margin(self, state: Numbers) -> float:
        return black_lead(state, np.array(self.options))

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


@azero.compiled
def neighbours(size: int, cell: int) -> tuple[int, int, int, int]:
    """Where the board ends, a cell is its own neighbour."""
    column = cell % size
    up, down = cell - size * (cell >= size), cell + size * (cell < size * size - size)
    return up, down, cell - (column > 0), cell + (column < size - 1)


@azero.compiled
def hashes(position: Numbers, size: int) -> NDArray[np.int64]:
    """The Zobrist hash of the board at the start, and after each move."""
    return position[2 * size * size : CAPTURES].view(np.int64)


@azero.compiled
def region(position: Numbers, size: int, start: int) -> tuple[Numbers, Numbers]:
    """Return the joined cells that hold the same as this one, and the cells that border them."""
    cells, is_seen = np.empty(size * size, np.int16), np.zeros(size * size, np.bool_)
    cells[0], is_seen[start] = start, True
    done, inside, border = 0, 1, size * size  # the border fills `cells` from its end
    while done < inside:
        for other in neighbours(size, cells[done]):
            if not is_seen[other]:
                is_seen[other] = True
                if position[other] == position[start]:
                    cells[inside], inside = other, inside + 1
                else:
                    cells[border - 1], border = other, border - 1
        done += 1
    return cells[:inside], cells[border:]


@azero.compiled
def count_liberties(position: Numbers, size: int, cell: int) -> int:
    (group, border), count = region(position, size, cell), 0
    for other in border:
        count += position[other] == EMPTY
    for stone in group:
        position[size * size + stone] = count
    return count


@azero.compiled
def place(position: Numbers, size: int, cell: int) -> None:
    own = position[cell] = 1 + position[MOVER]
    for other in neighbours(size, cell):
        if position[other] == 3 - own and not count_liberties(position, size, other):
            group, border = region(position, size, other)
            position[CAPTURES + own - 1] += len(group)
            for stone in group:
                position[stone], position[size * size + stone] = EMPTY, CAPTURED
            for stone in border:
                count_liberties(position, size, stone)
    count_liberties(position, size, cell)


@azero.compiled
def hash_after(position: Numbers, size: int, cell: int) -> int:
    own, around = 1 + position[MOVER], neighbours(size, cell)
    board, taken = hashes(position, size)[position[ADDED]] ^ derive(own, cell), 0
    for side, other in enumerate(around):
        if position[other] == 3 - own and position[size * size + other] == 1:
            if taken >> side & 1:  # one group may touch the cell on several sides
                continue
            for stone in region(position, size, other)[0]:
                board ^= derive(3 - own, stone)
                for touched in range(4):
                    taken |= (around[touched] == stone) << touched
    return int(board)


@azero.compiled
def may_play(position: Numbers, size: int, cell: int) -> bool:
    own, survives = 1 + position[MOVER], False
    for other in neighbours(size, cell):
        if position[other] == EMPTY:
            survives |= other != cell
        else:  # an own group lends a spare liberty, and another with one liberty is captured
            survives |= (position[other] == own) == (position[size * size + other] > 1)
    if not survives or position[size * size + cell] != CAPTURED:
        return survives  # only a stone where one has been before can repeat a board
    board, boards, repeats = hash_after(position, size, cell), hashes(position, size), 0
    for earlier in range(position[ADDED]):
        repeats += boards[earlier] == board
    return repeats == 0


@azero.compiled
def area(position: Numbers, size: int) -> Numbers:
    """Return each point's owner: its stone, or the only colour around its empty region."""
    owners, is_done = position[: size * size].copy(), position[: size * size] != EMPTY
    for start in range(size * size):
        if not is_done[start]:
            (empty, border), colours = region(position, size, start), 0
            for stone in border:
                colours |= position[stone]
            for cell in empty:
                owners[cell], is_done[cell] = colours % 3, True  # both colours make 3
    return owners


@azero.compiled
def black_lead(position: Numbers, options: Options) -> float:
    owners = area(position, options[0])
    return float((owners == 1).sum() - (owners == 2).sum() - options[2] / 2)
