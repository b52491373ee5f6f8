"""The learning loop: play, store, train, rate, save."""

import math
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial

import numpy as np

from azero.agent.players import SearchPlayer, agent_player, rollout_player
from azero.errors import Stopped
from azero.game.positions import sample_start
from azero.training.examples import Examples
from azero.training.learner import Learner
from azero.training.measures import Metrics, describe_fit, describe_games
from azero.training.replay import Replay
from azero.training.run import Run
from azero.training.supply import Supply

_FEWEST_STEPS_ON_SAVED_EXAMPLES = 100  # in an iteration, which is otherwise one pass over them
_LARGEST_USUAL_INPUT = 1000
_TIME_MARGIN = 0.85  # leaves room for the round that is about to start


class Budget:
    """Made when the clock starts. Given iterations, the clock decides nothing but a cut-off."""

    def __init__(self, run: Run, reserved_seconds: float = 0.0) -> None:
        self._run, self._origin = run, time.monotonic() - run.seconds
        self._seconds = (run.config.minutes or math.inf) * 60 - reserved_seconds

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._origin

    @property
    def progress(self) -> float:
        iterations = self._run.config.iterations
        return self._run.iteration / iterations if iterations else self.elapsed / self._seconds

    def rating_share(self) -> float:
        """Of the run so far. It starts high, while the rating moves fast, and ends as it is set.

        Against the clock, it is 0 while rating has taken more than that share of the time.
        """
        run, config = self._run, self._run.config
        if config.iterations:
            return config.rating.share / math.sqrt((run.iteration + 1) / config.iterations)
        share = config.rating.share / math.sqrt(self.progress)
        spent = sum(line["rating_seconds"] for line in run.history.rated)
        return share if spent <= _TIME_MARGIN * share * self.elapsed else 0.0

    def is_spent(self) -> bool:
        return self.elapsed >= self._seconds or self.progress >= 1


def learn(run: Run, budget: Budget) -> Iterator[Metrics]:
    """Yields the metrics of each iteration, once it is saved."""
    if run.is_finished:
        return
    with closing(Supply(run, budget.is_spent)) as supply:
        while not budget.is_spent():
            try:
                metrics = _iterate(run, budget, supply)
            except Stopped:
                break
            except FloatingPointError as error:
                raise FloatingPointError(f"{error} {_likely_cause(run)}") from None
            run.iteration, run.seconds = run.iteration + 1, budget.elapsed
            metrics["seconds"] = run.seconds
            run.history.add(metrics)
            run.save()
            yield metrics
    if run.iteration != run.config.iterations:  # the clock has ended it
        run.seconds = budget.elapsed
        run.save()


def _iterate(run: Run, budget: Budget, supply: Supply) -> Metrics:
    metrics: Metrics = {"iteration": run.iteration + 1, "games": 0, "selfplay_seconds": 0.0}
    rate = run.learner.rate_at(budget.progress)
    if run.config.selfplay.games:
        metrics |= _play_and_store(run, budget, supply)
    metrics |= _train(run, budget, metrics.get("positions"), rate)
    return metrics | _judge(run, budget)


def _likely_cause(run: Run) -> str:
    largest = np.max([0, *(np.abs(part.boards).max() for part in run.replay.parts.values())])
    if largest <= _LARGEST_USUAL_INPUT:
        cause = (
            f"Probably training.learning_rate ({run.config.training.learning_rate:g}) is too high, "
            "or the game has a rare observation that is huge or not finite."
        )
    else:
        cause = f"The game's observations reach {largest:g}. Scale them to between -1 and 1."
    return f"{cause} {run.folder} stays at iteration {run.iteration}."


def _play_and_store(run: Run, budget: Budget, supply: Supply) -> Metrics:
    started = budget.elapsed
    played, predict, seconds = supply.next()
    waited, rng = budget.elapsed - started, np.random.default_rng(run.iteration)
    learner = predict if run.players[0] is run.agent else run.agent.freeze()
    metrics = describe_games(played) | describe_fit(learner, played.examples, run.replay, rng)
    run.replay.add(run.iteration + 1, played.examples)
    return metrics | {"selfplay_seconds": waited, "sims_per_second": played.simulations / seconds}


def _train(run: Run, budget: Budget, new_examples: int | None, rate: float) -> Metrics:
    settings, started = run.config.training, budget.elapsed
    if new_examples:
        steps = math.ceil(settings.reuse * new_examples / settings.batch_size)
    else:
        steps = max(_FEWEST_STEPS_ON_SAVED_EXAMPLES, len(run.replay) // settings.batch_size)
    rng = np.random.default_rng([run.config.seed, run.iteration])
    losses = run.learner.train(run.replay, steps, rate, rng, budget.is_spent)
    if not (math.isfinite(losses["loss"]) and run.is_finite()):
        raise FloatingPointError("The loss or a weight is not finite.")
    seconds = budget.elapsed - started
    return losses | {"learning_rate": rate, "replay": len(run.replay), "training_seconds": seconds}


def _judge(run: Run, budget: Budget) -> Metrics:
    """A match that the end of the budget cuts off counts for nothing."""
    metrics, rater, started = Metrics(), run.rater, budget.elapsed
    with suppress(Stopped):
        if run.best is not run.agent:
            metrics |= rater.challenge(run.agent, run.best, run.iteration, budget.is_spent)
            if metrics["promoted"]:
                run.promote()
            metrics["gate_seconds"], started = budget.elapsed - started, budget.elapsed
        metrics |= rater.score(run.best)
        earned = budget.rating_share() * (run.iteration + 1) * run.config.selfplay.games
        rated = run.history.rated
        metrics |= rater.rate(run.best, run.iteration + 1, rated, earned, budget.is_spent)
    return metrics | {"rating_seconds": budget.elapsed - started}


def warm_up(run: Run) -> None:
    """Compile or load every kernel on a throwaway network, so that the budget pays for none."""
    config, game, replay = run.config, run.agent.game, Replay(1)
    agent, start = run.agent.copy(), sample_start(game)
    load = partial(_load_kernels, [agent_player(agent, 2), rollout_player(game, 2)])
    load(0)
    if run.cluster:
        list(run.cluster.each(load, range(run.cluster.cores), lambda: False))
    movers, legal, returns = start.status
    values, pi = game.spec.from_mover(returns, movers), legal.astype(np.float32)
    replay.add(0, Examples.from_dense(start.observe(), movers, values, pi, legal))
    learner = Learner(agent, config.training, config.workers)
    learner.train(replay, 1, 0.0, np.random.default_rng(0), lambda: False)


def _load_kernels(players: list[SearchPlayer], _worker: int) -> None:
    for player in players:
        player.new_search()(sample_start(player.game), np.arange(1))
