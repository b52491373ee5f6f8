"""Measures how fast this machine plays a game, for the defaults of a run against the clock."""

import time

import numpy as np

from azero.agent.agent import Agent
from azero.arena.ladder import seconds_a_rollout
from azero.game.base import Game
from azero.game.openings import random_openings
from azero.game.survey import survey
from azero.mcts.search import Search
from azero.players.search import model_player
from azero.training.settings.config import Config
from azero.training.settings.defaults import games_in_time
from azero.training.settings.facts import Speed

_FEWEST_GAMES = 2
_SEARCHED = 0.7  # of the moves of a game, about; an opening or a restart gives the rest
_LONG_ENOUGH = 0.2  # seconds, for a timing to go by


def measure_speed(agent: Agent, config: Config, workers: int) -> Speed:
    """Time the search of one move in ever more games at once, until the answer is clear."""
    assert config.minutes
    predict = agent.freeze(config.selfplay.quantize)
    player = model_player(agent, config.search.sims, frozen=predict)
    player.settings = config.search  # a player with that many simulations might use PUCT
    player.warm_up()
    search = player.new_search()
    rollout = seconds_a_rollout(agent.game)
    length = max(1, survey(agent.game).mean_plies)
    most = config.selfplay.games
    count = _FEWEST_GAMES
    while True:
        # One stall, as for fresh memory or a busy machine, must not shrink every iteration.
        seconds = min(_time_a_move(search, agent.game, length, count, trial) for trial in (1, 2))
        games_a_second = workers * count / (seconds * _SEARCHED * length)
        speed = Speed(workers=workers, games_a_second=games_a_second, seconds_a_rollout=rollout)
        if seconds > _LONG_ENOUGH or max(count, games_in_time(most, speed, config.minutes)) >= most:
            return speed
        count *= 4


def _time_a_move(search: Search, game: Game, length: float, count: int, trial: int) -> float:
    """The positions are from all stages of the game, and are new to the cache."""
    seeds = trial * count + np.arange(count)
    plies = (np.arange(count) + 0.5) * length / count
    positions = random_openings(game, plies.astype(int), seeds)
    started = time.perf_counter()
    if positions.live.any():
        search(positions[positions.live], seeds[positions.live])
    return time.perf_counter() - started
