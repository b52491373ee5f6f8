"""Figures about an iteration, from which its health is judged."""

from typing import Any

import numpy as np

from azero.search.evaluators import Predictor
from azero.training.data.examples import Examples
from azero.training.data.replay_buffer import ReplayBuffer
from azero.training.selfplay import SelfPlayResult

Metrics = dict[str, Any]

_SAMPLE = 512  # examples, for each loss


def describe_games(played: SelfPlayResult) -> Metrics:
    boards, endings = played.examples.boards[: played.moves], played.endings
    results = np.array([ending.result for ending in endings])
    return {
        "games": len(endings),
        "positions": len(played.examples),
        "game_length": float(np.mean([ending.length for ending in endings])),
        "results_by_seat": results.mean(axis=0).tolist(),
        "draw_rate": float(np.mean((results == 0).all(axis=1))),
        "move_limit_rate": float(np.mean([ending.at_limit for ending in endings])),
        "distinct_games": len({ending.history for ending in endings}) / len(endings),
        "distinct_positions": len({board.tobytes() for board in boards}) / len(boards),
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
    return metrics | {"policy_entropy": entropy}


def _losses(predict: Predictor, examples: Examples) -> tuple[float, float, float]:
    """Return the policy loss, the value loss, and the entropy as a share of the most possible."""
    logits, values = predict(examples.boards.astype(np.float32))
    rows = np.repeat(np.arange(len(examples)), examples.move_counts)
    legal = logits[rows, examples.moves].astype(np.float64)
    log_priors = legal - np.logaddexp.reduceat(legal, examples.starts)[rows]
    most = np.log(examples.move_counts).sum()
    return (
        float(-examples.shares @ log_priors / len(examples)),
        float(np.mean((values - examples.values) ** 2)),
        float(-np.exp(log_priors) @ log_priors / most) if most else 1.0,
    )
