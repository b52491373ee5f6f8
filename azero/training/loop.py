"""The AlphaZero loop: play, store, train, rate, save."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress

import numpy as np

from azero.errors import Stopped
from azero.training.actors import Actors
from azero.training.budget import Budget
from azero.training.evaluation.metrics import Metrics, describe_fit, describe_games
from azero.training.run import Run
from azero.training.selfplay import SelfPlayResult


def learn(run: Run, budget: Budget) -> Iterator[Metrics]:
    """Train until the budget is spent, and yield the metrics of each iteration once it is saved."""
    if run.is_finished:
        return
    with closing(Actors(run, budget.is_spent)) as actors, suppress(Stopped), run.watching_for_nan():
        while not budget.is_spent():
            metrics: Metrics = {"iteration": run.iteration + 1, "games": 0, "selfplay_seconds": 0.0}
            rate = run.learner.rate_at(budget.progress)
            if run.config.selfplay.games:
                games, timing = actors.play()
                metrics |= timing | _store(run, games)
            metrics |= _train(run, budget, metrics.get("positions"), rate)
            metrics |= _rate(run, budget)
            run.save_iteration(metrics, budget.elapsed)
            yield metrics
    if run.iteration != run.config.iterations:  # the clock has ended it
        run.seconds = budget.elapsed
        run.save()


def _store(run: Run, games: SelfPlayResult) -> Metrics:
    """Measure the network on the new examples, and add them to the replay buffer."""
    predict = games.predict if run.selfplay_agents[0] is run.agent else run.agent.freeze()
    fit = describe_fit(predict, games.examples, run.replay, np.random.default_rng(run.iteration))
    run.replay.add(run.iteration + 1, games.examples)
    return describe_games(games) | fit


def _train(run: Run, budget: Budget, new_examples: int | None, rate: float) -> Metrics:
    """Take gradient steps on batches from the replay buffer."""
    steps, started = run.learner.steps_for(new_examples, run.replay), budget.elapsed
    rng = np.random.default_rng([run.config.seed, run.iteration])
    losses = run.learner.train(run.replay, steps, rate, rng, budget.is_spent)
    if not (math.isfinite(losses["loss"]) and run.is_finite()):
        raise FloatingPointError("The loss or a weight is not finite.")
    seconds = budget.elapsed - started
    return losses | {"learning_rate": rate, "replay": len(run.replay), "training_seconds": seconds}


def _rate(run: Run, budget: Budget) -> Metrics:
    """Play the gating and rating matches that are due. One that is cut off counts for nothing."""
    metrics, evaluator, started = Metrics(), run.evaluator, budget.elapsed
    with suppress(Stopped):
        if run.best is not run.agent:
            metrics |= evaluator.challenge(run.agent, run.best, run.iteration, budget.is_spent)
            if metrics["promoted"]:
                run.promote()
            metrics["gate_seconds"], started = budget.elapsed - started, budget.elapsed
        metrics |= evaluator.score(run.best)
        earned = budget.rating_share() * (run.iteration + 1) * run.config.selfplay.games
        rated = run.metrics.rated
        metrics |= evaluator.rate(run.best, run.iteration + 1, rated, earned, budget.is_spent)
    return metrics | {"rating_seconds": budget.elapsed - started}
