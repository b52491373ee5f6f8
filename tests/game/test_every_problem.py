import sys

import pytest

from azero.cli import main

FIRST_TRY = """
import random

import azero

class Mine(azero.Rules):
    look = "disks"
    symmetries = ["mirror"]

    def start(self):
        return {"left": 5, "player": 1}

    def to_play(self, state):
        return state["player"]

    def legal(self, state):
        return [("take", count) for count in (1, 2) if count <= state["left"]]

    def play(self, state, move):
        state["left"] -= move[1]
        state["player"] *= -1
        state["roll"] = random.random() if state["left"] == 3 else 0

    def result(self, state):
        return None if state["left"] else -state["player"]

    def observe(self, state):
        return [1] * state["left"]
"""
MENDED = {
    '"disks"': '"discs"',
    'symmetries = ["mirror"]': 'max_moves, moves = 5, [("take", 1), ("take", 2)]',
    'return state["player"]': 'return int(state["player"] < 0)',
    "random.random()": "0",
    'else -state["player"]': 'else [-state["player"], state["player"]]',
    '[1] * state["left"]': '[state["left"], state["player"]]',
}


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(kept):
        text = FIRST_TRY
        for index, change in enumerate(MENDED.items()):
            text = text if index in kept else text.replace(*change)
        (tmp_path / "mine.py").write_text(text)
        status, lines = main(["check", str(tmp_path / "mine.py")]), "".join(capsys.readouterr())
        return status, [line for line in lines.splitlines() if line.startswith("Problem")]

    return run


def test_one_run_reports_them_all_with_what_to_write(check):
    status, problems = check(kept=range(6))
    expected = [
        "`moves = [",
        "`max_moves = 200`",
        "Did you mean 'discs'?",
        "neither a seat from 0 to 1",
        "is not repeatable",
        "a list such as [1, -1]",
        "pad it with zeros",
    ]
    assert [words for words in expected if not any(words in line for line in problems)] == []
    assert (status, len(problems)) == (2, len(expected))


@pytest.mark.parametrize("kept", [(), (2,), (3,), (4,), (5,), (2, 3), (3, 4, 5)])
def test_a_stand_in_adds_no_problem_of_its_own(check, kept):
    status, problems = check(kept)
    assert (status, len(problems)) == (int(bool(kept)), len(kept))
