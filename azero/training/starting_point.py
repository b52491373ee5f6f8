"""What a new run takes over from the model that `--from` names."""

import logging
from dataclasses import replace
from pathlib import Path

from azero import nn
from azero.agent.agent import read_model
from azero.agent.networks import BUILT_IN, SAVED, NetworkSettings
from azero.agent.own_network import adopt
from azero.agent.refit import refit
from azero.core import files
from azero.core.settings import convert, dotted
from azero.errors import InputError
from azero.formats import upgrade
from azero.formats.identity import difference
from azero.nn.model import FILE_KIND
from azero.training.settings.config import Values
from azero.training.settings.request import Request

_SIZES = "network.blocks", "network.channels"
_RESULT_SCALE = "search.result_centre", "search.result_factor"


def starting_point(path: Path, request: Request) -> tuple[nn.Model, Request]:
    """Return the model's network, and the request with the settings that its weights fix."""
    given_kind = request.given.get("network.kind")
    if _is_bare_network(path):
        if given_kind in BUILT_IN:
            raise InputError(f"{path} is a network of your own, so leave 'network.kind' out.")
        network = adopt(nn.load_model(path), request.game.spec, path)
        return network, replace(request, from_model={"network.kind": SAVED})

    file, network, header = read_model(path)
    game = request.game
    if network.input.shape[1:-1] != game.spec.observation_shape[:-1]:
        game = upgrade.game_for(game, network.input.shape[1:])
    other = difference(header, game)
    origin = f"{file} is for {other or 'other observations, moves or `zero_sum`'}"
    network, is_whole, notes = refit(network, header, game, origin)
    if not is_whole:
        notes.append("A part of its policy head starts untrained.")
    if notes:
        logging.getLogger("azero").warning("%s. %s", origin, " ".join(notes))

    stored = dotted(header["config"])
    fixed = {key: value for key, value in stored.items() if key.startswith("network.")}
    if not other:  # other rules may have results of another size
        fixed |= {key: stored[key] for key in _RESULT_SCALE}
    if convert(header["config"]["network"], NetworkSettings).is_own:
        # The model holds the network, so no file that it names is ever run.
        fixed["network.kind"] = SAVED if given_kind in (None, *BUILT_IN) else given_kind
    _require_agreement(fixed, request.given)
    return network, replace(request, game=game, from_model=fixed)


def _require_agreement(fixed: Values, given: Values) -> None:
    for key, value in fixed.items():
        wish = given.get(key, value)
        if key in _SIZES and fixed["network.kind"] == "resnet":
            if wish < value:
                raise InputError(
                    f"'{key}' must be at least {value!r}, as in the model to start from."
                )
        elif wish != value:
            raise InputError(f"'{key}' must be {value!r}, as in the model to start from.")


def _is_bare_network(path: Path) -> bool:
    """Whether `azero.nn` has saved it, with no game and no config."""
    kinds = FILE_KIND, "checkpoint"
    return path.is_file() and files.load(path, "model", kinds)[1]["kind"] == FILE_KIND
