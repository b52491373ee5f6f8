"""The AlphaZero loop: play, store, train, rate, save. Every run is driven by `learn`."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress

import numpy as np

from azero.errors import Stopped
from azero.parallel.workers import ShouldStop
from azero.training.actors import Actors
from azero.training.budget import Budget, seconds_left
from azero.training.diagnosis.failures import cause_of_divergence
from azero.training.evaluation.best_response import Effort, trained_response
from azero.training.evaluation.evaluator import affordable_games, required_games
from azero.training.evaluation.metrics import (
    Metrics,
    describe_fit,
    describe_games,
    describe_held_out,
)
from azero.training.rounds import play_and_train
from azero.training.run import Run
from azero.training.selfplay.games import SelfPlayResult
from azero.training.state import State
from azero.training.warm_up import warm_up

_LATEST_GROWTH = 0.6  # of the budget; after that, a larger network would not repay its cost
_RESPONSE_SHARE = 0.15  # of the rounds of a run with a budget in iterations
_LADDER_SECONDS = 2.0  # which are left for the matches that close a run


def learn(run: Run, should_stop: ShouldStop = lambda: False) -> Generator[Metrics, None, None]:
    """Train until the budget is spent, and yield the metrics of each iteration once it is saved.

    `should_stop` is asked between iterations. A resumed run then has the rest of the budget.
    """
    warm_up(run)
    state = run.state
    budget = Budget(state)
    was_finished = run.is_finished
    actors = Actors(state, run.workers, budget.is_spent)
    with closing(actors), suppress(Stopped), _explaining_divergence(run):
        while not (budget.is_spent() or state.has_stopped_improving or should_stop()):
            metrics = Metrics(iteration=state.iteration + 1, games=0, selfplay_seconds=0.0)
            if run.config.by_gradient:
                metrics |= play_and_train(state, run.workers, budget)
            else:
                if run.config.selfplay.games and budget.progress < _LATEST_GROWTH:
                    state.grow(state.replay.total_added)
                rate = state.networks.learner.rate_at(budget.progress)
                if run.config.selfplay.games:
                    games, timing = actors.play()
                    metrics |= timing | _store(state, actors, games)
                with run.files.saving_examples(state):
                    metrics |= _train(state, budget, actors, metrics, rate)
            _require_finite(state, metrics)
            metrics |= _validate(state)
            metrics |= _rate(run, budget)
            actors.play_ahead(state.iteration + 1)
            _save(run, metrics, budget.elapsed)
            yield metrics
    if not was_finished:
        if state.iteration != run.config.iterations:  # the clock has ended it
            state.seconds = budget.elapsed
            run.files.save(state)
        run.files.save_opening(state)
    run.require_progress()
    _rate_final_model(run, budget)
    _respond_to_final_model(run, budget)


def _store(state: State, actors: Actors, games: SelfPlayResult) -> Metrics:
    """The network is measured on the new examples before it has seen them."""
    agent = state.networks.agent
    rng = np.random.default_rng(state.iteration)
    fit = describe_fit(actors.freeze(agent), games.examples, state.replay, rng)
    state.add_games(games)
    return describe_games(games, agent.game, state.networks.config.search.scale) | fit


def _train(state: State, budget: Budget, actors: Actors, of_games: Metrics, rate: float) -> Metrics:
    """Take gradient steps. Within `reuse_range`, go on for as long as the next games take."""
    started = budget.elapsed
    config = state.networks.config
    learner = state.networks.learner
    optimizer = learner.network.optimizer
    steps = learner.steps_for(of_games.get("positions"), state.replay)
    is_timed = not config.iterations and actors.has_next_games() is not None
    factor = config.training.reuse_range if is_timed else 1
    enough = optimizer.iterations + steps / factor

    def should_stop() -> bool:
        has_enough = optimizer.iterations >= enough
        return budget.is_spent() or (has_enough and bool(actors.has_next_games()))

    rng = np.random.default_rng([config.seed, state.iteration])
    value_loss = of_games.get("fresh_value_loss", math.inf)
    losses = learner.train(state.replay, int(steps * factor), rate, rng, should_stop, value_loss)
    return losses | {
        "learning_rate": rate,
        "replay": len(state.replay),
        "training_seconds": budget.elapsed - started,
    }


def _require_finite(state: State, losses: Metrics) -> None:
    if not (math.isfinite(losses["loss"]) and state.networks.are_finite()):
        raise FloatingPointError("The loss or a weight is not finite.")


def _validate(state: State) -> Metrics:
    """Measure the loss on the held-out examples. Unless a gate decides, the lowest is the model."""
    if not state.validation:
        return {}
    networks = state.networks
    metrics = describe_held_out(networks.agent.freeze(), state.validation.examples)
    state.validation.losses.append(metrics["held_out_loss"])
    is_lowest = metrics["held_out_loss"] == min(state.validation.losses)
    if is_lowest and not networks.config.rating.gate:
        networks.promote()
    return metrics


def _rate(run: Run, budget: Budget) -> Metrics:
    """Play the gating and rating matches that are due. One that is cut off counts for nothing."""
    metrics = Metrics()
    networks = run.state.networks
    iteration = run.state.iteration
    started = budget.elapsed
    with suppress(Stopped):
        if run.config.rating.gate:
            metrics |= run.evaluator.challenge(
                networks.agent, networks.best, iteration, budget.is_spent
            )
            if metrics["promoted"]:
                networks.promote()
            metrics["gate_seconds"] = budget.elapsed - started
            started = budget.elapsed
        metrics |= run.evaluator.score(networks.best)
        if games := _rating_games_due(run, budget):
            log = run.files.metrics
            seconds = budget.rating_seconds(log.rating_seconds, is_final=False)
            metrics |= run.evaluator.rate(
                networks.best, iteration + 1, log.rated, games, seconds, budget.is_spent
            )
    return metrics | {"rating_seconds": budget.elapsed - started}


def _rating_games_due(run: Run, budget: Budget) -> int:
    log = run.files.metrics
    selfplay_games = (
        (run.state.iteration + 1) * run.config.selfplay.games * run.config.selfplay.rounds
    )
    earned = budget.rating_share(log.rating_seconds) * selfplay_games
    games = affordable_games(run.config, log.rated, earned)
    if not games and len(log.rated) < budget.points_due():
        return required_games(run.config)
    return games


def _save(run: Run, metrics: Metrics, seconds: float) -> None:
    state = run.state
    state.iteration += 1
    state.seconds = seconds
    metrics["seconds"] = seconds
    run.files.save(state, metrics)
    if state.iteration.bit_count() == 1:  # ever more seldom, since it changes ever less
        run.files.save_opening(state)


def _rate_final_model(run: Run, budget: Budget) -> None:
    """No weight changes any more, so this round may outlast the budget a little."""
    log = run.files.metrics
    line = log.last
    is_unrated = line.get("iteration") == run.state.iteration and "matches" not in line
    seconds = budget.rating_seconds(log.rating_seconds, is_final=True)
    if not (run.config.rating.share and is_unrated and seconds > 0):
        return
    started = budget.elapsed
    run.evaluator.prepare_final_round()
    games = required_games(run.config)
    rating = run.evaluator.rate(
        run.state.networks.best, run.state.iteration, log.rated, games, seconds, lambda: False
    )
    rating["rating_seconds"] = line["rating_seconds"] + budget.elapsed - started
    log.amend(line | rating)


def _respond_to_final_model(run: Run, budget: Budget) -> None:
    """Where no exact best response is known, train one in what is left of the time."""
    config = run.config
    networks = run.state.networks
    line = run.files.metrics.last
    is_measured = "nash_conv" in line or "response_gain" in line
    if is_measured or not (networks.policy_gradient and config.rating.share and run.is_finished):
        return
    rounds = _RESPONSE_SHARE * run.state.iteration * config.selfplay.rounds
    effort = Effort(rounds=rounds, seconds=math.inf)
    if not config.iterations:
        seconds = seconds_left(config, budget.elapsed) - _LADDER_SECONDS
        effort = Effort(rounds=math.inf, seconds=max(_LADDER_SECONDS, seconds))
    critic = networks.policy_gradient.critic
    started = budget.elapsed
    found = trained_response(config, networks.best, critic, run.workers, effort)
    found["rating_seconds"] = line["rating_seconds"] + budget.elapsed - started
    run.files.metrics.amend(line | found)


@contextmanager
def _explaining_divergence(run: Run) -> Iterator[None]:
    """Add the likely cause to an error about a number that is not finite."""
    try:
        yield
    except FloatingPointError as error:
        cause = cause_of_divergence(run.config, run.state.replay)
        saved = f"{run.folder} stays at iteration {run.state.iteration}."
        raise FloatingPointError(f"{error} {cause} {saved}") from None
