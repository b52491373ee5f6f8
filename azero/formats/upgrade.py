"""Turns what earlier releases stored into today's form, as it is loaded.

No other module knows of those releases. Only what a file means is kept here, and no old behaviour:
a setting that a file lacks gets today's default, unless its weights depend on the old one.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.authoring.adapters import openspiel
from azero.core import files
from azero.core.settings import dotted, nested
from azero.game.base import Game
from azero.game.hidden import is_hidden
from azero.game.spec import Floats

_BEFORE_THEY_EXISTED = {  # the values that stored weights depend on
    "network.policy_channels": 0,
    "network.normalize_inputs": False,
    "training.outlook": False,
    "search.result_centre": 0.0,
    "search.result_factor": 1.0,
}
_IN_CHECKPOINTS = "training.optimizer", "training.foresight", "training.symmetries"
_OLD_OPENSPIEL = "openspiel-0.1:"


def settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Upgrade the dotted settings of a run or a model."""
    return config({**_BEFORE_THEY_EXISTED, **stored})


def config(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Upgrade the dotted settings of a config that a user wrote."""
    values = dict(stored)
    game = values.get("game")
    if isinstance(game, str) and game.startswith(_OLD_OPENSPIEL):  # its shape tells it apart
        values["game"] = openspiel.PREFIX + game.removeprefix(_OLD_OPENSPIEL)
    return values


def has_earlier_defaults(stored: Mapping[str, Any]) -> bool:
    """Those releases stored a run's resources even where the user gave none."""
    return {"workers", "device", "selfplay.parallel"} <= stored.keys()


def has_cheated(stored: Mapping[str, Any], game: Game) -> bool:
    """Those releases trained a game with hidden information by search too."""
    return "training.method" not in stored and stored.get("selfplay.games") != 0 and is_hidden(game)


def without_search(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Keep the settings of such a run that its checkpoints depend on, and its budget."""
    return {
        key: value
        for key, value in stored.items()
        if key in _IN_CHECKPOINTS or not key.startswith(("selfplay.", "training.", "rating.anchor"))
    }


def header(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Upgrade the header of a model, a checkpoint or a replay file."""
    upgraded = {**stored, "game": files.without_folders(stored["game"])}
    if "config" in stored:
        values = settings(dotted(stored["config"]))
        has_chance = values["search.value_scale"] <= 0.1  # which was the default for such a game
        values.setdefault("search.temperature", 1.0)
        values.setdefault("search.solver", True)
        values.setdefault("search.dirichlet_alpha", 0.0)
        values.setdefault("search.puct_from", 0 if has_chance else 400)
        upgraded["config"] = nested(values)
    if stored["kind"] == "checkpoint":
        upgraded.setdefault("grown_at", 0)
        upgraded.setdefault("starts", [])
    return upgraded


def replay(stored: files.Arrays) -> files.Arrays:
    """Upgrade the arrays of a replay file. Changes that were all zero were no target."""
    if "has_targets" in stored:
        return stored
    changes = stored["changes"]
    targets = {f"target:{name}": stored[name] for name in ("changes", "outlook") if name in stored}
    has_targets = np.asarray(changes.any(axis=tuple(range(1, changes.ndim))))
    return stored | targets | {"has_targets": has_targets}


def metrics(line: Mapping[str, Any]) -> dict[str, Any]:
    """An anchor was named with its full path."""
    upgraded = dict(line)
    if "matches" in line:
        upgraded["matches"] = [
            match | {"opponent": files.without_folders(match["opponent"])}
            if isinstance(match["opponent"], str)
            else match
            for match in line["matches"]
        ]
    return upgraded


def full_path(path: Path, run: Path) -> Path:
    """A config had full paths, which in a copy of a project lead to the original's files."""
    projects = [folder.parent for folder in run.resolve().parents if folder.name == "runs"]
    project = projects[0] if projects else run.resolve().parent
    if path.is_relative_to(project):
        return path
    for original in reversed(path.parents):
        copy = project / path.relative_to(original)
        is_a_copy = projects or files.exists(original / run.resolve().name)
        if files.exists(copy) and (is_a_copy or not files.exists(path)):
            return copy
    return path


def game_for(game: Game, shape: tuple[int, ...]) -> Game:
    """Return the game with the observations that a stored network or file of that shape has."""
    is_openspiels = isinstance(game, openspiel.OpenSpielGame) and not openspiel.users_own(game)
    if shape == game.spec.observation_shape or not is_openspiels:
        return game
    assert isinstance(game, openspiel.OpenSpielGame)
    rules = _EarlierOpenSpiel()
    rules.adopt(game.rules.original, game.spec.name)
    earlier = openspiel.OpenSpielGame(rules)
    earlier.source = game.source
    earlier.recipe = partial(game_for, shape=shape), (game,)
    return earlier if shape == earlier.spec.observation_shape else game


def boards(game: Game, stored: NDArray[Any]) -> NDArray[Any]:
    """Upgrade the observations in a file of examples. Planes that they lack are zero."""
    earlier = game_for(game, stored.shape[1:])
    if earlier is game:
        return stored
    assert isinstance(game, openspiel.OpenSpielGame)
    assert isinstance(earlier, openspiel.OpenSpielGame)
    # A numbered tensor shows where each number of OpenSpiel's own is on either board.
    tensor = np.arange(game.rules.original.observation_tensor_size(), dtype=np.float32)
    old_places = earlier.rules.as_board(tensor).astype(int)
    new_places = game.rules.as_board(tensor).astype(int)
    old_planes = old_places.shape[-1]
    new_planes = new_places.shape[-1]
    tensors = np.empty((len(stored), len(tensor)), stored.dtype)
    tensors[:, old_places] = stored[..., :old_planes]
    seats = stored.reshape(len(stored), -1, stored.shape[-1])[:, 0, old_planes:]
    upgraded = np.zeros((len(stored), *game.spec.observation_shape), stored.dtype)
    upgraded[..., :new_planes] = tensors[:, new_places]
    by_cell = upgraded.reshape(len(stored), -1, upgraded.shape[-1])
    by_cell[..., new_planes : new_planes + seats.shape[1]] = seats[:, None]
    return upgraded


class _EarlierOpenSpiel(openspiel.OpenSpielRules):
    """It showed no rewards, read a small `gomoku` as a table, and swapped the sides of `hex`."""

    def has_rewards(self) -> bool:
        return False

    def as_board(self, tensor: Floats) -> Floats:
        shape = self.original.observation_tensor_shape()
        name = self.original.get_type().short_name
        if name == "gomoku" and len(shape) == 2:
            return tensor.reshape(*shape, 1)
        if name == "hex":
            return tensor.reshape(shape).transpose(1, 2, 0)
        return super().as_board(tensor)
