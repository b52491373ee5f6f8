import json

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as policies

import azero
from azero.agent.agent import load_agent
from azero.cli import main
from azero.game.batch import PositionBatch
from azero.game.scales import ResultScale
from azero.training.diagnosis.verdict import diagnose
from azero.training.evaluation.best_response import Effort, trained_response
from azero.training.evaluation.game_tree import build_tree
from azero.training.learner.critic import Critic, retrace
from azero.training.selfplay.sampling import Sampler
from azero.training.settings.request import load_config
from azero.training.storage.metrics_log import read_metrics
from tests.export.test_web import shaken
from tests.secret_games import LIARS_DICE
from tests.settings import untrained_agent

KUHN = "tests.secret_games:Kuhn"
SHORT = {"selfplay.games": 64, "selfplay.rounds": 3, "network.channels": 16}


@pytest.mark.parametrize("name", ["kuhn_poker", "kuhn_poker(players=3)", "leduc_poker"])
def test_nash_conv_is_that_of_openspiel(name):
    agent = untrained_agent(load_config(f"openspiel:{name}"))
    shaken(agent.network)
    game = pyspiel.load_game(name)
    table = policies.TabularPolicy(game)
    tree = build_tree(agent.game)

    def theirs():
        return pyspiel.nash_conv(game, policies.python_policy_to_pyspiel_policy(table))

    assert tree.nash_conv(tree.random_policy()) == pytest.approx(theirs(), rel=1e-4)
    boards = np.array([agent.game.rules.observe(state) for state in table.states])
    shares = agent.network.predict(boards)[0].astype(float) * table.legal_actions_mask
    table.action_probability_array[:] = shares / shares.sum(axis=1, keepdims=True)
    assert tree.nash_conv(tree.policy_of(agent.freeze())) == pytest.approx(theirs(), rel=1e-4)


def test_a_large_game_has_no_tree(monkeypatch):
    assert build_tree(azero.load_game(LIARS_DICE)) is None
    monkeypatch.setattr("azero.training.evaluation.game_tree.MOST_POSITIONS", 40)  # of 55
    assert build_tree(azero.load_game(KUHN)) is None


def test_a_trained_response_comes_near_the_exact_one():
    config = load_config(KUHN, {"iterations": 1, "selfplay.games": 1000})
    agent = untrained_agent(config)
    found = trained_response(config, agent, Critic(agent.game, 0), 1, Effort(50, np.inf))
    tree = build_tree(agent.game)
    exact = tree.nash_conv(tree.policy_of(agent.freeze()))
    assert 0.9 * exact < found["response_gain"] < exact + 2 * found["response_margin"]


def test_a_return_follows_the_movers_own_later_turns():
    games, movers = np.array([0, 0, 0, 1, 1]), np.array([0, 1, 0, 0, 1])
    expected, of_moves = np.float32([9, 9, 0.25, 9, 9]), np.float32([9, 9, 0.5, 9, 9])
    returns = np.float32([1, -1, 1, -1, 1])
    retrace(games, movers, expected, of_moves, np.full(5, 0.5, "f"), np.empty(2, "f"), returns)
    assert returns.tolist() == [0.25 + 0.5 * (1 - 0.5), -1, 1, -1, 1]


def test_the_critic_sees_the_others_last_turn_of_the_same_game():
    agent = untrained_agent(load_config(KUHN))
    sampled = Sampler(agent.game, agent.freeze(), ResultScale(), 0).play(np.arange(20), 1)
    boards, ids = sampled.games.examples.boards, sampled.games.game_ids
    for row, inputs in enumerate(Critic(agent.game, 0).inputs(sampled)):
        other = [*boards[row - 1], *np.eye(2)[sampled.moves[row - 1]]]
        assert inputs.tolist() == [*boards[row], *(other if ids[row - 1] == ids[row] else [0] * 9)]


def test_moves_and_boards_are_recorded_as_the_mover_sees_them():
    agent = untrained_agent(load_config("hex(size=3)"))
    shaken(agent.network)
    spec = agent.game.spec
    sampled = Sampler(agent.game, agent.freeze(), ResultScale(), 0, 0.2).play(np.arange(5), 1)
    examples = sampled.games.examples
    lines = [(e.history[:n], e.history[n]) for e in sampled.games.endings for n in range(e.plies)]
    positions = PositionBatch.replay(agent.game, [before for before, _ in lines])
    np.testing.assert_array_equal(examples.boards, positions.observe())
    real = np.array([move for _, move in lines])
    np.testing.assert_array_equal(sampled.moves, spec.viewed_moves(real, examples.movers))
    assert examples.to_dense(spec.actions)[1][np.arange(len(real)), sampled.moves].all()


def test_a_resumed_run_and_more_workers_give_the_same_weights(tmp_path):
    overrides = SHORT | {"training.schedule": "constant", "rating.share": 0}
    whole = azero.train(KUHN, out=tmp_path / "whole", iterations=3, workers=1, overrides=overrides)
    parts = tmp_path / "parts"
    stop = {"on_iteration": lambda line: True}
    azero.train(KUHN, out=parts, iterations=3, workers=2, overrides=overrides, **stop)
    azero.resume(parts)
    for one, other in zip(
        *(load_agent(r).network.get_weights() for r in (whole, parts)), strict=True
    ):
        np.testing.assert_array_equal(one, other)


def test_each_setting_of_the_gradient_changes_the_weights(tmp_path):
    def weights(**changes):
        out = tmp_path / "-".join(["run", *changes])
        overrides = SHORT | {"rating.share": 0} | changes
        azero.train(KUHN, out=out, iterations=1, workers=1, overrides=overrides)
        return load_agent(out).network.get_weights()[0].tobytes()

    changes = {"training.entropy": 0.1, "training.magnet": 2, "selfplay.rounds": 2}
    assert len({weights(), *(weights(**{key: own}) for key, own in changes.items())}) == 4


def test_an_open_game_may_learn_by_the_gradient_and_then_searches(tmp_path):
    overrides = SHORT | {"training.method": "gradient"}
    run = azero.train("tictactoe", out=tmp_path, iterations=1, workers=1, overrides=overrides)
    assert "critic_loss" in read_metrics(run)[-1]
    assert azero.load_player(run).analyze("a1 a2 b1 b2").moves[0].proven


@pytest.mark.slow
def test_kuhn_poker_is_learnt_and_the_verdict_says_so(tmp_path, capsys):
    run = str(tmp_path / "run")
    assert main(["train", KUHN, "--iterations=8", "--workers=1", "--out", run, "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["hidden"]
    assert read_metrics(tmp_path / "run")[-1]["nash_conv"] < 0.08
    assert result["diagnosis"]["summary"].startswith("Healthy")
    assert azero.load_player(run).analyze("queen-king b").moves[0].prior > 0.99


def test_every_command_works_on_a_large_compiled_game(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = [f"--set={key}={value}" for key, value in SHORT.items()]
    assert main(["train", LIARS_DICE, "--iterations=2", "--out=run", *settings]) == 0
    out = capsys.readouterr().out
    assert "a best response may gain more" in out
    assert "Healthy" not in out
    assert load_agent(tmp_path / "run").game.is_compiled
    for command in (
        "balance run --games 20 --out balance.html",
        "selfplay run --games 20 --out examples.npz",
        "export run model.onnx --web web",
        "report run",
    ):
        assert main(command.split()) == 0
    assert (
        main(["train", LIARS_DICE, "--iterations=1", "--out=pupil", "--examples=examples.npz"]) == 0
    )


@pytest.mark.parametrize(
    ("figures", "verdict"),
    [
        ({}, "too little"),
        ({"nash_conv": 0.1, "random_nash_conv": 1}, "Healthy"),
        ({"nash_conv": 0.3, "random_nash_conv": 1}, "attention"),
        ({"response_gain": 0.1}, "Healthy"),
        ({"response_gain": 0.3}, "attention"),
        ({"response_gain": 0.19}, "too little"),
        ({"response_gain": 0.1, "response_games": 100}, "too little"),
        ({"response_gain": 0.1, "lead_over_random": 0.01}, "too little"),
    ],
)
def test_a_verdict_needs_evidence(figures, verdict):
    line = {"result_spread": 1, "results_by_seat": [0, 0], "response_margin": 0.05}
    line |= {"response_games": 10_000, "lead_over_random": 0.5, "lead_margin": 0.05}
    assert verdict in diagnose(load_config(KUHN), [line | figures]).summary
