"""The settings that follow the game, the budget and the device, unless the config sets them."""

import math
from typing import NamedTuple

from azero.game.base import Game
from azero.game.survey import survey

_WORK_AN_ITERATION = 10_000_000  # cells times simulations: a second or two of self-play
_LEAST_CELLS = 32  # on a smaller board, the rules and the search cost more than the network
_USUAL_CELLS = 49  # on a larger board, a minute buys fewer examples
_GAMES = 4, 512  # in an iteration: the fewest and the most
_LONGEST_OPENING = 24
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

FITTED = (
    ("network", "blocks"),
    ("network", "channels"),
    ("search", "sims"),
    ("search", "value_scale"),
    ("selfplay", "games"),
    ("selfplay", "opening"),
    ("selfplay", "proofs"),
    ("training", "reuse"),
    ("training", "learning_rate"),
    ("training", "replay_size"),
    ("training", "batch_size"),
    ("selfplay", "parallel"),
)


def core_minutes(minutes: float | None, iterations: int | None, workers: int) -> float:
    """Iterations count the same for any workers, since the weights must not depend on those."""
    if iterations or not minutes:
        return (iterations or 0) * _MINUTES_AN_ITERATION
    return minutes * min(workers, _COUNTED_WORKERS)


def fitted_settings(game: Game, budget: float, device: str) -> dict[tuple[str, str], float]:
    """They follow from the rules and the budget in core minutes, and not from any timing."""
    shape, found = game.spec.observation_shape, survey(game)
    numbers, length = math.prod(shape), max(1.0, found.mean_length)
    cells = max(_LEAST_CELLS, math.prod(shape[:-1])) + found.mean_outcomes  # which cost alike
    size = max(s for s in _SIZES if s.core_minutes <= budget * min(1, _USUAL_CELLS / cells))
    if len(shape) == 1:
        blocks, channels = size.blocks - 1, size.channels * (2 if numbers <= 32 else 4)
    else:
        blocks, channels = max(size.blocks, min(5, max(shape[:2]) // 3)), size.channels
    # Where positions are cheap, many short searches teach the most. Slow rules make each one worth
    # more training, and chance takes simulations to average out.
    least_sims = 8 if game.is_compiled and not found.mean_outcomes else 24
    proofs, reuse = (0, size.reuse) if game.is_compiled else (8, 4.0)
    games = 2 ** int(math.log2(max(1, _WORK_AN_ITERATION / (cells * length * least_sims))))
    width = _WIDTHS[device]
    values = (
        blocks,
        channels,
        max(size.sims, least_sims),
        0.1 if found.mean_outcomes else 1.0,  # a few rolls give a rough value
        min(max(games, _GAMES[0]), _GAMES[1]) * width.more_games,
        min(_LONGEST_OPENING, int(length)),
        proofs,
        reuse,
        size.learning_rate,
        min(_REPLAY_SIZE, int(_REPLAY_NUMBERS / (numbers + 2 * found.mean_branching))),
        width.batch_size,
        width.parallel,
    )
    return dict(zip(FITTED, values, strict=True))
