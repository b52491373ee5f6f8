"""The value and auxiliary targets of finished games."""

from dataclasses import replace

import numpy as np

from azero.game.scales import ResultScale
from azero.game.spec import GameSpec
from azero.training.data.examples import Examples
from azero.training.selfplay.records import Step


def with_targets(
    steps: list[Step], games: int, spec: GameSpec, scale: ResultScale, result_weight: float
) -> Examples:
    """Go back from the results, and give each position its targets.

    The value target is a TD(lambda) return. What the game shows counts against what search
    expected of the move played, so an exploring move does not lower its position's value.
    """
    last_seen = np.zeros((games, spec.players, *spec.observation_shape), np.float32)
    for step in steps:
        last_seen[step.games, step.examples.movers] = step.examples.boards
    targets = np.zeros((games, spec.players), np.float32)
    parts = []
    for step in reversed(steps):
        examples = step.examples
        results = scale.to_values(step.returns)
        later = targets[step.games] + results * step.is_last[:, None]  # one of the two is zero
        blend = examples.values + result_weight * (later - step.played_values)
        targets[step.games] = blend.clip(-1, 1) if result_weight < 1 else later
        changes = np.sign(last_seen[step.games, examples.movers] - examples.boards).astype(np.int8)
        values = spec.from_mover(targets[step.games], examples.movers)
        parts.append(replace(examples, values=values, changes=changes))
    return Examples.join(parts[::-1])
