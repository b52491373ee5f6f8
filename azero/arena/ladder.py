"""A quick look at a model's strength, against stronger and stronger baselines."""

import time
from collections.abc import Iterator
from contextlib import suppress

from azero.agent.agent import Agent
from azero.arena.match import Match, play_match
from azero.core.limits import DEFAULT_SIMS
from azero.errors import Stopped
from azero.players.random import RandomPlayer
from azero.players.search import model_player, rollout_player

GAMES = 20


def climb_ladder(agent: Agent, seconds: float, workers: int) -> Iterator[Match]:
    """Yield the matches that finish in time. Part of a match would favour short games."""
    deadline, game = time.perf_counter() + seconds, agent.game
    model = model_player(agent, DEFAULT_SIMS)

    def is_late() -> bool:
        return time.perf_counter() > deadline

    with suppress(Stopped):
        for baseline in RandomPlayer(game), rollout_player(game, 100), rollout_player(game, 1000):
            yield play_match(game, [model, baseline], GAMES, workers=workers, should_stop=is_late)
