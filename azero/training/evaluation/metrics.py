"""Figures about an iteration, from which its health is judged."""

import math
from typing import Any

import numpy as np

from azero.game.base import Game
from azero.game.scales import ResultScale
from azero.mcts.evaluators import Predictor
from azero.training.data.examples import Examples
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.selfplay.games import SelfPlayResult

Metrics = dict[str, Any]

_SAMPLE = 512  # examples, for each loss
_MOST_HELD_OUT = 4096


def describe_games(played: SelfPlayResult, game: Game, scale: ResultScale) -> Metrics:
    spec = game.spec
    boards = played.played.boards
    endings = played.endings
    rows = boards.reshape(len(boards), -1)
    results = np.array([ending.result for ending in endings])
    decided = results[(results != 0).any(axis=1)].astype(np.float32)
    extremes = {}
    if not game.results.has_rivals:  # then a result can be held against the best that is known
        extremes["highest_result"] = spec.result_range[1]
        if all(len(ending.history) == ending.plies for ending in endings):  # none had luck
            extremes["best_result"] = float(spec.in_units(results.max()))
    return extremes | {
        "games": len(endings),
        "positions": len(played.examples),
        "game_length": float(np.mean([ending.length for ending in endings])),
        "results_by_seat": spec.in_units(results.mean(axis=0)).tolist(),
        "draw_rate": float(np.mean((results == 0).all(axis=1))),
        "move_limit_rate": float(np.mean([ending.at_limit for ending in endings])),
        "distinct_games": len({ending.history for ending in endings}) / len(endings),
        "distinct_positions": len(set(rows.view(f"V{rows[0].nbytes}").ravel().tolist()))
        / len(boards),
        "largest_input": float(np.abs(boards).max()),
        "largest_result": float(np.abs(scale.to_values(decided)).max(initial=0)),
    }


def describe_fit(
    predict: Predictor, fresh: Examples, replay: ReplayBuffer, rng: np.random.Generator
) -> Metrics:
    """Compare the loss on new examples, which are not yet trained on, with that on older ones."""
    sample = fresh.take(rng.integers(len(fresh), size=_SAMPLE))
    policy_loss, value_loss, entropy = _losses(predict, sample)
    metrics = {"fresh_loss": policy_loss + value_loss, "fresh_value_loss": value_loss}
    if replay.parts:  # the newest part, since older ones come from weaker play
        last = next(reversed(replay.parts.values()))
        trained = last.take(rng.integers(len(last), size=_SAMPLE))
        metrics["trained_loss"] = sum(_losses(predict, trained)[:2])
    return metrics | {"policy_entropy": entropy} | _baselines(sample)


def describe_held_out(predict: Predictor, held_out: Examples) -> Metrics:
    sample = held_out.take(np.arange(0, len(held_out), math.ceil(len(held_out) / _MOST_HELD_OUT)))
    policy_loss, value_loss, _ = _losses(predict, sample)
    losses = {"held_out_loss": policy_loss + value_loss, "held_out_value_loss": value_loss}
    return losses | {"held_out_examples": len(held_out)} | _baselines(sample)


def _baselines(examples: Examples) -> Metrics:
    """Return the losses of a network that knows nothing: a uniform policy, and a value of 0."""
    return {
        "uniform_policy_loss": float(np.log(examples.move_counts).mean()),
        "zero_value_loss": float(np.mean(examples.values**2)),
    }


def _losses(predict: Predictor, examples: Examples) -> tuple[float, float, float]:
    """Return the policy loss, the value loss, and the entropy as a share of the most possible."""
    logits, values = predict(examples.boards.astype(np.float32))
    values = values[:, : examples.values.shape[1]]  # without any outlook
    rows = np.repeat(np.arange(len(examples)), examples.move_counts)
    legal = logits[rows, examples.moves].astype(np.float64)
    log_priors = legal - np.logaddexp.reduceat(legal, examples.starts)[rows]
    most = np.log(examples.move_counts).sum()
    # A dot product would wake the threads of BLAS, which then spin on the learner's cores.
    return (
        float(-np.sum(examples.shares * log_priors) / len(examples)),
        float(np.mean((values - examples.values) ** 2)),
        float(-np.sum(np.exp(log_priors) * log_priors) / most) if most else 1.0,
    )
