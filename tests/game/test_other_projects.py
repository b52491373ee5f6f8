"""Correct games from other projects, which must train as they are."""

import random
import subprocess
import sys

import numpy as np
import pytest

import azero
from azero.authoring.check.checker import check_rules
from azero.cli import main
from azero.game.fingerprint import fingerprint

SHORT = {"selfplay.games": 4, "rating.share": 0}
SPIEL = """
import numpy as np
import pyspiel

T = pyspiel.GameType
KIND = T(
    "my_count", "Count", T.Dynamics.SEQUENTIAL, T.ChanceMode.DETERMINISTIC,
    T.Information.PERFECT_INFORMATION, T.Utility.ZERO_SUM, T.RewardModel.TERMINAL,
    2, 2, False, False, False, True, {"goal": 5},
)
INFO = pyspiel.GameInfo(2, 0, 2, -1.0, 1.0, 0.0, 9)

class Count(pyspiel.Game):
    def __init__(self, params=None):
        super().__init__(KIND, INFO, params or {})

    def new_initial_state(self):
        return State(self)

    def make_py_observer(self, kind=None, params=None):
        return Observer()

class State(pyspiel.State):
    def __init__(self, game):
        super().__init__(game)
        self.left, self.seat = game.get_parameters()["goal"], 0

    def current_player(self):
        return self.seat if self.left > 0 else pyspiel.PlayerId.TERMINAL

    def _legal_actions(self, player):
        return [0, 1]

    def _apply_action(self, action):
        self.left, self.seat = self.left - 1 - action, 1 - self.seat

    def is_terminal(self):
        return self.left <= 0

    def returns(self):
        return [0, 0] if self.left > 0 else [2 * self.seat - 1, 1 - 2 * self.seat]

class Observer:
    def __init__(self):
        self.tensor = np.zeros(10, np.float32)
        self.dict = {"left": self.tensor}

    def set_from(self, state, player):
        self.tensor[:] = np.arange(10) == state.left

    def string_from(self, state, player):
        return str(state.left)

pyspiel.register_game(KIND, Count)
"""
TRAIN = f"""
import azero
if __name__ == "__main__":
    azero.train("openspiel:my_count(goal=6)", out="run", iterations=1, workers=2, overrides={SHORT})
"""


@pytest.mark.parametrize("name", ["count.py(goal=6)", "openspiel:count.py:Count(goal=6)"])
def test_ones_own_openspiel_game_loads_by_its_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "count.py").write_text(SPIEL)
    run = azero.train(name, iterations=1, workers=2, overrides=SHORT)
    assert azero.load_player(run, sims=200).analyze().value == -1  # from a multiple of three


@pytest.mark.parametrize(
    "script", [SPIEL + TRAIN, "import count" + TRAIN], ids=["inline", "module"]
)
def test_one_that_a_program_registers_trains_on_two_workers(tmp_path, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "count.py").write_text(SPIEL)
    (tmp_path / "program.py").write_text(
        "from azero.training.settings.facts import Machine\nMachine.usable = lambda *_: 2\n"
        + script
    )
    subprocess.run([sys.executable, "program.py"], check=True)
    assert main(["resume", "run", "--iterations=2"]) == 0


class Chaser:
    """The second seat wins once both ends are marked. The first wins by opening in the middle."""

    def getInitBoard(self):
        return np.zeros((1, 8), int)  # seven cells, and whether the second seat is to move

    def getActionSize(self):
        return 7

    def getNextState(self, board, player, action):
        board[0, action], board[0, 7] = 1, 1 - board[0, 7]
        return board, -player

    def getValidMoves(self, board, player):
        return board[0, :7] == 0

    def getGameEnded(self, board, player):
        for_second = 1 if board[0, 7] else -1
        if board[0, :7].sum() == 1 and board[0, 3]:
            return -for_second
        return for_second if board[0, 0] and board[0, 6] else 0

    def getCanonicalForm(self, board, player):
        return board


class Tafl(Chaser):
    """As in that game, whoever moved last has won, and the result is the first player's."""

    def getGameEnded(self, board, player):
        return (1 if board[0, 7] else -1) * player if board[0, 0] and board[0, 6] else 0


def test_a_lopsided_game_is_told_from_one_that_gives_the_wrong_sides_result():
    verdict = check_rules(azero.load_game(f"azg:{__name__}:Chaser"), games=60)
    assert (verdict.problems, verdict.warnings) == ([], [])
    (problem,) = check_rules(azero.load_game(f"azg:{__name__}:Tafl"), games=60).problems
    assert "gives the first player's result" in problem


class Scattered(Chaser):
    def getInitBoard(self):
        board = super().getInitBoard()
        board[0, [1, 2, 2, 2][np.random.randint(4)]] = board[0, random.choice([4, 5])] = 1
        return board


def test_a_random_first_board_becomes_a_roll_of_chance(tmp_path):
    name, before = f"azg:{__name__}:Scattered", (random.getstate(), np.random.get_state()[2])
    chances = azero.Position(name).chances
    assert (random.getstate(), np.random.get_state()[2]) == before
    assert sorted(chances.values()) == pytest.approx([1 / 8, 1 / 8, 3 / 8, 3 / 8], abs=0.04)
    assert fingerprint(azero.load_game(name)) == fingerprint(azero.load_game(name))
    run = azero.train(name, out=tmp_path, iterations=1, workers=2, overrides=SHORT)
    assert azero.load_player(run).move("0") in azero.Position(name, "0").legal
