"""A network together with its game and its way of searching: what a model file holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from azero import nn
from azero.agent.frozen import FrozenNetwork, FrozenOnDevice
from azero.agent.outputs import has_outlook, with_outlook_in_values, without_further_outputs
from azero.agent.refit import refit
from azero.agent.target import Target
from azero.authoring.loading.registry import (
    GameLike,
    anchored,
    following_a_rename,
    load_game,
    runs_new_code,
    runs_no_user_code,
)
from azero.core import files
from azero.core.settings import convert
from azero.core.system import PROGRAM, quote
from azero.errors import InputError, OtherRulesError
from azero.formats import upgrade
from azero.formats.identity import difference, game_header
from azero.formats.run_config import CONFIG_NAME, RunConfig
from azero.game.base import Game
from azero.game.fingerprint import SampleGame
from azero.game.values import as_word
from azero.mcts.evaluators import Predictor
from azero.mcts.settings import SearchSettings
from azero.nn import storage
from azero.nn.arrays import CPU, Device

# In a run folder:
MODEL_NAME = files.MODEL_NAME
CHECKPOINTS_NAME = "checkpoints"

_SHIPPED = Path(__file__).with_name("models")


def numbered(kind: str, iteration: int) -> str:
    """Return the name of a file among the checkpoints."""
    return f"{kind}-{iteration:09}.safetensors"


def all_numbered(folder: Path, kind: str) -> list[Path]:
    """Return the files of one kind among the checkpoints, oldest first."""
    return sorted(folder.glob(numbered(kind, 0).replace("0", "[0-9]")))


@dataclass(frozen=True)
class Agent:
    game: Game
    network: nn.Model
    config: dict[str, Any]  # of the run that made it
    warnings: list[str] = field(default_factory=list)  # for whoever plays it
    sample_games: list[SampleGame] = field(default_factory=list)  # its copies share them
    targets: Mapping[str, Target] = field(default_factory=dict)  # of a user's further outputs

    @property
    def search(self) -> SearchSettings:
        return convert(self.config["search"], SearchSettings, "search.")

    def freeze(self, quantize: bool = False, outlook: bool = False) -> Predictor:
        """Return a snapshot of the network, which threads and processes may share.

        With `outlook`, that output of the network follows its values.
        """
        kind = FrozenNetwork if self.network.program.device == CPU else FrozenOnDevice
        return kind(with_outlook_in_values(self.network) if outlook else self.network, quantize)

    def copy(self) -> "Agent":
        weights = storage.weight_arrays(self.network)
        network = storage.rebuild(storage.describe(self.network), weights)
        return replace(self, network=network.to(self.network.program.device))

    def save(self, path: Path) -> None:
        files.save(path, "model", self.saved_weights(), self.header())

    def saved_weights(self) -> files.Arrays:
        return storage.on_host(storage.weight_arrays(self._saved_network))

    @cached_property
    def _saved_network(self) -> nn.Model:
        return without_further_outputs(self.network) if has_outlook(self.network) else self.network

    def header(self) -> dict[str, Any]:
        """A model is made to be published, so it names no folder of this machine."""
        header = game_header(self.game)
        header["config"] = files.without_folders_in(self.config)
        header["network"] = storage.describe(self._saved_network)
        extras = {
            "moves": list(map(as_word, self.game.spec.moves)),
            "sample_games": self.sample_games,
        }
        return header | {key: value for key, value in extras.items() if value}


def shipped_model(path: Path) -> Path | None:
    """Return our own model of the game of that name, unless the user has one there."""
    shipped = _SHIPPED / f"{str(path).lower()}.safetensors"
    is_own = files.exists(path) and (path.is_file() or (path / CONFIG_NAME).exists())
    is_own = is_own or files.exists(path / MODEL_NAME)
    return shipped if not is_own and shipped in _SHIPPED.iterdir() else None


def require_model(path: Path) -> None:
    """Explain a built-in game's name, if we have no model of that game."""
    if runs_no_user_code(str(path)) and not (files.exists(path) or shipped_model(path)):
        names = ", ".join(sorted(file.stem for file in _SHIPPED.iterdir()))
        raise InputError(
            f"azero comes with models of {names}, and none of {path}. "
            f"Train one with: {PROGRAM} train {quote(str(path))}"
        )


def load_agent(
    path: Path, game: GameLike | None = None, device: str | Device = "cpu", strict: bool = False
) -> Agent:
    """Load a run folder, a model file or a checkpoint.

    A game that is given may have other rules than the model was trained on, unless `strict` is set.
    """
    named = load_game(game) if game else None
    file, network, header = read_model(path)
    game = upgrade.game_for(named or _own_game(file, header), network.input.shape[1:])
    warnings = []
    other = difference(header, game)
    if other and (strict or not named):
        source = quote(game.source)
        raise OtherRulesError(
            f"{file} is for {other}. To let it play by the new rules, name them with --game "
            f"{source}. To train on from it: {PROGRAM} train {source} --from {quote(str(path))} "
            "--out NEW_RUN"
        )
    sizes = [tensor.shape[1:] for tensor in (*network.inputs, *network.outputs[:2])]
    needed = [game.spec.observation_shape, (game.spec.actions,), (game.spec.value_count,)]
    if other or sizes != needed:
        other = other or f"other observations, moves or `zero_sum` than {game.spec.name} has now"
        network, is_whole, notes = refit(network, header, game, f"{file} is for {other}")
        if not is_whole:
            raise OtherRulesError(
                f"{file} is for {other}, and its policy does not fit. Train on from it with --from."
            )
        notice = f"The model was trained for {other}. Here it plays by the rules that you named."
        warnings.append(" ".join([notice, *notes]))
    return Agent(game, network.to(device), header["config"], warnings)


def read_model(path: Path) -> tuple[Path, nn.Model, dict[str, Any]]:
    """Return a model's file, network and header, without loading its game."""
    require_model(path)
    path = shipped_model(path) or path
    if path.is_dir():
        if not (path / MODEL_NAME).exists():
            raise InputError(f"{path} is not a run folder: it has no {MODEL_NAME}.")
        path /= MODEL_NAME
    arrays, header = files.load(path, "model", also=["checkpoint"])
    try:
        header = upgrade.header(header)
        _ = header["rules_version"], header["config"]["game"]
        network = storage.rebuild(header["network"], arrays)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"{path} is damaged: its header does not describe a model.") from None
    return path, network, header


def _own_game(model: Path, header: Mapping[str, Any]) -> Game:
    """A model file never says what code to run. The config of its run may, if it is trusted."""
    if runs_no_user_code(source := str(header["config"]["game"])):
        return load_game(source)
    folder = model.parent.parent if model.parent.name == CHECKPOINTS_NAME else model.parent
    config = RunConfig(folder) if (folder / CONFIG_NAME).is_file() else None
    if not (config and isinstance(config.stored.get("game"), str)):
        raise InputError(
            f"{model} is for the game {header['game']}, which is not installed. "
            "Say where its rules are, as in --game FILE.py:Class."
        )
    source = anchored(config.located("game"), folder)
    if runs_new_code(source):
        config.require_trust("game", source, "\nOr name the rules yourself, with --game.")
    return load_game(following_a_rename(source))
