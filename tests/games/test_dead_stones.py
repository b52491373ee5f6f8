import json
import subprocess

import pytest
from sgfmill import sgf, sgf_grammar

import azero
from azero.authoring import notation
from azero.cli import main
from azero.game.batch import PositionBatch
from tests.players.test_engines import installed

# Dead stones are in lower case.
BOARDS = {
    "a lone stone": "...XO.. .o.XO.. ...XO.. ...XO.. ...XO.. ...XO.. ...XO..",
    "one on each side": "..XO... ..XO... o.XO... ..XO.x. ..XO... ..XO... ..XO...",
    "one eye": ".o.XO.. oo.XO.. ...XO.. XXXXO.. ...XO.. ...XO.. ...XO..",
    "two eyes": ".O.OXO. OOOOXO. XXXXXO. ...XOO. ...XO.. ...XO.. ...XO..",
    "seki": "X.OXO.. X.OXO.. XXOXO.. OOOXO.. XXXXO.. .X.XO.. X..XO..",
    "an open board": "....... ....... ..X.O.. ....... ..O.X.. ....... .......",
}


@pytest.mark.parametrize("name", BOARDS)
def test_only_plainly_dead_stones_are_removed(name):
    cells = BOARDS[name].replace(" ", "")
    stones = {cell: "XO".index(mark.upper()) for cell, mark in enumerate(cells) if mark != "."}
    position = notation.set_up(PositionBatch.initial(azero.load_game("go(7)"), 1), stones, 0)
    dead = notation.removed_cells(position, notation.adjudicated(position))
    assert dead == [cell for cell, mark in enumerate(cells) if mark.islower()]


def test_a_match_against_gnu_go_is_counted_as_it_counts(tmp_path, capsys):
    gnugo = [installed("gnugo"), "--mode", "gtp", "--level", "1", "--seed", "1"]
    player = f"gtp:{' '.join(gnugo)}"
    saved = tmp_path / "games.sgf"
    arguments = ["go(7)", "mcts@30", player, "--games=6", "--workers=1", f"--save={saved}"]
    assert main(["arena", *arguments, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["adjudicated"] >= 3
    for number, tree in enumerate(sgf_grammar.parse_sgf_collection(saved.read_bytes())):
        record = sgf.Sgf_game.from_coarse_game_tree(tree)
        (tmp_path / f"{number}.sgf").write_bytes(record.serialise())
        commands = f"loadsgf {number}.sgf\nfinal_score\n"
        answer = subprocess.check_output(
            [*gnugo, "--chinese-rules"], input=commands, text=True, cwd=tmp_path
        )
        assert answer.split()[-1][0].lower() == record.get_winner()
