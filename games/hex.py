"""Hex: the first player joins top and bottom with a chain of stones, the second left and right.

a1 b1 c1
 a2 b2 c2       b2 touches b1, c1, a2, c2, a3 and b3.
  a3 b3 c3      With `swap`, the second player may take over the first stone, mirrored.

After the cells, a position has a flag for each: its stone is joined to the top or to the left.
"""

import numpy as np

import azero
from azero.game.declaration import check_option
from azero.game.rules import Numbers, Options, Pieces
from azero.game.spec import Floats, Mask

from .stones import ADDED, EMPTY, LARGEST_SIDE, MOVER, PLANES, WINNER, StoneGame

NEIGHBOURS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))


class Hex(StoneGame):
    name, engine_game, look = "hex", "Hex", "hexagons"
    symmetries = ("half-turn",)
    views = ("same", "transpose")  # so the network always plays from top to bottom

    def __init__(self, size: int = 7, swap: bool = False) -> None:
        check_option("size", size, 1, LARGEST_SIDE)
        if not isinstance(swap, bool):
            raise azero.InputError(f"The option 'swap' must be true or false, not {swap!r}.")
        self.set_board(size, size, swap)
        self.max_moves = size * size + swap
        self.layout = azero.Cells(size, size, extra=["swap-pieces"] * swap)
        if swap:  # a further plane shows when it is allowed
            self.observation_shape = size, size, PLANES + 1
            self.stone_planes = False

    def start(self) -> Numbers:
        return np.concatenate([np.zeros(self.options[0] ** 2, np.int16), super().start()])

    def set_up(self, pieces: Pieces, to_play: int) -> Numbers:
        position, size = super().set_up(pieces, to_play), self.options[0]
        for cell, seat in enumerate(pieces):
            if seat in (0, 1) and divmod(cell, size)[seat] == 0:
                spread(position, size, seat, cell)
        return position

    def winning_cells(self, state: Numbers) -> list[int]:
        """Return the chain that reaches the far side and is flagged as joined to the near one."""
        size, seat = self.options[0], int(state[WINNER]) - 1
        joined = (state[: size * size] == 1 + seat) & (state[size * size : 2 * size * size] != 0)
        cells = {divmod(cell, size) for cell in np.flatnonzero(joined).tolist()}
        chain = [cell for cell in cells if cell[seat] == size - 1]
        for row, column in chain:  # grows while it is walked
            chain += ({(row + down, column + right) for down, right in NEIGHBOURS} & cells) - {
                *chain
            }
        return sorted(row * size + column for row, column in chain)

    @staticmethod
    def play(position: Numbers, options: Options, move: int) -> None:
        size, seat = options[0], position[MOVER]
        if move == size * size:
            first = int(position[:move].argmax())
            position[: 2 * move] = 0
            move = first % size * size + first // size
        position[ADDED] += options[2]
        position[move], position[MOVER] = 1 + seat, 1 - seat
        row, column = divmod(move, size)
        joined = (column if seat else row) == 0
        for down, right in NEIGHBOURS:
            if has_stone(position, size, seat, row + down, column + right):
                joined |= position[size * size + move + down * size + right] != 0
        if joined:
            spread(position, size, seat, move)

    @staticmethod
    def legal(position: Numbers, options: Options, allowed: Mask) -> None:
        for cell in range(options[0] ** 2):
            allowed[cell] = position[cell] == EMPTY
        if may_swap(position, options):
            allowed[-1] = True

    @staticmethod
    def observe(position: Numbers, options: Options, view: Floats) -> None:
        own, planes = 1 + position[MOVER], PLANES + options[2]
        for cell in range(options[0] ** 2):
            stone = position[cell]
            view[planes * cell + (stone != own) + (stone == EMPTY)] = 1
            if may_swap(position, options):
                view[planes * cell + PLANES] = 1


@azero.compiled
def may_swap(position: Numbers, options: Options) -> bool:
    return bool(options[2] and position[ADDED] == 1 and position[MOVER] == 1)


@azero.compiled
def has_stone(position: Numbers, size: int, seat: int, row: int, column: int) -> bool:
    return bool(
        0 <= row < size and 0 <= column < size and position[row * size + column] == 1 + seat
    )


@azero.compiled
def spread(position: Numbers, size: int, seat: int, start: int) -> None:
    """Flag a stone and all of its chain. A flag on the far side wins."""
    flags, pending = position[size * size :], [start]
    flags[start] = 1
    while pending:
        row, column = divmod(pending.pop(), size)
        if (column if seat else row) == size - 1:
            position[WINNER] = 1 + seat
        for down, right in NEIGHBOURS:
            cell = (row + down) * size + column + right
            if has_stone(position, size, seat, row + down, column + right) and not flags[cell]:
                flags[cell] = 1
                pending.append(cell)
