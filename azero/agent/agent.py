"""A network together with its game and its way of searching: what a model file holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from azero import files, nn
from azero.errors import InputError
from azero.game.base import Game
from azero.game.registry import load_game
from azero.nn import storage
from azero.search.cache import Cache
from azero.search.evaluators import Evaluator, Predictor, predictions
from azero.search.settings import SearchSettings
from azero.settings import convert

MODEL_NAME = "model.safetensors"  # in a run folder


@dataclass(frozen=True)
class Agent:
    game: Game
    network: nn.Model
    config: dict[str, Any]  # of the run that made it

    @property
    def search(self) -> SearchSettings:
        return convert(self.config["search"], SearchSettings, "search.")

    def freeze(self) -> Predictor:
        """With the weights as they are now. Threads may share it."""
        return self.network.freeze(["logits", "value"])

    def save(self, path: Path) -> None:
        spec = self.game.spec
        header = {
            "game": spec.name,
            "rules_version": spec.rules_version,
            "config": self.config,
            "network": storage.describe(self.network),
        }
        files.save(path, "model", storage.weight_arrays(self.network), header)


def load_agent(path: Path) -> Agent:
    """From a run folder or a model file."""
    if path.is_dir():
        if not (path / MODEL_NAME).exists():
            raise InputError(f"{path} is not a run folder: it has no {MODEL_NAME}.")
        path /= MODEL_NAME
    arrays, header = files.load(path, "model")
    try:
        name, version, config = header["game"], header["rules_version"], header["config"]
        network = storage.rebuild(header["network"], arrays)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"{path} is damaged: its header does not describe a model.") from None
    game = load_game(name)
    check_same_game(path, name, version, game)
    return Agent(game, network, config)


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
