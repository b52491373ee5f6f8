"""What a game is like, from seeded random games."""

import time
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from azero.core.seeds import derive_all
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.spec import Floats

THOROUGH = 64  # games, where the usual few are not enough to go by


class Survey(NamedTuple):
    games: int
    shortest: int  # in moves
    mean_length: float
    longest: int
    mean_plies: float  # which count each part of a move
    mean_branching: float
    most_branching: int
    mean_outcomes: float  # of the roll that follows a move, with 0 where there is none
    mean_results: list[float]  # by seat
    moves_per_second: float  # with an observation of each position, on one core
    results: Floats  # [game, seat], from -1 to 1, of those that the rules have ended
    lowest: Floats  # [plane]: the range of the observations
    highest: Floats


@lru_cache(8)
def survey(game: Game, games: int = 8, seed: int = 0) -> Survey:
    luck, choice = (derive_all(child, np.arange(games)) for child in derive_all(seed, [0, 1]))
    positions = PositionBatch.initial(game, games).settled(luck)
    rows = np.arange(games)
    ended = []
    branching = list[int]()
    outcomes = 0
    started = time.perf_counter()
    lowest = np.full(game.spec.observation_shape[-1], np.inf, np.float32)
    highest = -lowest
    while len(rows):
        live = positions.live
        ended.append(positions[~live])
        branching += np.count_nonzero(positions.status.legal, axis=1)[live].tolist()
        if not live.all():
            positions = positions[live]
            rows = rows[live]
        planes = positions.observe().reshape(-1, len(lowest))
        lowest = np.minimum(lowest, planes.min(axis=0, initial=np.inf))
        highest = np.maximum(highest, planes.max(axis=0, initial=-np.inf))
        positions = positions.after_random(derive_all(choice[rows], positions.plies))
        if positions.rolling.any():
            outcomes += int(np.count_nonzero(positions[positions.rolling].chances()))
            positions = positions.settled(luck[rows])
    seconds = time.perf_counter() - started
    final = PositionBatch.join(ended)
    return Survey(
        games=games,
        shortest=int(final.moves_made.min()),
        mean_length=float(final.moves_made.mean()),
        longest=int(final.moves_made.max()),
        mean_plies=float(final.plies.mean()),
        mean_branching=sum(branching) / max(1, len(branching)),
        most_branching=max(branching, default=0),
        mean_outcomes=outcomes / max(1, len(branching)),
        mean_results=game.spec.in_units(final.status.returns.mean(axis=0)).tolist(),
        moves_per_second=int(final.moves_made.sum()) / seconds,
        results=final[~final.cut_off()].status.returns,
        lowest=lowest,
        highest=highest,
    )
