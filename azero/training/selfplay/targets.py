"""The value and auxiliary targets of finished games."""

from dataclasses import replace

import numpy as np

from azero.game.scales import ResultScale
from azero.game.spec import GameSpec
from azero.training.data.examples import Examples
from azero.training.selfplay.records import Step

_SHORT_TERMS = 0.5, 0.8  # their lambdas
# The logarithm of the moves left, in the outlook, is of about the size of a value.
LOG_MOVES_UNIT = 1.4
_LOG_MOVES_CENTRE = 2.3


def with_targets(
    steps: list[Step], games: int, spec: GameSpec, scale: ResultScale, result_weight: float
) -> Examples:
    """Go back from the results, and give each position its targets.

    Each value target is a TD(lambda) return. What the game shows counts against what search
    expected of the move played, so an exploring move does not lower its position's value.
    """
    last_seen = np.zeros((games, spec.players, *spec.observation_shape), np.float32)
    for step in steps:
        last_seen[step.games, step.examples.movers] = step.examples.boards
    lambdas = np.array([result_weight, *_SHORT_TERMS], np.float32)[:, None, None]
    targets = np.zeros((len(lambdas), games, spec.players), np.float32)
    moves_left = np.zeros(games, np.float32)
    parts = []
    for step in reversed(steps):
        examples = step.examples
        results = scale.to_values(step.returns)
        later = targets[:, step.games] + results * step.is_last[:, None]  # one of the two is zero
        blend = examples.values + lambdas * (later - step.played_values)
        targets[:, step.games] = np.where(lambdas < 1, blend.clip(-1, 1), later)
        moves_left[step.games] += 1
        log_moves = (np.log(moves_left[step.games]) - _LOG_MOVES_CENTRE) / LOG_MOVES_UNIT
        changes = np.sign(last_seen[step.games, examples.movers] - examples.boards)
        finished = replace(
            examples,
            values=spec.from_mover(targets[0, step.games], examples.movers),
            changes=changes.astype(np.int8),
            outlook=np.stack([*targets[1:, step.games, examples.movers], log_moves], axis=1),
        )
        parts.append(finished)
    return Examples.join(parts[::-1])
