"""XO: take turns to mark an empty cell. The first with `line` or more in a row wins.

  a b c
1 0 1 2
2 3 4 5
3 6 7 8
"""

from functools import partial

from azero.game.base import GameSpec, Mask
from azero.game.fast import FastGame, FastRules, Options, Position
from azero.game.layout import FLIP, MIRROR, TRANSPOSE, Cells
from azero.game.registry import check_option
from azero.jit import kernel

from . import stones

LARGEST_SIDE = 26  # columns are named by one letter


@kernel
def play(position: Position, options: Options, move: int) -> None:
    stones.place(position, options, move // options[1], move % options[1])


@kernel
def legal(position: Position, options: Options, allowed: Mask) -> None:
    for cell in range(len(allowed)):
        allowed[cell] = position[cell] == stones.EMPTY


class XO(FastGame):
    """Marks in a row, on any board."""

    def __init__(self, rows: int = 3, cols: int = 3, line: int = 3) -> None:
        check_option("rows", rows, 1, LARGEST_SIDE)
        check_option("cols", cols, 1, LARGEST_SIDE)
        check_option("line", line, 1, max(rows, cols))
        spec = GameSpec(
            name=f"xo(rows={rows},cols={cols},line={line})",
            actions=rows * cols,
            observation_shape=(rows, cols, stones.PLANES),
            max_moves=rows * cols,
            layout=Cells(rows, cols),
            turns=(MIRROR, FLIP, TRANSPOSE) if rows == cols else (MIRROR, FLIP),
            stone_planes=True,
        )
        rules = FastRules(play, stones.judge, legal, stones.observe)
        super().__init__(spec, rules, stones.empty_position(rows * cols), (rows, cols, line))


tictactoe = partial(XO, rows=3, cols=3, line=3)
xo7 = partial(XO, rows=7, cols=7, line=4)
