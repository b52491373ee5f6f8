import numpy as np
import pytest

import azero
from azero.game.layout import TRANSFORMS, derive_symmetries

OFFSETS = {"N": (-1, 0), "S": (1, 0), "E": (0, 1), "W": (0, -1)}
KING = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_turned_step_joins_the_turned_cells(name):
    layout = azero.Steps(5, 5, KING, extra=["pass"])
    cells, moves = layout.transformed(name)

    def ends(move):
        cell, direction = divmod(move, 8)
        down, right = np.sum([OFFSETS[letter] for letter in KING[direction]], axis=0)
        return [cell, cell + 5 * down + right]

    for move in (8 * cell + direction for cell in (6, 7, 12, 13) for direction in range(8)):
        assert cells[ends(move)].tolist() == ends(moves[move])
    assert moves[-1] == 200


def test_turns_combine():
    square = azero.Cells(3, 3)
    assert len(derive_symmetries(square, ["quarter-turn"]).names) == 4
    assert (
        len({row.tobytes() for row in derive_symmetries(square, ["mirror", "transpose"]).cells})
        == 8
    )
    assert derive_symmetries(azero.Cells(2, 3), ["mirror", "flip"]).names[-1] == "half-turn"


@pytest.mark.parametrize(
    ("layout", "name"),
    [(azero.Steps(3, 3, ["N", "NE"]), "mirror"), (azero.Columns(3, 3), "transpose")],
)
def test_a_turn_that_leaves_the_moves_is_refused(layout, name):
    with pytest.raises(azero.InputError, match="does not transform the moves"):
        layout.transformed(name)


@pytest.mark.parametrize(
    "layout", [azero.Cells(12, 60, extra=["pass"]), azero.Steps(12, 12, KING), azero.Steps(30, 9)]
)
def test_names_are_distinct_on_large_boards(layout):
    assert len(set(map(layout.move_name, range(layout.actions)))) == layout.actions
