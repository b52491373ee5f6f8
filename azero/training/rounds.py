"""An iteration of the policy gradient: short rounds of games, each learnt from at once."""

import time
from collections import defaultdict

import numpy as np

from azero.parallel.workers import Workers
from azero.training.budget import Budget
from azero.training.evaluation.metrics import Metrics, describe_fit, describe_games
from azero.training.state import State

_TOTALS = "games", "positions", "steps", "selfplay_seconds", "training_seconds"


def play_and_train(state: State, workers: Workers, budget: Budget) -> Metrics:
    """The figures about the games are those of the last round."""
    networks = state.networks
    config = networks.config
    method = networks.policy_gradient
    assert method
    games = config.selfplay.games
    by_round = defaultdict[str, list[float]](list)
    for number in range(config.selfplay.rounds):
        started = time.perf_counter()
        ids = (state.iteration * config.selfplay.rounds + number) * games + np.arange(games)
        # Once the weights have changed, the iteration has to be finished and saved.
        should_stop = budget.is_spent if number == 0 else lambda: False
        sampled = method.sampler(config.seed, budget.progress).play(ids, workers, should_stop)
        played = time.perf_counter()
        rng = np.random.default_rng([config.seed, state.iteration, number])
        figures = method.train(sampled, budget.progress, rng) | {
            "games": len(sampled.games.endings),
            "positions": sampled.games.moves,
            "selfplay_seconds": played - started,
            "training_seconds": time.perf_counter() - played,
        }
        for name, figure in figures.items():
            by_round[name].append(figure)
        if budget.is_spent():
            break
    agent = networks.agent
    agent.sample_games[:] = sampled.games.sample()
    fit = describe_fit(agent.freeze(), sampled.games.examples, state.replay, rng)
    results = agent.game.spec.in_units([ending.result for ending in sampled.games.endings])
    return {
        **describe_games(sampled.games, agent.game, config.search.scale),
        **{name: fit[name] for name in ("policy_entropy", "fresh_value_loss", "zero_value_loss")},
        **{name: float(np.mean(own)) for name, own in by_round.items() if name != "policy_loss"},
        **{name: sum(by_round[name]) for name in _TOTALS},
        "result_spread": float(results.std(axis=0).mean()),
    }
