import numpy as np
import pytest

import azero
from azero.agent.agent import load_agent
from azero.game.fingerprint import behaves_as, fingerprint
from azero.game.openings import random_openings
from tests.path_games import Runs
from tests.play.conftest import untrained
from tests.toy_games import Bet, LoadedDice, dice


def variant(base, **members):
    return azero.load_game(type(base.__name__, (base,), members)())


def test_stored_fingerprints_stay_true():
    """Models hold these, so a change to any of them needs a migration."""
    games = "tictactoe", "go(size=5)", LoadedDice, Runs
    assert [fingerprint(azero.load_game(game)) for game in games] == [
        "705f5bc63df88c60",
        "eaf49a58ae2cee20",
        "c729a5d7bf895fb7-c729a5d7bf895fb7",
        "f3852a4bd8c970af",
    ]


@pytest.mark.parametrize(
    "members",
    [
        {"faces": {0: 0.6, 1: 0.11, 4: 0.29}},
        {"faces": {0: 0.6, 1: 0.1, 3: 0.3}},
        {"max_moves": 4},
        {"result_range": (-2, 2)},
        {"legal": lambda self, state: [0] if state[2] == 5 else [0, 1]},
        {"observe": lambda self, state: LoadedDice.observe(self, state)[::-1]},
    ],
    ids=range(6),
)
def test_any_change_of_behaviour_shows(members):
    assert not behaves_as(variant(LoadedDice, **members), fingerprint(dice))


@pytest.mark.parametrize(
    "members",
    [
        {"faces": {4: 0.3, 0: 0.6, 1: 0.1}},
        {"outcome_name": lambda self, outcome: "zyxwv"[outcome]},
        {"max_moves": 400},
        {"observe": lambda self, state: LoadedDice.observe(self, state) * (1 + 1e-7)},
    ],
    ids=range(4),
)
def test_order_names_and_rounding_do_not_show(members):
    assert behaves_as(variant(LoadedDice, **members), fingerprint(dice))


class Code(Bet):
    """Random play never dials twenty zeros."""

    max_moves, prize = 20, 1

    def to_play(self, state):
        return 0

    def result(self, state):
        return [-1] if 1 in state else [self.prize] if len(state) == 20 else None

    def observe(self, state):
        return [len(state) / 20]


def test_a_rule_that_only_good_play_meets_shows_in_the_models_own_games():
    game, changed = azero.load_game(Code), variant(Code, prize=0.5)
    own_games = [((0,) * 20, [1.0])]
    assert behaves_as(changed, fingerprint(game))
    assert behaves_as(game, fingerprint(game), own_games)
    assert not behaves_as(changed, fingerprint(game), own_games)


class Wider(Runs):
    layout = azero.Paths(2, 3, extra=["pass", "loud", "quiet", "new"])

    def observe(self, state):
        return np.pad(super().observe(state), [(0, 0), (0, 0), (0, 1)], constant_values=1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (Runs, Wider),
        (Runs, type("Plane", (Wider,), {"layout": Runs.layout})),
        (Runs, type("Word", (Runs,), {"layout": Wider.layout})),
    ],
)
def test_a_model_of_paths_takes_a_new_plane_and_a_new_word(tmp_path, old, new):
    agent = untrained(azero.load_game(old).source)
    rng = np.random.default_rng(0)
    agent.network.set_weights([w + 0.2 * rng.random(w.shape) for w in agent.network.get_weights()])
    agent.save(tmp_path / "model.safetensors")
    position = random_openings(agent.game, np.array([1]), np.array([0]))
    moves = azero.Position._of(position).moves
    views = [
        azero.load_player(tmp_path / "model.safetensors", game, sims=0).analyze(moves)
        for game in (old, new)
    ]
    priors = [{move.move: move.prior for move in view.moves} for view in views]
    assert priors[1] == pytest.approx(priors[0], abs=1e-5)
    assert "has not learnt" in load_agent(tmp_path / "model.safetensors", new).warnings[0]
