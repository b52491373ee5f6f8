"""The settings that follow the game, the budget and the device, unless the config sets them."""

import math
from typing import NamedTuple

from azero.game.base import Game
from azero.game.scales import fit_input_scale, fit_result_scale
from azero.game.survey import survey

_WORK_AN_ITERATION = 10_000_000  # cells times simulations: a second or two of self-play
_LEAST_CELLS = 32  # on a smaller board, the rules and the search cost more than the network
_USUAL_CELLS = 49  # on a larger board, a minute buys fewer examples
_GAMES = 4, 512  # in an iteration: the fewest and the most
_LONGEST_OPENING = 24
_SIMS_WITH_CHANCE = 24  # luck takes simulations to average out
_REPLAY_SIZE, _REPLAY_NUMBERS = 300_000, 10**8
_MINUTES_AN_ITERATION = 0.1
_COUNTED_WORKERS = 4  # a batch is too small to keep many busy


class _Size(NamedTuple):
    core_minutes: float  # from which it is used
    blocks: int
    channels: int
    sims: int
    reuse: float
    learning_rate: float


# A larger network learns more slowly and gets further, and it needs better targets to do so.
_SIZES = (
    _Size(0, 3, 32, 8, 2.5, 0.015),
    _Size(30, 5, 32, 16, 3.0, 0.01),
    _Size(180, 6, 48, 24, 3.0, 0.005),
    _Size(900, 8, 64, 32, 3.0, 0.003),
)


class _Width(NamedTuple):
    batch_size: int
    parallel: int
    more_games: int  # times those of an iteration on a CPU


_WIDTHS = {"cpu": _Width(128, 256, 1), "cuda": _Width(512, 1024, 8)}  # a GPU needs large batches

FITTED = {
    "network": ("blocks", "channels", "normalize_inputs"),
    "search": ("sims", "value_scale", "result_centre", "result_factor"),
    "selfplay": ("games", "opening", "proofs", "parallel"),
    "training": ("reuse", "learning_rate", "replay_size", "batch_size"),
}


def core_minutes(minutes: float | None, iterations: int | None, workers: int) -> float:
    """Iterations count the same for any workers, since the weights must not depend on those."""
    if iterations or not minutes:
        return (iterations or 0) * _MINUTES_AN_ITERATION
    return minutes * min(workers, _COUNTED_WORKERS)


def fitted_settings(game: Game, budget: float, device: str) -> dict[str, dict[str, float]]:
    """Return defaults that follow from the rules and the budget, and not from any timing."""
    shape, found = game.spec.observation_shape, survey(game)
    numbers, length = math.prod(shape), max(1.0, found.mean_length)
    cells = max(_LEAST_CELLS, math.prod(shape[:-1])) + found.mean_outcomes  # which cost alike
    size = max(s for s in _SIZES if s.core_minutes <= budget * min(1, _USUAL_CELLS / cells))
    if len(shape) == 1:
        blocks, channels = size.blocks - 1, size.channels * (2 if numbers <= 32 else 4)
    else:
        blocks, channels = max(size.blocks, min(5, max(shape[:2]) // 3)), size.channels
    least_sims = max(game.execution.sims, _SIMS_WITH_CHANCE if found.mean_outcomes else 0)
    games = 2 ** int(math.log2(max(1, _WORK_AN_ITERATION / (cells * length * least_sims))))
    width = _WIDTHS[device]
    value_scale = 0.1 if found.mean_outcomes else 1.0  # a few rolls give a rough value
    replay_size = int(_REPLAY_NUMBERS / (numbers + 2 * found.mean_branching))
    results, has_odd_inputs = fit_result_scale(game), fit_input_scale(game) is not None
    return {
        "network": {"blocks": blocks, "channels": channels, "normalize_inputs": has_odd_inputs},
        "search": {
            "sims": max(size.sims, least_sims),
            "value_scale": value_scale,
            "result_centre": results.centre,
            "result_factor": results.factor,
        },
        "selfplay": {
            "games": min(max(games, _GAMES[0]), _GAMES[1]) * width.more_games,
            "opening": min(_LONGEST_OPENING, int(length)),
            "proofs": game.execution.proofs,
            "parallel": width.parallel,
        },
        "training": {
            "reuse": max(size.reuse, game.execution.reuse),
            "learning_rate": size.learning_rate,
            "replay_size": min(_REPLAY_SIZE, replay_size),
            "batch_size": width.batch_size,
        },
    }
