"""The mechanics of a Go board: groups, liberties, captures, repetition and area.

After the cells, a position has the liberties of each stone's group, a hash of each earlier board,
and the counters. A move recounts only the groups that it touches.
"""

import numpy as np
from numpy.typing import NDArray

import azero
from azero.core.seeds import derive
from azero.game.rules import Numbers, Options

from .stones import ADDED, EMPTY, MOVER

CAPTURES, PASSES = -6, -4  # CAPTURES has a counter for each seat; ADDED counts moves
CAPTURED = -1  # in place of the liberties, on an empty point that has had a stone
DEAD = -2  # likewise, less the seat whose dead stone has been removed there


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
def survives(position: Numbers, size: int, cell: int) -> bool:
    own, has_liberty = 1 + position[MOVER], False
    for other in neighbours(size, cell):
        if position[other] == EMPTY:
            has_liberty |= other != cell
        else:  # an own group lends a spare liberty, and another with one liberty is captured
            has_liberty |= (position[other] == own) == (position[size * size + other] > 1)
    return has_liberty


@azero.compiled
def may_play(position: Numbers, size: int, cell: int) -> bool:
    if not survives(position, size, cell):
        return False
    if position[size * size + cell] != CAPTURED:
        return True  # only a stone where one has been before can repeat a board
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
