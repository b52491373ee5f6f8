"""Where the value of every setting comes from.

1. It is the user's, if they give one: by a flag, or else in the config, or else in what that
   extends. `--examples` gives `selfplay.games = 0`. A sweep gives its seeds, its budget and its
   workers. A resumed run gives all that it has stored.
2. Otherwise, the model that `--from` names fixes `network.*` and `search.result_*`.
3. Otherwise it is the default below. A default may follow the game, the machine, or the value of
   another setting. Only `growth` asks what was given, so as to leave those sizes alone.

The machine's `speed` is measured for `train` with a budget in minutes alone, and not for a sweep.
"""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from azero.agent.networks import BUILT_IN, NetworkSettings, require_within_limits
from azero.core.files import FORMAT_VERSION
from azero.core.settings import dotted
from azero.errors import InputError
from azero.mcts.settings import DEFAULTS as SEARCH_DEFAULTS
from azero.mcts.settings import defaults_by_chance
from azero.training.settings.config import Config, Stage, Values
from azero.training.settings.facts import GameFacts, Machine, Speed

# These are the same for every game and machine.
FIXED: Values = {
    "format_version": FORMAT_VERSION,
    "starts": "",
    "seed": 0,
    "iterations": None,
    "device": "cpu",
    "tensorboard": False,
    "network.kind": "resnet",
    **dotted(SEARCH_DEFAULTS, "search."),
    "selfplay.rounds": 1,
    "selfplay.restarts": 0.5,
    "selfplay.cache_mb": 32.0,
    "selfplay.quantize": True,
    "training.momentum": 0.9,
    "training.schedule": "decay",
    "training.weight_decay": 0.03,
    "training.value_weight": 1.0,
    "training.value_boost": 4.0,
    "training.window": 0.1,
    "training.symmetries": True,
    "training.outlook": True,
    "training.average": 400,
    "training.entropy": 0.015,
    "training.magnet": 0.3,
    "training.holdout": 0.1,
    "training.patience": 3,
    "rating.share": 0.05,
    "rating.sims": 32,
    "rating.positions": "",
    "rating.gate": 0.0,
    "rating.gate_games": 64,
}
MINUTES_AN_ITERATION = 0.1  # what an iteration counts as, where a budget has no minutes


class _Size(NamedTuple):
    examples: int  # from which it is used
    blocks: int
    channels: int
    sims: int
    learning_rate: float


# A larger network learns more slowly and gets further, and it needs better targets to do so.
_SIZES = (
    _Size(examples=0, blocks=3, channels=16, sims=16, learning_rate=0.02),
    _Size(examples=150_000, blocks=3, channels=32, sims=16, learning_rate=0.015),
    _Size(examples=700_000, blocks=5, channels=32, sims=16, learning_rate=0.01),
    _Size(examples=2_000_000, blocks=5, channels=32, sims=24, learning_rate=0.01),
    _Size(examples=10_000_000, blocks=6, channels=48, sims=32, learning_rate=0.005),
    _Size(examples=50_000_000, blocks=8, channels=64, sims=32, learning_rate=0.003),
)
GROWING = {
    "blocks": "network.blocks",
    "channels": "network.channels",
    "sims": "search.sims",
    "learning_rate": "training.learning_rate",
}


def resolve(
    given: Mapping[str, Any],
    game: GameFacts,
    machine: Machine,
    from_model: Mapping[str, Any] = MappingProxyType({}),
) -> Config:
    """Return the settings of a run. `given` has the user's, already checked, by dotted key."""
    values = {**from_model, **given}

    def fill(defaults: Values) -> None:
        for key, default in defaults.items():
            values.setdefault(key, default)

    fill({"training.method": "gradient" if game.is_hidden else "search"})
    if values["training.method"] == "gradient" and values.get("selfplay.games") != 0:
        fill(_for_the_gradient(game, values, machine))
    fill(FIXED)
    fill({"minutes": None if values["iterations"] else 2.0, "workers": machine.cores})
    cores = machine.usable(values["workers"])
    fill(_by_the_game(game, values))
    fill(_by_the_machine(game, values, cores, machine.speed))
    first, *later = _from_the_models_size(_sizes(game, values, cores), from_model)
    fill({key: getattr(first, field) for field, key in GROWING.items()})
    fill({"growth": _stages(later, game, values, pinned=given)})
    return Config.of(values, cores)


def _for_the_gradient(game: GameFacts, values: Values, machine: Machine) -> Values:
    """A round has a few thousand moves, and more where many cores share it."""
    cores = 1 if values.get("iterations") else machine.usable(values.get("workers", machine.cores))
    numbers_a_move = math.prod(game.shape) + game.actions
    moves = min(4096 * int(np.clip(cores // 2, 1, 8)), 10**7 / numbers_a_move)
    return {
        "selfplay.games": max(8, round(moves / game.plies)),
        "selfplay.rounds": 16,
        "selfplay.result_weight": 0.9,
        "selfplay.overlap": 0,
        "training.optimizer": "adam",
        "training.equivariant": False,
        "training.learning_rate": 0.002,
        "training.batch_size": 512,
        "training.weight_decay": 0.0,
        "training.value_weight": 0.25,
        "training.reuse": 1.0,
        "training.reuse_range": 1.0,
        "training.foresight": 0.0,
        "training.outlook": False,
        "training.average": 10**6,
        "rating.anchor": "random",
        "growth": (),
    }


def _by_the_game(game: GameFacts, values: Values) -> Values:
    numbers_an_example = math.prod(game.shape) + 2 * game.branching
    has_many_planes = len(game.shape) == 3 and game.shape[-1] > 32
    is_resnet = values["network.kind"] == "resnet"
    return {
        "training.optimizer": "soap" if is_resnet else "adam",
        "training.equivariant": is_resnet and values["training.symmetries"],
        "network.policy_channels": _policy_channels(game, values),
        "network.normalize_inputs": game.has_odd_inputs and values["network.kind"] in BUILT_IN,
        # These spread the results of random games out, if they lie close together.
        "search.result_centre": game.result_scale.centre,
        "search.result_factor": game.result_scale.factor,
        **dotted(defaults_by_chance(game.outcomes > 0), "search."),
        "selfplay.opening": 0 if values["starts"] else int(np.clip(game.moves, 1, 24)),
        # In a short game, the decided positions are the tactics that have to be learnt.
        "selfplay.skip_decided": 0.75 if game.moves >= 50 else 0.0,
        "selfplay.candidates": int(np.clip(round(game.branching / 3), 4, 8)),
        # A value target looks about a fifth of a game ahead.
        "selfplay.result_weight": round(float(np.clip(1 - 5 / game.plies, 0.9, 0.97)), 3),
        # Its head has an output for each plane, and with many it would hold the learner back.
        "training.foresight": 0.0 if game.is_compiled and has_many_planes else 8.0,
        # Rules in Python and moves in parts make each position costly, so more is got out of it.
        "selfplay.proofs": 0 if game.is_compiled and not game.has_parts else 8,
        "training.reuse": 3.0 if game.is_compiled else 4.0,
        "training.replay_size": min(300_000, int(10**8 / numbers_an_example)),
    }


def _policy_channels(game: GameFacts, values: Values) -> int:
    """With far fewer moves than cells, the policy head pools the board anyway."""
    moves_a_cell = game.actions / math.prod(game.shape[:-1])
    if values["network.kind"] != "resnet" or len(game.shape) == 1 or moves_a_cell < 0.5:
        return 0
    return int(np.clip(16 * round(moves_a_cell / 16), 16, 64))


def _by_the_machine(game: GameFacts, values: Values, cores: int, speed: Speed | None) -> Values:
    """Only a timed run follows the cores and the clock, so that iterations mean the same anywhere.

    Each pair of cores gets the work of a two-core machine.
    """
    on_gpu = values["device"] != "cpu"
    has_selfplay = values.get("selfplay.games") != 0
    is_timed = not values["iterations"]
    shared_cores = cores if is_timed and has_selfplay else 1
    pairs = max(1, shared_cores // 2)

    # A second or two of self-play, counted in cells times simulations.
    work_a_game = _cells(game) * game.plies * _fewest_sims(game)
    games = int(np.clip(2 ** int(math.log2(max(1, 10_000_000 / work_a_game))), 4, 512))
    games *= 8 if on_gpu else min(pairs, 8)
    if speed and is_timed:
        games = games_in_time(games, speed, values["minutes"])

    has_cheap_rollouts = game.is_compiled and _cells(game) * game.plies <= 6000
    rollouts = 100 if has_cheap_rollouts else 10
    anchor = f"mcts@{rollouts}"
    if game.is_hidden:
        anchor = "random"
    elif speed and is_timed:
        seconds_an_opening = game.plies * rollouts * speed.seconds_a_rollout
        anchor = "random" if seconds_an_opening > 60 * values["minutes"] / 100 else anchor

    # Compiled rules on a few cores learn sooner if all of them play, and then all of them train.
    # On many cores, rules in Python want a worker on each, and the learner would be in their way.
    has_core_to_learn = shared_cores > 3 if game.is_compiled else 1 < shared_cores <= 3
    return {
        "selfplay.games": games,
        "selfplay.parallel": 1024 if on_gpu else 512,
        "selfplay.overlap": int(has_core_to_learn),
        "training.reuse_range": 2.0 if shared_cores > 1 and game.is_compiled else 1.0,
        "training.batch_size": 512 if on_gpu else int(np.clip(64 * pairs, 128, 1024)),
        "rating.anchor": anchor,
    }


def games_in_time(most: int, speed: Speed, minutes: float) -> int:
    """An iteration's games should take a hundredth of the budget, and at most a thirtieth.

    In under 0.8 seconds saving costs too much, and under 48 games a worker's batches are too small.
    """
    in_the_budget = speed.games_a_second * 60 * minutes
    efficient = max(0.8 * speed.games_a_second, 48 * speed.workers)
    fitting = min(max(in_the_budget / 100, efficient), in_the_budget / 30)
    return min(most, max(2, speed.workers, int(fitting)))


def _sizes(game: GameFacts, values: Values, cores: int) -> list[_Size]:
    """Return the sizes that the run goes through."""
    sizes = [_on_this_game(size, game) for size in _SIZES]
    if values["network.kind"] not in BUILT_IN:
        # It may have no batch norm, without which a higher rate saturates the value's tanh.
        sizes = [size._replace(learning_rate=0.002) for size in sizes]
    if values["network.kind"] == "resnet" and values["selfplay.games"]:
        is_no_faster = values["device"] != "cpu" or len(game.shape) == 1
        return sizes[1:] if is_no_faster else sizes
    # It cannot grow, so it takes the size that its budget would reach.
    if values["iterations"]:
        core_minutes = values["iterations"] * MINUTES_AN_ITERATION
    else:
        core_minutes = values["minutes"] * cores
    examples = max(sizes[1].examples, core_minutes * 1_800_000 / _cells(game))
    return [max(size for size in sizes if size.examples <= examples)]


def _from_the_models_size(sizes: list[_Size], from_model: Mapping[str, Any]) -> list[_Size]:
    """A model to start from has already passed the sizes that are smaller than it."""
    blocks = from_model.get("network.blocks", 0)
    channels = from_model.get("network.channels", 0)
    reached = sum(size.blocks <= blocks and size.channels <= channels for size in sizes)
    return sizes[max(0, reached - 1) :]


def _on_this_game(size: _Size, game: GameFacts) -> _Size:
    size = size._replace(sims=max(size.sims, _fewest_sims(game)))
    if len(game.shape) == 1:
        channels = size.channels * (2 if game.shape[0] <= 32 else 4)
        return size._replace(blocks=size.blocks - 1, channels=channels)
    blocks_to_see_across = min(5, max(game.shape[:2]) // 3)
    return size._replace(blocks=max(size.blocks, blocks_to_see_across))


def _stages(
    sizes: list[_Size], game: GameFacts, values: Values, pinned: Mapping[str, Any]
) -> tuple[Stage, ...]:
    """A size that the user gives stays as it is. On a huge board, growth ends at the limits."""
    stages = []
    for size in sizes:
        fields = {field: getattr(size, field) for field in GROWING if GROWING[field] not in pinned}
        network = NetworkSettings(
            kind="resnet",
            blocks=max(values["network.blocks"], fields.get("blocks", 0)),
            channels=max(values["network.channels"], fields.get("channels", 0)),
            policy_channels=values["network.policy_channels"],
            normalize_inputs=False,
        )
        try:
            require_within_limits(game.shape, game.actions, network, values["training.batch_size"])
        except InputError:
            break
        if fields:
            stages.append(Stage(examples=size.examples, **fields))
    return tuple(stages)


def _fewest_sims(game: GameFacts) -> int:
    """Cheap positions teach the most in many short searches. Luck takes more to average out."""
    return 16 if game.is_compiled and not game.outcomes else 24


def _cells(game: GameFacts) -> float:
    """What a position costs. On a small board, the rules and the search outweigh the network."""
    return max(32, math.prod(game.shape[:-1])) + game.outcomes / (16 if game.is_compiled else 1)
