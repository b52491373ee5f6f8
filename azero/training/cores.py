"""Shares a machine's cores between the learner and self-play."""

from typing import NamedTuple

from azero.game.base import Game
from azero.mcts.batching import searchers
from azero.nn.tuned.training import SMALLEST_SHARD
from azero.training.settings.config import Config

_FEW_CORES = 3


class Cores(NamedTuple):
    learner: int  # threads
    selfplay: int  # local workers


def split_cores(config: Config, game: Game, has_cluster: bool) -> Cores:
    """Several threads of the learner wait for each other by spinning, so they share no core."""
    cores = config.resources.cores
    device = config.resources.device
    if config.by_gradient and cores <= _FEW_CORES:  # they take turns, and its steps are short
        return Cores(learner=1, selfplay=cores)
    if has_cluster or not config.selfplay.overlap:
        return Cores(learner=cores, selfplay=searchers(cores, device, not game.is_compiled))
    if device != "cpu":  # compiled rules make examples fast enough to keep a core drawing batches
        playing = max(1, cores - 1) if game.is_compiled else cores
        return Cores(learner=1, selfplay=searchers(playing, device, not game.is_compiled))
    waits_for_games = config.training.reuse_range == 1
    learner = cores // 3 if waits_for_games else cores // 2
    learner = max(1, min(learner, config.training.batch_size // SMALLEST_SHARD))
    shares_a_core = learner == 1 and waits_for_games
    return Cores(learner=learner, selfplay=cores if shares_a_core else max(1, cores - learner))
