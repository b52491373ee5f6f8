"""A network together with its game and its way of searching: what a model file holds."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from azero import files, nn
from azero.errors import InputError
from azero.game.base import Floats, Game
from azero.game.registry import anchored, load_game, runs_no_user_code
from azero.nn import storage
from azero.nn.arrays import CPU, Device
from azero.pickling import Served, Shared
from azero.search.cache import Cache
from azero.search.evaluators import Evaluator, Predictor, predictions
from azero.search.merging import Merger
from azero.search.settings import SearchSettings
from azero.settings import convert

# In a run folder:
MODEL_NAME, CONFIG_NAME, CHECKPOINTS_NAME = "model.safetensors", "config.toml", "checkpoints"

_NUMBERS_IN_A_LAYER = 1 << 24  # on a device at once; a convolution's patches are nine times that


def numbered(kind: str, iteration: int) -> str:
    """The name of a file among the checkpoints."""
    return f"{kind}-{iteration:09}.safetensors"


def all_numbered(folder: Path, kind: str) -> list[Path]:
    """The oldest first."""
    return sorted(folder.glob(numbered(kind, 0).replace("0", "[0-9]")))


@dataclass(frozen=True)
class Agent:
    game: Game
    network: nn.Model
    config: dict[str, Any]  # of the run that made it

    @property
    def search(self) -> SearchSettings:
        return convert(self.config["search"], SearchSettings, "search.")

    def freeze(self) -> Predictor:
        """With the weights as they are now. Threads and processes may share it."""
        return (_Frozen if self.network.program.device == CPU else _FrozenOnDevice)(self.network)

    def copy(self) -> "Agent":
        weights = storage.weight_arrays(self.network)
        network = storage.rebuild(storage.describe(self.network), weights)
        return replace(self, network=network.to(self.network.program.device))

    def save(self, path: Path) -> None:
        weights = storage.on_host(storage.weight_arrays(self.network))
        files.save(path, "model", weights, self.header())

    def header(self) -> dict[str, Any]:
        network = storage.describe(self.network)
        return game_header(self.game) | {"config": self.config, "network": network}


class _Frozen(Shared):
    def __init__(self, network: nn.Model) -> None:
        self._predict: Predictor = network.freeze(["logits", "value"])
        weights = {name: weight.numpy() for name, weight in network.named_weights.items()}
        self._parts = storage.describe(network), weights

    def __call__(self, boards: Floats) -> tuple[Floats, Floats]:
        return self._predict(boards)

    def __reduce__(self) -> tuple[Any, ...]:
        return _frozen_from, self._parts


class _FrozenOnDevice(_Frozen, Served):
    """A cluster gets a copy for its CPUs."""

    def __init__(self, network: nn.Model) -> None:
        super().__init__(network)
        widest = max(math.prod(shape[1:]) for shape in network.program.shapes.values())
        self._predict = Merger(self._predict, max(1, _NUMBERS_IN_A_LAYER // widest))


def _frozen_from(layers: list[dict[str, Any]], weights: files.Arrays) -> _Frozen:
    return _Frozen(storage.rebuild(layers, weights))


def load_agent(path: Path, game: Game | None = None, device: str | Device = "cpu") -> Agent:
    """From a run folder, a model file or a checkpoint."""
    if path.is_dir():
        if not (path / MODEL_NAME).exists():
            raise InputError(f"{path} is not a run folder: it has no {MODEL_NAME}.")
        path /= MODEL_NAME
    arrays, header = files.load(path, "model", also="checkpoint")
    try:
        name, version, config = header["game"], header["rules_version"], header["config"]
        network, source = storage.rebuild(header["network"], arrays), str(config["game"])
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path} is damaged: its header does not describe a model.") from None
    game = game or load_game(source if runs_no_user_code(source) else _game_beside(path, name))
    check_same_game(path, name, version, game)
    spec = game.spec
    sizes = [tensor.shape[1:] for tensor in (*network.inputs, *network.outputs)]
    if sizes != [spec.observation_shape, (spec.actions,), (spec.value_count,)]:
        raise InputError(
            f"{path} takes observations of shape {sizes[0]}, and gives {sizes[1][0]} moves and "
            f"{sizes[2][0]} values. {name} now has {spec.observation_shape}, {spec.actions} and "
            f"{spec.value_count}, so its rules have changed since."
        )
    return Agent(game, network.to(device), config)


def _game_beside(model: Path, name: str) -> str:
    """A model never says what code to run. Only a config does, or the user."""
    folder = model.parent.parent if model.parent.name == CHECKPOINTS_NAME else model.parent
    config = folder / CONFIG_NAME
    if config.is_file() and isinstance(source := files.read_toml(config).get("game"), str):
        return anchored(source, folder)
    raise InputError(
        f"{model} is for the game {name}, which is not installed. "
        "Say where its rules are, as in --game FILE.py:Class."
    )


def game_header(game: Game) -> dict[str, Any]:
    """How every file names its game."""
    return {"game": game.spec.name, "rules_version": game.spec.rules_version}


def check_same_game(source: object, name: str, rules_version: int, game: Game) -> None:
    spec = game.spec
    if name != spec.name:
        raise InputError(f"{source} is for the game {name}, not {spec.name}.")
    if rules_version != spec.rules_version:
        raise InputError(
            f"{source} is for version {rules_version} of the rules of {name}, "
            f"not {spec.rules_version}."
        )


def network_evaluator(game: Game, predict: Predictor, cache_megabytes: float) -> Evaluator:
    """For one thread."""
    return predictions(game, Cache(game, predict, cache_megabytes) if cache_megabytes else predict)
