"""The AlphaZero loop: play, store, train, rate, save."""

import math
from collections.abc import Generator
from contextlib import closing, suppress

import numpy as np

from azero.errors import Stopped
from azero.training import growth
from azero.training.actors import Actors
from azero.training.budget import Budget
from azero.training.evaluation.metrics import (
    Metrics,
    describe_fit,
    describe_games,
    describe_held_out,
)
from azero.training.run import Run
from azero.training.selfplay import SelfPlayResult


def learn(run: Run, budget: Budget) -> Generator[Metrics, None, None]:
    """Train until the budget is spent, and yield the metrics of each iteration once it is saved."""
    was_finished = run.is_finished
    with closing(Actors(run, budget.is_spent)) as actors, suppress(Stopped), run.watching_for_nan():
        while not (was_finished or budget.is_spent() or run.has_stopped_improving):
            metrics: Metrics = {"iteration": run.iteration + 1, "games": 0, "selfplay_seconds": 0.0}
            if run.config.selfplay.games and budget.progress < growth.LATEST:
                run.grow(run.replay.total_added)
            rate = run.learner.rate_at(budget.progress)
            if run.config.selfplay.games:
                games, timing = actors.play()
                metrics |= timing | _store(run, actors, games)
            with run.saving_examples():
                metrics |= _train(run, budget, actors, metrics.get("positions"), rate)
            metrics |= _validate(run) | _rate(run, budget)
            actors.play_ahead(run.iteration + 1)
            run.save_iteration(metrics, budget.elapsed)
            if run.iteration.bit_count() == 1:  # ever more seldom, since it changes ever less
                run.save_opening()
            yield metrics
    if not was_finished and run.iteration != run.config.iterations:  # the clock has ended it
        run.seconds = budget.elapsed
        run.save()
    run.require_progress()
    if not was_finished:
        run.save_opening()
    _rate_final_model(run, budget)


def _store(run: Run, actors: Actors, games: SelfPlayResult) -> Metrics:
    """Measure the network on the new examples, and add them to the replay buffer."""
    predict = actors.freeze(run.agent)
    fit = describe_fit(predict, games.examples, run.replay, np.random.default_rng(run.iteration))
    run.agent.sample_games[:] = games.sample()
    run.replay.add(run.iteration + 1, games.examples)
    return describe_games(games, run.agent.game, run.config.search.scale) | fit


def _train(
    run: Run, budget: Budget, actors: Actors, new_examples: int | None, rate: float
) -> Metrics:
    """Take gradient steps. Within `reuse_range`, go on for as long as the next games take."""
    steps, started = run.learner.steps_for(new_examples, run.replay), budget.elapsed
    rng = np.random.default_rng([run.config.seed, run.iteration])
    is_timed = not run.config.iterations and actors.has_next_games() is not None
    factor, optimizer = (
        run.config.training.reuse_range if is_timed else 1,
        run.learner.network.optimizer,
    )
    enough = optimizer.iterations + steps / factor

    def should_stop() -> bool:
        return budget.is_spent() or (
            optimizer.iterations >= enough and bool(actors.has_next_games())
        )

    losses = run.learner.train(run.replay, int(steps * factor), rate, rng, should_stop)
    if not (math.isfinite(losses["loss"]) and run.is_finite()):
        raise FloatingPointError("The loss or a weight is not finite.")
    seconds = budget.elapsed - started
    return losses | {"learning_rate": rate, "replay": len(run.replay), "training_seconds": seconds}


def _validate(run: Run) -> Metrics:
    """Measure the loss on the held-out examples. Unless a gate decides, the lowest is the model."""
    if not run.held_out:
        return {}
    metrics = describe_held_out(run.agent.freeze(), run.held_out)
    run.held_out_losses.append(loss := metrics["held_out_loss"])
    if loss == min(run.held_out_losses) and not run.config.rating.gate:
        run.promote()
    return metrics


def _rate(run: Run, budget: Budget) -> Metrics:
    """Play the gating and rating matches that are due. One that is cut off counts for nothing."""
    metrics, evaluator, started = Metrics(), run.evaluator, budget.elapsed
    with suppress(Stopped):
        if run.config.rating.gate:
            metrics |= evaluator.challenge(run.agent, run.best, run.iteration, budget.is_spent)
            if metrics["promoted"]:
                run.promote()
            metrics["gate_seconds"], started = budget.elapsed - started, budget.elapsed
        metrics |= evaluator.score(run.best)
        rated, selfplay_games = run.metrics.rated, run.config.selfplay.games
        earned = budget.rating_share() * (run.iteration + 1) * selfplay_games
        games = evaluator.affordable_games(rated, earned)
        if not games and len(rated) < budget.points_due():
            games = evaluator.required_games(selfplay_games)
        if games:
            limits = budget.rating_seconds(is_final=False), budget.is_spent
            metrics |= evaluator.rate(run.best, run.iteration + 1, rated, games, *limits)
    return metrics | {"rating_seconds": budget.elapsed - started}


def _rate_final_model(run: Run, budget: Budget) -> None:
    """No weight changes any more, so this round may outlast the budget a little."""
    line, evaluator, started = run.metrics.last, run.evaluator, budget.elapsed
    if run.config.rating.share and line.get("iteration") == run.iteration and "matches" not in line:
        games = evaluator.required_games(run.config.selfplay.games)
        if (allowed := budget.rating_seconds(is_final=True)) <= 0:
            return
        evaluator.prepare_final_round()
        rated = run.metrics.rated
        rating = evaluator.rate(run.best, run.iteration, rated, games, allowed, lambda: False)
        seconds = line["rating_seconds"] + budget.elapsed - started
        run.metrics.amend(line | rating | {"rating_seconds": seconds})
