"""The verdict on a run: healthy, in need of attention, or too short to judge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from azero.training.diagnosis.exploitability import exploitability
from azero.training.diagnosis.failures import (
    NEARLY_ALL,
    closed_gate,
    not_learning,
    overfitting,
    sameness,
    untrained_loss,
    unused_examples,
)
from azero.training.diagnosis.solitaire import Settled, has_rivals, settled_result
from azero.training.diagnosis.trend import (
    collapse,
    is_at_ceiling,
    is_below_the_anchor,
    rating_trend,
)
from azero.training.evaluation.curve import Curve, fit_curve
from azero.training.evaluation.metrics import Metrics
from azero.training.settings.config import Config

_FEWEST_ITERATIONS = 5
_FEWEST_FOR_A_PROBLEM = 3  # iterations
_FEWEST_HELD_OUT = 200  # examples; the positions of a game or two can fit by luck
_RECENT = 4  # iterations that are taken together
_ATTENTION = "This run needs attention."


class Diagnosis(NamedTuple):
    summary: str
    problems: dict[str, str]  # by kind


def diagnose(config: Config, metrics: Sequence[Metrics]) -> Diagnosis:
    """A run is healthy only with evidence that it learns, and no sign of a known failure."""
    if not config.selfplay.games:
        return _diagnose_examples(config, metrics)
    if config.by_gradient:
        return _diagnose_gradient(metrics)
    too_short = _too_little(
        f"it takes {_FEWEST_ITERATIONS} iterations, and there are {len(metrics)}"
    )
    if len(metrics) < _FEWEST_FOR_A_PROBLEM:
        return too_short
    # The first iteration's new examples met an untrained network.
    recent = _means(metrics[1:][-_RECENT:])
    curve = fit_curve(metrics)
    if "uniform_policy_loss" not in recent:
        return _too_little("its metrics lack the losses of an untrained network")
    is_flat = recent["policy_entropy"] > 0.97
    problems = dict([*rating_trend(curve), *overfitting(recent), *closed_gate(config, metrics)])
    problems |= [*not_learning(config, metrics, recent, is_flat), *unused_examples(config, recent)]
    is_sound = problems.keys() <= {"stalled"}
    if settled := settled_result(metrics):
        if settled.best_seen > settled.result:
            problems["stalled"] = (
                f"The model's result stays at {settled.result:g}, though a game of this run has "
                f"reached {settled.best_seen:g}: check that `observe` shows all that the result "
                "depends on, or raise `search.sims` and `rating.sims`."
            )
        elif is_sound or settled.is_highest:
            return _diagnose_settled(settled)
    is_mastered = is_sound and has_rivals(metrics[-1]) and not is_flat
    is_mastered = is_mastered and _is_mastered(recent, curve)
    problems |= [*sameness(config, recent), *collapse(config, recent, curve)]
    if problems and not is_mastered:
        return Diagnosis(_ATTENTION, problems)
    if len(metrics) < _FEWEST_ITERATIONS:
        return too_short
    if is_mastered:
        return Diagnosis(
            "Healthy: the game looks mastered. The network foresees the results, so draws, "
            "repeated positions and a flat rating are as they should be.",
            {},
        )
    if is_flat or recent["fresh_loss"] > 0.9 * untrained_loss(recent):
        return _too_little(
            "on new games, the network is not yet clearly better than an untrained one"
        )
    return Diagnosis("Healthy: the network learns, and no known failure shows.", {})


def _diagnose_gradient(metrics: Sequence[Metrics]) -> Diagnosis:
    if not (found := exploitability(metrics)):
        return _too_little("no best response to its last model has been measured")
    if found.is_small is None:
        unsure = _too_little(
            "the model is not yet shown both to beat random play and to hold its own"
        )
        return Diagnosis(f"{unsure.summary} {found.sentence}", {})
    if found.is_small:
        manner = "hard to exploit" if "nash_conv" in metrics[-1] else "not easy to exploit"
        return Diagnosis(f"Healthy: the strategy is {manner}. {found.sentence}", {})
    also = ", or raise `training.entropy`" * has_rivals(metrics[-1])
    advice = f"That is much, beside how the results vary: train longer{also}."
    return Diagnosis(_ATTENTION, {"exploitable": f"{found.sentence} {advice}"})


def _diagnose_settled(settled: Settled) -> Diagnosis:
    if settled.is_highest:
        summary = f"Healthy: the game is mastered. The model gets {settled.result:g}, the most "
        return Diagnosis(summary + "that `result_range` allows.", {})
    return _too_little(
        f"the model's result has settled at {settled.result:g}, and no game has done better. Only "
        "a `result_range` that ends at the true best result can show whether that is perfect play"
    )


def _too_little(reason: str) -> Diagnosis:
    return Diagnosis(f"There is too little to judge this run by: {reason}.", {})


def _means(lines: Sequence[Metrics]) -> Metrics:
    """Average each number over the lines that have it."""
    names = {name for line in lines for name in line if isinstance(line[name], int | float)}
    return {name: float(np.mean([line[name] for line in lines if name in line])) for name in names}


def _diagnose_examples(config: Config, metrics: Sequence[Metrics]) -> Diagnosis:
    if not metrics or "held_out_loss" not in metrics[-1]:
        return _too_little("no held-out examples have been measured")
    best = min(metrics, key=lambda line: line["held_out_loss"])
    last = metrics[-1]
    is_flat = last["policy_loss"] > 0.97 * last["uniform_policy_loss"]
    if problems := dict(not_learning(config, metrics, last, is_flat)):
        return Diagnosis(_ATTENTION, problems)
    value = best["held_out_value_loss"]
    known_value = best["zero_value_loss"]
    policy = best["held_out_loss"] - value
    known_policy = best["uniform_policy_loss"]
    if policy < 0.97 * known_policy and value < known_value + 0.02:
        if (count := last["held_out_examples"]) < _FEWEST_HELD_OUT:
            return _too_little(
                f"it takes {_FEWEST_HELD_OUT} held-out examples, and there are {count}"
            )
        return Diagnosis("Healthy: what the network has learnt holds on the held-out examples.", {})
    if last["policy_loss"] + last["value_loss"] > 0.8 * last["held_out_loss"]:
        return _too_little("on held-out examples, the network is not yet better than a guess")
    problem = (
        f"On held-out examples, the policy loss is {policy:.2f} and the value loss {value:.2f}, "
        f"where a network that knows nothing has {known_policy:.2f} and {known_value:.2f}. It "
        "learns the others by heart: give it more games."
    )
    return Diagnosis(_ATTENTION, {"overfitting": problem})


def _is_mastered(recent: Metrics, curve: Curve | None) -> bool:
    """Predicting results proves nothing if the games are cut short, or are all the same one."""
    is_solved_draw = recent["draw_rate"] > NEARLY_ALL and curve and is_at_ceiling(curve)
    return bool(
        recent["fresh_value_loss"] < 0.03
        and recent["move_limit_rate"] < 0.1
        and recent["distinct_games"] * recent["games"] > 10
        and (recent["distinct_positions"] < 0.5 or is_solved_draw)
        and not (curve and is_below_the_anchor(curve))
    )
