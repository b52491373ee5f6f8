"""A quick look at a model's strength, against stronger and stronger baselines."""

import time
from collections.abc import Iterator

from azero.agent.agent import Agent
from azero.agent.players import Player, RandomPlayer, agent_player, rollout_player
from azero.arena.match import Match, play_match
from azero.errors import Stopped
from azero.limits import DEFAULT_SIMS

GAMES = 20


def climb_ladder(agent: Agent, seconds: float, workers: int) -> Iterator[Match]:
    """The matches that finish in time. Part of a match would favour short games."""
    deadline, game = time.monotonic() + seconds, agent.game
    model = agent_player(agent, DEFAULT_SIMS)
    baselines: list[Player] = [
        RandomPlayer(game),
        rollout_player(game, 100),
        rollout_player(game, 1000),
    ]
    for baseline in baselines:
        try:
            yield play_match(
                game,
                [model, baseline],
                GAMES,
                workers=workers,
                should_stop=lambda: time.monotonic() > deadline,
            )
        except Stopped:
            return
