"""The settings that follow the size of the game, unless the config sets them."""

import math

from azero.game.base import Game
from azero.game.survey import survey

_SURVEYED_GAMES = 8
_CELLS_AN_ITERATION = 500_000  # summed over its positions: about three seconds of self-play
_LEAST_CELLS = 32  # on a smaller board, the rules and the search cost more than the network
_GAMES = 4, 256  # in an iteration: the fewest and the most
_REPLAY_SIZE, _REPLAY_NUMBERS = 300_000, 10**8

FITTED = (
    ("network", "blocks"),
    ("network", "channels"),
    ("selfplay", "games"),
    ("selfplay", "opening"),
    ("training", "replay_size"),
)


def fitted_settings(game: Game) -> dict[tuple[str, str], int]:
    """They follow from the rules alone, and not from any timing."""
    shape, found = game.spec.observation_shape, survey(game, _SURVEYED_GAMES)
    numbers, length = math.prod(shape), max(1.0, found.mean_length)
    if len(shape) == 1:
        blocks, channels = 2, 64 if numbers <= 32 else 128
    else:
        blocks, channels = min(5, max(3, max(shape[:2]) // 3)), 32
    cells = max(_LEAST_CELLS, math.prod(shape[:-1])) + found.mean_outcomes  # which cost alike
    games = 2 ** int(math.log2(max(1, _CELLS_AN_ITERATION / (cells * length))))
    values = (
        blocks,
        channels,
        min(max(games, _GAMES[0]), _GAMES[1]),
        min(6, int(length / 3)),
        min(_REPLAY_SIZE, int(_REPLAY_NUMBERS / (numbers + 2 * found.mean_branching))),
    )
    return dict(zip(FITTED, values, strict=True))
