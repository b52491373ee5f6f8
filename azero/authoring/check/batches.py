"""The parts of a check that play many random games side by side."""

import time

import numpy as np

from azero.core.seeds import derive_all
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.compiled.game import CompiledGame
from azero.game.compiled.replay import first_difference
from azero.game.rules import Rules

_FIRST_GAMES = 4  # they double, for as long as there is time


def play_in_batches(game: Game, seed: int, games: int, seconds: float) -> int:
    """Return how many of that many games have ended in the time. Any fault is raised."""
    deadline = time.perf_counter() + seconds
    ended = 0
    while ended < games and time.perf_counter() < deadline:
        count = games - ended if game.is_compiled else min(games - ended, ended + _FIRST_GAMES)
        seeds = derive_all(derive_all(seed, -1), ended + np.arange(count))
        positions = PositionBatch.initial(game, count).settled(seeds)
        while len(positions) and time.perf_counter() < deadline:
            live = positions.live
            ended += int(np.count_nonzero(~live))
            seeds = derive_all(seeds[live], 0)
            positions = positions[live]
            positions.observe()
            positions = positions.after_random(seeds).settled(seeds)
    return ended


def compare_with_python(game: Game, seed: int, steps: int) -> None:
    """Raise the first difference that compiling makes to an answer of the rules."""
    difference = game.plain.difference if isinstance(game.rules, Rules) else None
    if isinstance(game, CompiledGame) and isinstance(game.rules, Rules):
        # Seed 0 has been played since the rules were compiled.
        difference = first_difference(game, int(derive_all(seed, -2)[0]), steps)
    if difference:
        raise difference
