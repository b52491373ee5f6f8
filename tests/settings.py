"""Small tables of settings, for tests of one part. A run gets its own from `resolve`."""

from azero.agent.networks import NetworkSettings
from azero.authoring.loading.registry import load_game
from azero.core.settings import convert, nested
from azero.mcts.settings import SearchSettings
from azero.training.selfplay.games import SelfPlay
from azero.training.settings.config import Resources, SelfPlaySettings, TrainingSettings
from azero.training.settings.defaults import FIXED
from azero.training.state import new_agent

_FIXED = nested(FIXED)


def search_settings(**changes):
    rest = {"sims": 8, "result_centre": 0, "result_factor": 1, "value_scale": 1, "puct_from": 0}
    return convert(_FIXED["search"] | rest | changes, SearchSettings)


def network_settings(**changes):
    rest = {"blocks": 3, "channels": 32, "policy_channels": 16, "normalize_inputs": False}
    return convert(_FIXED["network"] | rest | changes, NetworkSettings)


def training_settings(**changes):
    rest = {"learning_rate": 0.015, "batch_size": 128, "reuse": 2.5, "reuse_range": 1}
    rest |= {"method": "search", "optimizer": "adam", "equivariant": False}
    return convert(
        _FIXED["training"] | rest | {"replay_size": 1000, "foresight": 8.0} | changes,
        TrainingSettings,
    )


def selfplay_of(game, predict, search, seed, parallel=256, **changes):
    settings = {"games": 256, "opening": 6, "candidates": 0, "restarts": 0.5, "proofs": 0}
    settings |= {"skip_decided": 0.0}
    settings |= {"result_weight": 0.9, "quantize": True, "overlap": 0, "cache_mb": 32, "rounds": 1}
    resources = Resources(workers=1, cores=1, device="cpu", tensorboard=False, parallel=parallel)
    own = convert(settings | changes, SelfPlaySettings)
    return SelfPlay(game, predict, search, own, resources, seed, symmetries=True)


def untrained_agent(config):
    return new_agent(config, load_game(config.game))
