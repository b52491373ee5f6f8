"""The settings that follow the kind and size of the game, unless the config sets them."""

import math

from azero.game.base import Game
from azero.game.survey import survey

_SURVEYED_GAMES = 8
_WORK_AN_ITERATION = 10_000_000  # cells times simulations: a second or two of self-play
_LEAST_CELLS = 32  # on a smaller board, the rules and the search cost more than the network
_GAMES = 4, 512  # in an iteration: the fewest and the most
_LONGEST_OPENING = 24
_REPLAY_SIZE, _REPLAY_NUMBERS = 300_000, 10**8

FITTED = (
    ("network", "blocks"),
    ("network", "channels"),
    ("search", "sims"),
    ("search", "value_scale"),
    ("selfplay", "games"),
    ("selfplay", "opening"),
    ("selfplay", "proofs"),
    ("training", "reuse"),
    ("training", "replay_size"),
)


def fitted_settings(game: Game) -> dict[tuple[str, str], float]:
    """They follow from the rules alone, and not from any timing."""
    shape, found = game.spec.observation_shape, survey(game, _SURVEYED_GAMES)
    numbers, length = math.prod(shape), max(1.0, found.mean_length)
    if len(shape) == 1:
        blocks, channels = 2, 64 if numbers <= 32 else 128
    else:
        blocks, channels = min(5, max(3, max(shape[:2]) // 3)), 32
    cells = max(_LEAST_CELLS, math.prod(shape[:-1])) + found.mean_outcomes  # which cost alike
    # Where positions are cheap, many short searches teach the most. Slow rules make each one worth
    # more training, and chance takes simulations to average out.
    sims = 8 if game.is_compiled and not found.mean_outcomes else 24
    proofs, reuse = (0, 2.5) if game.is_compiled else (8, 4.0)
    games = 2 ** int(math.log2(max(1, _WORK_AN_ITERATION / (cells * length * sims))))
    values = (
        blocks,
        channels,
        sims,
        0.1 if found.mean_outcomes else 1.0,  # a few rolls give a rough value
        min(max(games, _GAMES[0]), _GAMES[1]),
        min(_LONGEST_OPENING, int(length)),
        proofs,
        reuse,
        min(_REPLAY_SIZE, int(_REPLAY_NUMBERS / (numbers + 2 * found.mean_branching))),
    )
    return dict(zip(FITTED, values, strict=True))
