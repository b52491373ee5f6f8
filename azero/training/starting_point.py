"""What a new run takes over from the model that `--from` names."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from azero import nn
from azero.agent.agent import read_model, reading_of
from azero.agent.identity import difference
from azero.agent.networks import BUILT_IN, SAVED, NetworkSettings
from azero.agent.own_network import adopt
from azero.agent.refit import refit
from azero.core import files
from azero.core.settings import convert, dotted
from azero.errors import InputError
from azero.game.loading.registry import load_game
from azero.nn.model import FILE_KIND
from azero.search.settings import SearchSettings
from azero.training.config import Config, make_config

_SIZES = "network.blocks", "network.channels"


def starting_point(
    path: Path, config: Config, values: Mapping[str, Any], changes: Mapping[str, Any]
) -> tuple[nn.Model, Config]:
    """Return the model's network, and the config with the settings that its weights depend on."""
    game = load_game(config.game)
    if _is_bare_network(path):
        if (dotted(values) | dotted(changes)).get("network.kind") in BUILT_IN:
            raise InputError(f"{path} is a network of your own, so leave 'network.kind' out.")
        network = adopt(nn.load_model(path), game.spec, path)
        return network, make_config(values, {**changes, "network.kind": SAVED})
    file, network, header = read_model(path)
    settings = convert(header["config"]["network"], NetworkSettings)
    if network.input.shape[1:-1] != game.spec.observation_shape[:-1]:
        game = reading_of(game, network)
    other = difference(header, game)
    origin = f"{file} is for {other or 'other observations or moves'}"
    network, is_whole, notes = refit(network, header, game, origin)
    if notes or not is_whole:
        untrained = [] if is_whole else ["A part of its policy head starts untrained."]
        logging.getLogger("azero").warning(" ".join([f"{origin}.", *notes, *untrained]))
    # Other rules may have results of another size.
    scale = (config.search if other else convert(header["config"]["search"], SearchSettings)).scale
    if settings.is_own:  # the model holds the network, so no file that it names is ever run
        kind = config.network.kind if config.network.is_own else SAVED
        settings = msgspec.structs.replace(settings, kind=kind)
    fixed = dotted(msgspec.to_builtins(settings), "network.")
    fixed |= dotted(scale._asdict(), "search.result_")
    asked, can_grow = dotted(values) | dotted(changes), settings.kind == "resnet"
    if "network.kind" in asked:
        asked["network.kind"] = config.network.kind  # with its full path
    for key, value in fixed.items():
        may_rise, wish = can_grow and key in _SIZES, asked.get(key, value)
        if wish < value if may_rise else wish != value:
            least = "at least " * may_rise
            raise InputError(f"'{key}' must be {least}{value!r}, as in the model to start from.")
        fixed[key] = wish
    if can_grow and "growth" not in asked:  # a size that is not the user's own may still grow
        fixed["growth"] = msgspec.to_builtins(config.growth)
    return network, make_config(values, {**changes, **fixed, "game": game.source})


def _is_bare_network(path: Path) -> bool:
    """Whether `azero.nn` has saved it, with no game and no config."""
    kinds = FILE_KIND, "checkpoint"
    return path.is_file() and files.load(path, "model", kinds)[1]["kind"] == FILE_KIND
