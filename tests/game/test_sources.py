import inspect
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import azero
from tests.toy_games import FastDice, Nim

TEMPLATE = (Path(azero.__file__).parent / "templates" / "plain.py").read_text()
SIZED = """
from dataclasses import dataclass
from tests.toy_games import Nim
from helper_of_sized import STONES

@dataclass(frozen=True)
class Sized(Nim):
    stones: int = STONES
    Label: str = "a"
    misere: bool = False

    def start(self):
        return 0, self.stones
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "My games (old)"
    folder.mkdir()
    (folder / "sized_nim.py").write_text(SIZED)
    (folder / "helper_of_sized.py").write_text("STONES = 5")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return folder


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("sized_nim.py:Sized", "stones=5,Label='a',misere=False"),
        ("sized_nim.py", "stones=5,Label='a',misere=False"),
        ("sized_nim.py(6)", "stones=6,Label='a',misere=False"),
        (" sized_nim:Sized(STONES=7, label=Big, misere=true)", "stones=7,Label='Big',misere=True"),
        (
            "../My games (old)/sized_nim.py:Sized(3, 'x:y.py')",
            "stones=3,Label='x:y.py',misere=False",
        ),
    ],
)
def test_ways_to_name_a_class(folder, text, options):
    assert azero.load_game(text).spec.name == f"Sized({options})"


@pytest.mark.parametrize(
    "encode", [str.encode, lambda s: s.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_an_edit_takes_effect(folder, encode):
    for side in (5, 6):
        (folder / "game.py").write_bytes(encode(TEMPLATE.replace("= 5, 4", f"= {side}, 4")))
        assert azero.load_game("game.py:NewGame").spec.actions == side**2


@pytest.mark.parametrize(
    ("code", "text", "message"),
    [
        ("", "missing.py:Game", "Cannot read .*missing.py"),
        ("", "no_such_module:Game", "No module named 'no_such_module'"),
        (TEMPLATE, "game.py:newgame", "has no 'newgame'. Did you mean 'NewGame'"),
        (TEMPLATE, "game.py:NewGame(size=3)", "no option 'size'. It has none"),
        (TEMPLATE + "class Other(NewGame): pass", "game.py", "Choose from: NewGame, Other"),
        ("class Game: pass", "game.py:Game", "not a subclass of azero.Rules"),
        ("class Game: getInitBoard = 0", "game.py:Game", "Put azg: before"),
        ("\ndef broken(:", "game.py:Game", r"SyntaxError .*game.py, line 2"),
        ("\n\nx = 1 / 0", "game.py:Game", r"ZeroDivisionError .*game.py, line 3: `x = 1 / 0`"),
        ("raise SystemExit(3)", "game.py:Game", "raised SystemExit"),
        (TEMPLATE + "azero.train(NewGame)", "game.py", "under `if __name__"),
    ],
    ids=range(11),
)
def test_a_game_that_does_not_load(folder, code, text, message):
    (folder / "game.py").write_text(code)
    with pytest.raises(azero.InputError, match=message):
        azero.load_game(text)


BOARD = {"observe": lambda self, state: [[0, 0]], "layout": azero.Cells(1, 2)}


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"legal": azero.Rules.legal}, "has no method `legal`"),
        ({"max_moves": None}, "does not set `max_moves`"),
        ({"actions": 0}, "actions must be a whole number from 1 to 100000, not 0"),
        ({"actions": 10**9}, "actions must be"),
        ({"__init__": object.__init__, "players": 7}, "players must be a whole number from 1 to 6"),
        ({"layout": (1, 2)}, "must be azero.Cells"),
        ({"layout": azero.Cells(1, 1)}, r"the layout has 1 moves.*extra=\['pass'\]"),
        ({"symmetries": ["mirror"]}, "needs a `layout`"),
        ({"symmetries": "mirror"}, "must be a list of names"),
        ({"symmetries": ["mirror"], "layout": azero.Cells(1, 2)}, "with the planes last"),
        ({"symmetries": ["miror"], **BOARD}, "Did you mean 'mirror'"),
        ({"symmetries": ["transpose"], **BOARD}, "needs a square board"),
        ({"views": ["same"], **BOARD}, "each of the 3 seats"),
        ({"observe": lambda self, state: 1}, r"has shape \(\)"),
        ({"observe": lambda self, state, seat: state}, "takes the state alone"),
        ({"to_play": lambda self, state: [0, 1]}, "moves in turn"),
    ],
)
def test_wrong_facts_are_refused(facts, message):
    with pytest.raises(azero.InputError, match=message):
        azero.load_game(type("Game", (Nim,), facts))


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"observation_shape": None}, "must set `observation_shape`"),
        ({"start": lambda self: [[1], [2]]}, "flat list of 16-bit integers"),
        ({"start": lambda self: [40_000]}, "flat list of 16-bit integers"),
        ({"options": [0.5]}, "flat list of 64-bit integers"),
        ({"play": lambda self, position, options, move: None}, "must be a static method"),
        (
            {"play": staticmethod(lambda position, options, move: Path(move))},
            "cannot compile `play`",
        ),
    ],
)
def test_wrong_fast_games_are_refused(facts, message):
    with pytest.raises(azero.InputError, match=message):
        assert azero.Position(type("Game", (FastDice,), facts)).legal


def test_a_name_holds_only_options_that_read_the_same_in_every_process():
    class Odd(Nim):
        def __init__(self, size=(1, 2), sides=frozenset("ab"), score=len, **more):
            pass

    assert azero.load_game(Odd).spec.name == "Odd(size=(1, 2))"
    assert azero.load_game(Odd(np.int8(3), score=abs, x="y")).spec.name == (
        "Odd(size=3,score=<builtin_function_or_method>,x='y')"
    )


def test_a_run_does_not_resume_under_other_rules(folder):
    (folder / "game.py").write_text(TEMPLATE)
    run = azero.train("game.py", iterations=1, workers=1, overrides={"selfplay.games": 2})
    before = {path: path.read_bytes() for path in run.glob("*.*")}
    (folder / "game.py").write_text(TEMPLATE + "\n    rules_version = 2")
    with pytest.raises(azero.InputError, match="version 1 of the rules"):
        azero.resume(run, iterations=2)
    assert {path: path.read_bytes() for path in run.glob("*.*")} == before


def test_a_script_with_no_main_guard_trains_its_own_class_in_processes(folder):
    lines = [
        "print('started')",
        "run = azero.train(NewGame, iterations=1, workers=2, overrides={'selfplay.games': 4})",
        "print(azero.load_player(run).move('a1 a5 b1 b5 c1 c5'))",
    ]
    (folder / "script.py").write_text(TEMPLATE + "\n".join(lines))
    output = subprocess.check_output([sys.executable, "script.py"], text=True)
    assert output.split() == ["started", "d1"]


def test_a_loaded_file_has_a_loader_that_gives_its_lines(folder):
    """From Python 3.15, a traceback through a module without one fails."""
    module = inspect.getmodule(type(azero.load_game("sized_nim.py").rules))
    assert module.__spec__.loader.get_source(module.__name__) == SIZED
