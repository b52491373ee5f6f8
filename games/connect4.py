"""Connect Four: drop a stone into one of seven columns. The first with four in a row wins.

 1  2  3  4  5  6  7
 0  1  2  3  4  5  6
 .  .  .  .  .  .  .
35 36 37 38 39 40 41
"""

from azero.game.base import GameSpec, Mask
from azero.game.fast import FastGame, FastRules, Options, Position
from azero.game.layout import MIRROR, Columns
from azero.jit import kernel

from . import stones

ROWS, COLUMNS, LINE = 6, 7, 4


@kernel
def play(position: Position, options: Options, column: int) -> None:
    row = ROWS - 1
    while row > 0 and position[row * COLUMNS + column] != stones.EMPTY:
        row -= 1
    stones.place(position, options, row, column)


@kernel
def legal(position: Position, options: Options, allowed: Mask) -> None:
    for column in range(COLUMNS):
        allowed[column] = position[column] == stones.EMPTY


class ConnectFour(FastGame):
    def __init__(self) -> None:
        spec = GameSpec(
            name="connect4",
            actions=COLUMNS,
            observation_shape=(ROWS, COLUMNS, stones.PLANES),
            max_moves=ROWS * COLUMNS,
            layout=Columns(ROWS, COLUMNS),
            turns=(MIRROR,),
            stone_planes=True,
        )
        rules = FastRules(play, stones.judge, legal, stones.observe)
        super().__init__(spec, rules, stones.empty_position(ROWS * COLUMNS), (ROWS, COLUMNS, LINE))
