"""Tells the author of rules that run in Python what keeps them from being compiled."""

import math
import time

import numpy as np

from azero.core.seeds import derive_all
from azero.game.base import Game
from azero.game.batch import PositionBatch

_GAMES = 32
_SECONDS = 0.1
# What a simulation costs without the rules, on an ordinary core with the smallest network.
_SECONDS_A_SIMULATION = 5e-6
_SECONDS_A_CELL = 0.2e-6
_COMPILED_SHARE = 1 / 30  # of the rules' time in Python


def why_not_compiled(game: Game) -> str | None:
    if game.is_compiled or not (obstacle := game.plain.obstacle):
        return None
    place = f" at {obstacle.file}, line {obstacle.line}" if obstacle.file else ""
    gain = _gain(game)
    faster = f"about {gain:.0f} times as fast" if gain >= 1.5 else "only a little faster"
    return "\n".join(
        [
            f"The rules run in Python, since they cannot be compiled{place}:",
            *([f"    {obstacle.text}"] if obstacle.text else []),
            f"{obstacle.reason}. {obstacle.advice}. Self-play would then be {faster}.",
        ]
    )


def _gain(game: Game) -> float:
    seeds = np.arange(_GAMES)
    positions = PositionBatch.initial(game, _GAMES).settled(seeds)
    before = game.seconds.total()
    deadline = time.perf_counter() + _SECONDS
    count = 0
    while positions.live.any() and time.perf_counter() < deadline:
        seeds = derive_all(seeds[positions.live], 0)
        positions = positions[positions.live]
        positions.observe()
        positions = positions.after_random(seeds).settled(seeds)
        count += len(positions)
    in_python = (game.seconds.total() - before) / max(1, count)
    rest = _SECONDS_A_SIMULATION + _SECONDS_A_CELL * math.prod(game.spec.observation_shape[:-1])
    return float((rest + in_python) / (rest + _COMPILED_SHARE * in_python))
