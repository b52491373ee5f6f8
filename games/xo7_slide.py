"""Dynamic Connect-4: step one of your six pieces to an empty neighbour. Four in a row wins.

  1 2 3 4 5 6 7
1 . . . . . . X     O moves first.
2 X . . . . . O     A move is column, row and direction: 13E.
3 O . . . . . X     A player with no move loses.
4 X . . . . . O     The game is drawn after `max_moves` moves.
5 O . . . . . X
6 X . . . . . O
7 O . . . . . .
"""

from azero.game.base import GameSpec, Mask
from azero.game.fast import FastGame, FastRules, Options, Position
from azero.game.layout import FLIP, MIRROR, TRANSPOSE, Steps
from azero.game.registry import check_option
from azero.jit import inlined, kernel

from . import stones
from .stones import EMPTY, MOVER, STONES, WINNER

SIDE, LINE = 7, 4
CELLS = SIDE * SIDE
DIRECTIONS = ((-1, 0), (0, 1), (1, 0), (0, -1))  # N, E, S, W
START = "......X X.....O O.....X X.....O O.....X X.....O O......"


@inlined
def can_step(position: Position, cell: int, direction: int) -> bool:
    row, column = cell // SIDE + DIRECTIONS[direction][0], cell % SIDE + DIRECTIONS[direction][1]
    return bool(0 <= row < SIDE and 0 <= column < SIDE and position[row * SIDE + column] == EMPTY)


@inlined
def is_stuck(position: Position) -> bool:
    for cell in range(CELLS):
        if position[cell] == 1 + position[MOVER]:
            for direction in range(4):
                if can_step(position, cell, direction):
                    return False
    return True


@kernel
def play(position: Position, options: Options, move: int) -> None:
    cell, (down, right) = move // 4, DIRECTIONS[move % 4]
    stone, position[cell] = position[cell], EMPTY
    position[STONES] -= 1
    stones.place(position, options, cell // SIDE + down, cell % SIDE + right)
    if is_stuck(position):
        position[WINNER] = stone


@kernel
def legal(position: Position, options: Options, allowed: Mask) -> None:
    for move in range(len(allowed)):
        allowed[move] = False
    for cell in range(CELLS):
        if position[cell] == 1 + position[MOVER]:
            for direction in range(4):
                allowed[4 * cell + direction] = can_step(position, cell, direction)


class XO7Slide(FastGame):
    def __init__(self, max_moves: int = 120) -> None:
        check_option("max_moves", max_moves, 1, 10_000)
        spec = GameSpec(
            name=f"xo7-slide(max_moves={max_moves})",
            actions=4 * CELLS,
            observation_shape=(SIDE, SIDE, stones.PLANES),
            max_moves=max_moves,
            layout=Steps(SIDE, SIDE),
            turns=(MIRROR, FLIP, TRANSPOSE),
            stone_planes=True,
        )
        start = stones.empty_position(CELLS)
        start[:CELLS] = [".OX".index(mark) for mark in START.replace(" ", "")]
        start[STONES] = 12
        rules = FastRules(play, stones.judge, legal, stones.observe)
        super().__init__(spec, rules, start, (SIDE, SIDE, LINE))
