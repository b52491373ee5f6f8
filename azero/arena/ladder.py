"""A quick look at a model's strength, against stronger and stronger baselines."""

import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from azero.agent.agent import Agent
from azero.arena.match import Match, play_match
from azero.core.limits import DEFAULT_SIMS
from azero.core.stopwatch import Stopwatch
from azero.errors import Stopped
from azero.game.base import Game
from azero.game.hidden import is_hidden
from azero.game.survey import survey
from azero.players.random import RandomPlayer
from azero.players.search import model_player, rollout_player

GAMES = 20

_GAMES_WITH_SECRETS = 400
_ROLLOUTS = 1000, 100, 10  # of the baselines, strongest first
_GAMES_TO_SUGGEST = 200, 100, 40
_FEWEST_SUGGESTED = 4
_SECONDS_TO_SUGGEST = 180
_PLAYOUTS_TIMED = 4, 1024  # the fewest and the most
_LONG_ENOUGH = 0.05  # seconds, for a timing to go by


def climb_ladder(agent: Agent, seconds: float, workers: int) -> Iterator[Match]:
    """Yield the matches that finish in time. Part of a match would favour short games."""
    deadline = time.perf_counter() + seconds
    game = agent.game
    model = model_player(agent, DEFAULT_SIMS)

    def is_late() -> bool:
        return time.perf_counter() > deadline

    with suppress(Stopped):
        if is_hidden(game):  # no other baseline is honest, and luck takes many games to even out
            players = model, RandomPlayer(game)
            yield play_match(game, players, _GAMES_WITH_SECRETS, should_stop=is_late)
            return
        for baseline in RandomPlayer(game), rollout_player(game, 100), rollout_player(game, 1000):
            yield play_match(game, [model, baseline], GAMES, workers=workers, should_stop=is_late)


def seconds_a_rollout(game: Game) -> float:
    """On average, it starts halfway through the game. Quick ones are timed in a larger batch."""
    count = _PLAYOUTS_TIMED[0]
    while True:
        seeds = np.arange(count)
        with (stopwatch := Stopwatch()).running():
            game.playouts(game.initial(count), np.zeros_like(seeds), seeds)
        if stopwatch.seconds > _LONG_ENOUGH or count >= _PLAYOUTS_TIMED[1]:
            return stopwatch.seconds / count / 2
        count *= 4


def affordable_match(game: Game, sims_per_second: float | None, workers: int) -> tuple[str, int]:
    """Return the strongest baseline that a model can be matched with in minutes, and the games.

    `sims_per_second` is that of all the workers together, if self-play has measured it.
    """
    if is_hidden(game):
        return "random", 10 * _GAMES_WITH_SECRETS
    found = survey(game)
    rollout = seconds_a_rollout(game)
    node = 1 / sims_per_second if sims_per_second else 1 / found.moves_per_second
    moves = max(1, found.mean_plies) / 2  # of each player

    def seconds_a_game(rollouts: int) -> float:
        return moves * (DEFAULT_SIMS * node + rollouts * (node + rollout / workers))

    for rollouts in _ROLLOUTS:
        for games in _GAMES_TO_SUGGEST:
            if games * seconds_a_game(rollouts) <= _SECONDS_TO_SUGGEST:
                return f"mcts@{rollouts}", games
    games = int(_SECONDS_TO_SUGGEST / seconds_a_game(0))
    return "random", min(max(games, _FEWEST_SUGGESTED), _GAMES_TO_SUGGEST[-1])
