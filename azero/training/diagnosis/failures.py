"""Failures that show in the losses and in the self-play games."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.evaluation.metrics import Metrics
from azero.training.settings.config import Config

NEARLY_ALL = 0.95
_FEWEST_CHALLENGES = 3
_FEWEST_STEPS = 100  # before which a network may well have learnt nothing
_LARGEST_USUAL_INPUT = 1000
_SMALLEST_USUAL_RESULT = 0.05
# For SOAP, Adam and RMSprop, whose steps are about as long as the rate.
_HIGH_RATE = 0.1
_LOW_RATE = 1e-4

Problems = Iterator[tuple[str, str]]  # the kind of each, and its sentence


def untrained_loss(recent: Metrics) -> float:
    """Return the loss of a uniform policy and a value of 0."""
    return float(recent["uniform_policy_loss"] + recent["zero_value_loss"])


def not_learning(
    config: Config, metrics: Sequence[Metrics], recent: Metrics, is_flat: bool
) -> Problems:
    """Explain losses that are no lower than an untrained network's, even on trained examples."""
    training = config.training
    steps = sum(line["steps"] for line in metrics)
    zero_loss = recent["zero_value_loss"]
    rate = training.learning_rate
    has_diverged = training.value_weight and recent["value_loss"] > 1.3 * zero_loss + 0.1
    odd_setting = _odd_setting(config)
    is_stuck = is_flat or recent.get("trained_loss", 0) > 0.95 * untrained_loss(recent)
    is_stuck |= bool(odd_setting) and not _has_clearly_learnt(recent)
    result = recent.get("largest_result", 0)
    size = recent.get("largest_input", 0)
    if 0 < result < _SMALLEST_USUAL_RESULT:
        yield (
            "small results",
            f"The results reach only {result:.2g} of their range, so search hardly tells good "
            "moves from bad ones: state `result_range` in the rules.",
        )
    elif size > _LARGEST_USUAL_INPUT and not config.network.normalize_inputs:
        yield (
            "large observations",
            f"The observations reach {size:g}, which drowns the other features: scale them to "
            "between -1 and 1 in `observe`.",
        )
    elif has_diverged or (is_stuck and zero_loss > 0.01):
        symptom = "The value loss has diverged" if has_diverged else "The network has learnt little"
        if has_diverged and steps >= _FEWEST_STEPS and rate > _LOW_RATE:
            cause = f"`training.learning_rate` ({rate:g}) is too high"
        elif odd_setting:
            cause = odd_setting
        elif steps >= 5 * _FEWEST_STEPS and recent["value_loss"] > 0.9 * zero_loss:
            cause = "check that `observe` shows all that a good move depends on"
        else:
            return
        yield "not learning", f"{symptom} after {steps:,} steps: {cause}."


def _odd_setting(config: Config) -> str | None:
    """Name a setting that is far from any that is known to work."""
    training = config.training
    rate = config.training.learning_rate
    if not _LOW_RATE < rate < _HIGH_RATE:
        return (
            f"`training.learning_rate` ({rate:g}) is too {'low' if rate <= _LOW_RATE else 'high'}"
        )
    if training.value_weight < 0.1:
        return "`training.value_weight` is too low for the value to guide the search"
    if training.reuse < 0.5 and config.selfplay.games:
        return f"`training.reuse` ({training.reuse:g}) gives too few steps"
    return None


def _has_clearly_learnt(recent: Metrics) -> bool:
    """An odd setting may let a little through, or let one head learn and not the other."""
    return bool(
        recent.get("trained_loss", 0) <= 0.8 * untrained_loss(recent)
        and recent["policy_loss"] <= 0.9 * recent["uniform_policy_loss"]
        and recent["value_loss"] <= 0.9 * recent["zero_value_loss"]
    )


def overfitting(recent: Metrics) -> Problems:
    fresh = recent["fresh_loss"]
    trained = recent.get("trained_loss", math.inf)
    # After short iterations, the moving average has hardly seen what the learner knows by heart.
    learners = recent["policy_loss"] + recent["value_loss"]
    if fresh > min(1.2 * trained, 1.5 * learners) + 0.1:
        yield (
            "overfitting",
            f"The loss is {fresh:.2f} on fresh examples and {min(trained, learners):.2f} on "
            "trained ones, so the network is learning them by heart: lower `training.reuse`, or "
            "raise `selfplay.games`.",
        )


def unused_examples(config: Config, recent: Metrics) -> Problems:
    if (share := recent["steps"] * config.training.batch_size / recent["positions"]) < 0.1:
        yield (
            "unused examples",
            f"The network is trained on only {share:.0%} of the examples, so most games are played "
            f"for nothing: raise `training.reuse` ({config.training.reuse:g}).",
        )


def sameness(config: Config, recent: Metrics) -> Problems:
    is_puct = config.search.kind == "puct"
    if recent["distinct_games"] < 0.5 * (1 - config.selfplay.restarts):  # a restart may well repeat
        also = ", `search.noise` or `search.sampled_moves`" if is_puct else ""
        yield (
            "repeated games",
            f"Only {recent['distinct_games']:.0%} of the self-play games differ, so there is "
            f"little to learn from: raise `selfplay.opening`{also}.",
        )
    if max(recent["draw_rate"], recent["move_limit_rate"]) > NEARLY_ALL:
        at_limit = recent["move_limit_rate"] > 0.5
        ending = "drawn" if recent["draw_rate"] > NEARLY_ALL else "cut off"
        yield (
            "draws",
            f"{max(recent['draw_rate'], recent['move_limit_rate']):.0%} of the games are {ending}, "
            "so the value has little to learn from: raise "
            f"{'`max_moves` in the rules, or ' if at_limit else ''}`selfplay.opening`.",
        )


def closed_gate(config: Config, metrics: Sequence[Metrics]) -> Problems:
    verdicts = [line["promoted"] for line in metrics if "promoted" in line]
    if len(verdicts) >= _FEWEST_CHALLENGES and not any(verdicts):
        yield (
            "gate",
            f"No network has passed the gate, so the model is still the one that the run began "
            f"with: lower `rating.gate` ({config.rating.gate:g}).",
        )


def cause_of_divergence(config: Config, replay: ReplayBuffer) -> str:
    largest = np.max([0, *(np.abs(part.boards).max() for part in replay.parts.values())])
    if largest <= _LARGEST_USUAL_INPUT:
        return (
            f"Probably training.learning_rate ({config.training.learning_rate:g}) is too high, "
            "or the game has a rare observation that is huge or not finite."
        )
    return f"The game's observations reach {largest:g}. Scale them to between -1 and 1."
