import azero
from azero.export.web.recording import record_games
from tests.play.conftest import untrained


class TwoWays(azero.Rules):
    """Whoever brings the sum to 12 wins, and so does whoever completes five ones in a row."""

    actions, max_moves, zero_sum = 4, 12, True

    def start(self):
        return ()

    def to_play(self, state):
        return len(state) % 2

    def legal(self, state):
        return [0, 1, 2, 3] if state == (2, 2, 2) else [0, 1, 2]

    def play(self, state, move):
        return (*state, move + 1)

    def result(self, state):
        if sum(state) >= 12 or state[-5:] == (1, 1, 1, 1, 1):
            return [1, -1] if len(state) % 2 else [-1, 1]
        return None

    def observe(self, state):
        return [*state, *[0] * (12 - len(state))]


def test_a_rare_move_and_a_rare_way_to_win_are_recorded(monkeypatch):
    monkeypatch.setattr("azero.export.web.recording._GAMES", (2, 2))
    games = record_games(untrained(f"{__name__}:TwoWays"))
    moves = [[step["move"] for step in steps[:-1]] for steps in games]
    assert any(3 in own for own in moves)
    assert any(sum(own) + len(own) < 12 for own in moves)
    assert len(games) < 15
