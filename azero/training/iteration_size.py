"""The defaults that follow a timing, where the rules or the network are slow for the budget."""

import time
from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from azero.agent.agent import Agent
from azero.arena.ladder import seconds_a_rollout
from azero.game.base import Game
from azero.game.positions import random_openings
from azero.game.survey import survey
from azero.players.search import model_player
from azero.search.search import Search
from azero.training.config import Config

# Shares of the budget for the self-play of one iteration.
_MOST_SHARE, _USUAL_SHARE = 1 / 30, 1 / 100
_ANCHOR_SHARE = 0.01  # of the budget, for the anchor's moves in one opening
_EFFICIENT_GAMES = 48  # for each worker; with fewer, its batches are too small
_EFFICIENT_SECONDS = 0.8  # in less, saving the iteration takes a large share
_FEWEST_GAMES = 2
_SEARCHED = 0.7  # of the moves of a game, about; an opening or a restart gives the rest
_LONG_ENOUGH = 0.2  # seconds, for a timing to go by


def fitted_to_the_clock(
    agent: Agent, config: Config, workers: int, given: Collection[str]
) -> Config:
    """`given` has the settings that must stay as they are."""
    if "selfplay.games" not in given:
        selfplay = replace(config.selfplay, games=games_that_fit(agent, config, workers))
        config = replace(config, selfplay=selfplay)
    if "rating.anchor" not in given and _is_anchor_too_slow(agent.game, config):
        config = replace(config, rating=replace(config.rating, anchor="random"))
    return config


def _is_anchor_too_slow(game: Game, config: Config) -> bool:
    """Whether the rollouts of one opening would take the time of a whole round of rating."""
    if config.iterations or not (config.minutes and config.rating.share):
        return False
    sims = int(config.rating.anchor.partition("@")[2] or game.execution.anchor_sims)
    seconds = survey(game).mean_plies * sims * seconds_a_rollout(game)
    return seconds > _ANCHOR_SHARE * 60 * config.minutes


def games_that_fit(agent: Agent, config: Config, workers: int) -> int:
    """Time the search of one move in ever more games at once, until the answer is clear."""
    games, length = config.selfplay.games, max(1, survey(agent.game).mean_plies)
    if config.iterations or not config.minutes:  # the weights must not depend on the clock
        return games
    predict = agent.freeze(config.selfplay.quantize)
    player, count = model_player(agent, config.search.sims, frozen=predict), _FEWEST_GAMES
    player.settings = config.search  # a player with that many simulations might use PUCT
    player.warm_up()
    search = player.new_search()
    while True:
        # One stall, as for fresh memory or a busy machine, must not shrink every iteration.
        seconds = min(_time_a_move(search, agent.game, length, count, trial) for trial in (1, 2))
        a_second, budget = workers * count / (seconds * _SEARCHED * length), 60 * config.minutes
        usual = a_second * max(_USUAL_SHARE * budget, _EFFICIENT_SECONDS)
        fitting = min(a_second * _MOST_SHARE * budget, max(usual, _EFFICIENT_GAMES * workers))
        if max(fitting, count) >= games or seconds > _LONG_ENOUGH:
            return min(games, max(_FEWEST_GAMES, workers, int(fitting)))
        count *= 4


def _time_a_move(search: Search, game: Game, length: float, count: int, trial: int) -> float:
    """The positions are from all stages of the game, and are new to the cache."""
    seeds, plies = trial * count + np.arange(count), (np.arange(count) + 0.5) * length / count
    positions = random_openings(game, plies.astype(int), seeds)
    started = time.perf_counter()
    if positions.live.any():
        search(positions[positions.live], seeds[positions.live])
    return time.perf_counter() - started
