"""Each failure, from a real run that was broken on purpose."""

import shutil
from itertools import product

import numpy as np
import pytest

import azero
from azero.training import loop
from azero.training.api import start_run
from azero.training.diagnosis.verdict import diagnose
from azero.training.settings.request import load_config
from azero.training.storage.metrics_log import read_metrics

QUICK = {
    "network.blocks": 1,
    "network.channels": 16,
    "search.sims": 8,
    "selfplay.games": 48,
    "rating.sims": 8,
    "rating.share": 0,
    "workers": 1,
}
NO_NOISE = {"search.kind": "puct", "search.noise": 0, "search.sampled_moves": 0}
ECHO = {"search.sims": 1, "selfplay.opening": 3, "training.reuse": 32, "training.symmetries": False}
HEADS = "cell_logits", "value"
FROZEN = {"training.learning_rate": 1e-9, "rating.share": 1}
LOCKS = "tests.odd_games:Locks"
UNSCALED = {"search.result_centre": 0, "search.result_factor": 1, "network.normalize_inputs": False}
UNSCALED |= {"selfplay.games": 8}


def diagnosis(run):
    return diagnose(load_config(run / "config.toml"), read_metrics(run))


@pytest.mark.parametrize(
    ("kind", "game", "settings", "cure"),
    [
        ("repeated games", "tictactoe", NO_NOISE | {"selfplay.opening": 0}, "selfplay.opening"),
        (
            "collapsed policy",
            "xo(4,4,4)",
            NO_NOISE | ECHO | {"selfplay.cache_mb": 0},
            "search.sims",
        ),
        (
            "overfitting",
            "connect4",
            {"selfplay.games": 4, "training.reuse": 150},
            "training.reuse",
        ),
        ("unused examples", "xo7", {"training.reuse": 0.01, "training.batch_size": 8}, "(0.01)"),
        ("draws", "xo7-slide(max_moves=4)", {}, "max_moves"),
        ("stalled", "tictactoe", FROZEN, "training.learning_rate"),
        ("not learning", "xo(5,5,4)", {"training.learning_rate": 1.0}, "(1) is too high"),
        ("not learning", "xo(5,5,4)", {"training.learning_rate": 1e-7}, "(1e-07) is too low"),
        ("gate", "tictactoe", {"rating.gate": 1.0, "rating.gate_games": 8}, "rating.gate"),
        ("small results", f"{LOCKS}(prize=0.001)", UNSCALED, "result_range"),
        ("large observations", f"{LOCKS}(money=1e6)", UNSCALED, "`observe`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_run_is_named_with_its_cure(tmp_path, kind, game, settings, cure):
    run = azero.train(game, out=tmp_path, iterations=8, overrides=QUICK | settings)
    assert cure in diagnosis(run).problems[kind]


@pytest.mark.slow
def test_a_healthy_run_and_then_its_fall(tmp_path):
    settings = QUICK | {"iterations": 9, "rating.share": 1, "selfplay.games": 256}
    settings |= {"selfplay.opening": 4, "training.reuse": 6}
    with start_run("xo(5,5,4)", tmp_path, settings) as run:
        for line in loop.learn(run):
            if line["iteration"] == 7:
                assert diagnosis(tmp_path) == (
                    "Healthy: the network learns, and no known failure shows.",
                    {},
                )
                for network, head in product(
                    [run.state.networks.agent.network, run.state.networks.learner.network], HEADS
                ):
                    network.get_layer(head).kernel.value[...] *= -1
                run.state.networks.learner.rate_at = lambda progress: 0.0
    assert "training.learning_rate" in diagnosis(tmp_path).problems["fallen"]


def problems_with(run, changes, **settings):
    history = [read_metrics(run)[-1] | changes | {"matches": []}] * 6
    return diagnose(load_config(run / "config.toml", settings), history).problems


def test_restarted_games_may_repeat(trained_run):
    changes = {"distinct_games": 0.4, "fresh_value_loss": 0.2}
    assert "repeated games" not in problems_with(trained_run, changes)
    assert "repeated games" in problems_with(trained_run, changes, **{"selfplay.restarts": 0})


def test_overfitting_shows_before_the_moving_average_has_caught_up(trained_run):
    changes = {"fresh_loss": 1.4, "trained_loss": 1.4, "value_loss": 0.1}
    assert "overfitting" in problems_with(trained_run, changes | {"policy_loss": 0.6})
    assert "overfitting" not in problems_with(trained_run, changes | {"policy_loss": 1.0})


def test_a_rating_that_rose_and_then_stalled(trained_run):
    config, last = load_config(trained_run / "config.toml"), read_metrics(trained_run)[-1]

    def problems(scores):
        rng, history, unsure = np.random.default_rng(0), [], {"fresh_value_loss": 0.2}
        for iteration, score in enumerate(scores):
            match = {"opponent": "mcts@100", "scores": 1.0 * (rng.random((1000, 2)) < score)}
            history.append(last | {"iteration": iteration, "matches": [match], **unsure})
        return diagnose(config, history).problems

    assert "network.channels" in problems([0.2, 0.3, 0.5] + [0.6] * 7)["stalled"]
    assert problems(np.linspace(0.2, 0.6, 10)) == {}


def test_a_fall_shows_even_if_every_game_is_lost(trained_run):
    config, last = load_config(trained_run / "config.toml"), read_metrics(trained_run)[-1]
    even, lost, history = [[1.0, 0.0]] * 6, [[0.0, 0.0]] * 6, []
    for iteration in range(9):
        opponents = ["mcts@100", *range(min(iteration, 7))[-2:]]
        matches = [{"opponent": o, "scores": even if iteration < 7 else lost} for o in opponents]
        history.append(last | {"iteration": iteration, "matches": matches})
    assert "fallen" not in diagnose(config, history[:7]).problems
    assert "fallen" in diagnose(config, history).problems


@pytest.mark.parametrize("share", [0, 0.2], ids=["unrated", "rated"])
@pytest.mark.slow
def test_a_small_game_that_is_mastered_is_healthy(tmp_path, share):
    settings = {"selfplay.opening": 0, "selfplay.games": 256, "search.sims": 32}
    settings |= {"rating.sims": 400}  # enough for the odd openings of rating games
    # Restarts seek out the few undecided lines, and a short window forgets them again.
    settings |= {"selfplay.restarts": 0, "training.window": 1}
    overrides = QUICK | settings | {"rating.share": share, "training.reuse": 3}
    run = azero.train("tictactoe", out=tmp_path, iterations=16, overrides=overrides)
    last = read_metrics(run)[-1]
    assert last["draw_rate"] > 0.95
    assert last["distinct_games"] < 0.5
    assert diagnosis(run).problems == {}
    assert "mastered" in diagnosis(run).summary


def test_a_large_game_is_mastered_only_once_nearly_all_of_it_is_drawn(trained_run):
    config, last = load_config(trained_run / "config.toml"), read_metrics(trained_run)[-1]
    unbeaten = [{"opponent": "mcts@100", "scores": [[1.0, 0.5]] * 18}]
    large = last | {"fresh_value_loss": 0.01, "distinct_positions": 1.0, "matches": unbeaten}
    for draw_rate, is_mastered in [(0.64, False), (0.99, True)]:
        history = [large | {"iteration": n, "draw_rate": draw_rate} for n in range(6)]
        summary, problems = diagnose(config, history)
        assert ("mastered" in summary, problems) == (is_mastered, {})


def test_a_run_with_no_sign_of_learning_is_not_called_healthy(tmp_path):
    run = azero.train(
        "connect4", out=tmp_path, iterations=6, overrides=QUICK | {"selfplay.games": 2}
    )
    config, metrics = load_config(run / "config.toml"), read_metrics(run)
    for count in 0, 2, 6:
        assert diagnose(config, metrics[:count]).summary.startswith("There is too little to judge")


@pytest.mark.parametrize(("rate", "is_named"), [(1.0, True), (0.015, False)])
def test_a_little_progress_does_not_clear_a_rate_that_is_far_off(trained_run, rate, is_named):
    config = load_config(trained_run / "config.toml", {"training.learning_rate": rate})
    losses = {"uniform_policy_loss": 1.5, "zero_value_loss": 0.5, "trained_loss": 1.8}
    problems = diagnose(config, [line | losses for line in read_metrics(trained_run)]).problems
    assert ("is too high" in problems.get("not learning", "")) == is_named


@pytest.mark.parametrize(
    ("setting", "head", "untrained"),
    [
        ("training.value_weight", "value_loss", "zero_value_loss"),
        ("training.reuse", "policy_loss", "uniform_policy_loss"),
    ],
)
def test_one_head_that_learns_does_not_clear_an_odd_setting(trained_run, setting, head, untrained):
    config, metrics = trained_run / "config.toml", read_metrics(trained_run)
    odd, stuck = load_config(config, {setting: 0.01}), [m | {head: m[untrained]} for m in metrics]
    assert setting in diagnose(odd, stuck).problems["not learning"]
    assert not diagnose(odd, metrics).problems


def test_a_run_that_was_resumed_without_its_replay_buffer(trained_run, tmp_path):
    run = shutil.copytree(trained_run, tmp_path / "run")
    for path in run.glob("checkpoints/replay-*"):
        path.unlink()
    assert "trained_loss" not in read_metrics(azero.resume(run, iterations=13))[-1]
    assert diagnosis(run).summary.startswith("Healthy")


@pytest.mark.parametrize(
    ("results", "best_seen", "words"),
    [
        ([-30] * 6, -30, "too little to judge"),
        ([-30] * 6, -9, "stays at -30, though a game of this run has reached -9"),
        ([-9, -30, -20, -30, -20, -20], -9, "stays at -20"),
        ([-30, -20, -12, -9, -9, -9], -9, "mastered"),
    ],
)
def test_a_solitaire_is_mastered_only_at_the_best_result(trained_run, results, best_seen, words):
    config, last = load_config(trained_run / "config.toml"), read_metrics(trained_run)[-1]
    last |= {"fresh_value_loss": 0.0, "distinct_positions": 0.1, "matches": []}
    last |= {"results_by_seat": [-30], "highest_result": -9, "best_result": best_seen}
    summary, problems = diagnose(config, [last | {"rated_result": own} for own in results])
    assert words in " ".join([summary, *problems.values()])
    assert ("mastered" in summary) == (words == "mastered")


@pytest.mark.parametrize(("scores", "has_collapsed"), [([1.0, 0.0], False), ([0.0, 0.0], True)])
def test_a_sharp_policy_has_collapsed_only_if_it_plays_badly(trained_run, scores, has_collapsed):
    config, last = load_config(trained_run / "config.toml"), read_metrics(trained_run)[-1]
    last |= {"policy_entropy": 0.01, "fresh_value_loss": 0.3}
    last |= {"matches": [{"opponent": "mcts@100", "scores": [scores] * 18}]}
    problems = diagnose(config, [last | {"iteration": n} for n in range(6)]).problems
    assert ("collapsed policy" in problems) == has_collapsed
