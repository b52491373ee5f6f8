"""Every setting of a run, from a preset, a TOML file or a game's name."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import tomli_w
from msgspec import Meta
from msgspec.structs import replace

from azero.agent.agent import CHECKPOINTS_NAME, Agent
from azero.agent.networks import NetworkSettings, anchored_kind, require_within_limits
from azero.agent.run_config import CONFIG_NAME, FILE_KEYS, RunConfig
from azero.core import files
from azero.core.limits import MAX_SEED, MAX_WORKERS
from azero.core.settings import Settings, convert, dotted
from azero.errors import InputError, suggestion
from azero.game.base import Game
from azero.game.loading.registry import (
    anchored,
    following_a_rename,
    installed_games,
    is_game,
    load_game,
    runs_new_code,
)
from azero.game.loading.sources import Reference
from azero.game.positions import History
from azero.nn.tuned.training import SMALLEST_SHARD
from azero.parallel.threads import core_count, usable_cores
from azero.players.registry import anchored_player, runs_code
from azero.search.batching import searchers
from azero.search.settings import SearchSettings
from azero.training.defaults import (
    FITTED,
    OWN_NETWORK,
    core_minutes,
    fitted_settings,
    fitted_to_cores,
)
from azero.training.evaluation.evaluator import RatingSettings
from azero.training.growth import Stage, reached
from azero.training.learner import TrainingSettings
from azero.training.selfplay import SelfPlay, SelfPlaySettings

DEFAULT_MINUTES = 2.0
_BUDGET = "minutes", "iterations"
# What a stored run or model used, if it is older than these settings.
_FORMERLY = {
    "growth": [],
    "network.normalize_inputs": False,
    "search.puct_from": 0,
    "search.result_centre": 0.0,
    "search.result_factor": 1.0,
    "selfplay.candidates": 0,
    "selfplay.overlap": 0,
    "selfplay.quantize": False,
    "selfplay.restarts": 0.0,
    "training.holdout": 0.0,
    "training.reuse_range": 1.0,
    "training.window": 0.3,
}
_MOST_THREADS = 3  # of self-play; more spend their time waiting for the GIL
_CLOSING_SHARE, _MOST_CLOSING_SECONDS = 0.03, 10.0


class Config(Settings, frozen=True, kw_only=True):
    format_version: int = files.FORMAT_VERSION
    game: str
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = 0
    minutes: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    iterations: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)] = msgspec.field(default_factory=core_count)
    device: Literal["cpu", "cuda"] = "cpu"
    tensorboard: bool = False
    network: NetworkSettings = NetworkSettings()
    search: SearchSettings = SearchSettings()
    selfplay: SelfPlaySettings = SelfPlaySettings()
    training: TrainingSettings = TrainingSettings()
    rating: RatingSettings = RatingSettings()
    growth: tuple[Stage, ...] = ()

    @property
    def cores(self) -> int:
        """The workers that this machine has cores for."""
        return usable_cores(self.workers)

    @property
    def closing_seconds(self) -> float:
        """The part of the budget that is kept for the matches with which the command ends."""
        return min(_MOST_CLOSING_SECONDS, _CLOSING_SHARE * 60 * (self.minutes or 0))

    @property
    def validates(self) -> bool:
        """Whether it learns from saved examples, and holds some of them out."""
        return not self.selfplay.games and self.training.holdout > 0

    def split_cores(self, has_cluster: bool) -> tuple[int, int]:
        """Return the number of the learner's threads, and of the local self-play workers.

        Several threads of the learner wait for each other by spinning, so they share no core.
        """
        cores = self.cores
        if has_cluster or self.device != "cpu" or not self.selfplay.overlap:
            holds_gil = load_game(self.game).execution.holds_gil
            return cores, searchers(cores, self.device, holds_gil)
        waits_for_games = self.training.reuse_range == 1
        learning = cores // 3 if waits_for_games else cores // 2
        learning = max(1, min(learning, self.training.batch_size // SMALLEST_SHARD))
        shares_a_core = learning == 1 and waits_for_games
        return learning, cores if shares_a_core else max(1, cores - learning)

    def grown(self, examples: int) -> "Config":
        """Return the settings of a run that has made that many examples."""
        network, search, training = self.network, self.search, self.training
        for stage in reached(self.growth, examples):
            network = replace(network, blocks=max(network.blocks, stage.blocks))
            network = replace(network, channels=max(network.channels, stage.channels))
            search = replace(search, sims=max(search.sims, stage.sims))
            rate = min(training.learning_rate, stage.learning_rate)
            training = replace(training, learning_rate=rate)
        return replace(self, network=network, search=search, training=training)

    def selfplay_of(self, agent: Agent, starts: Sequence[History] = ()) -> SelfPlay:
        settings = self.search, self.selfplay, self.seed, self.training.symmetries
        predict = agent.freeze(self.selfplay.quantize)
        in_processes = self.device == "cpu" and self.cores > _MOST_THREADS
        return SelfPlay(agent.game, predict, *settings, starts, in_processes)

    def as_dict(self) -> dict[str, Any]:
        values = msgspec.to_builtins(self) | {"growth": [stage.as_dict() for stage in self.growth]}
        return {key: value for key, value in values.items() if value is not None}

    def as_toml(self) -> str:
        return tomli_w.dumps(self.as_dict())


def presets() -> dict[str, str]:
    """Return the text of each preset, by name."""
    entries = sorted(resources.files("azero_configs").iterdir(), key=lambda entry: entry.name)
    found = (entry for entry in entries if entry.name.endswith(".toml"))
    return {entry.name.removesuffix(".toml"): entry.read_text("utf-8") for entry in found}


def load_config(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Load a preset, a TOML file or a game's name. Overrides have dotted keys."""
    return make_config(read_values(str(source)), overrides)


def stored_config(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> Config:
    """Make the config of a run or a model that exists. Newer defaults do not change it."""
    return make_config(_overlay({}, _FORMERLY | dotted(values)), overrides)


def read_values(text: str, folder: Path = Path(), within: tuple[Path, ...] = ()) -> dict[str, Any]:
    """Read a CONFIG as seen from the folder, on top of whatever it extends."""
    known, path = presets(), folder / text
    if text.lower() in known:
        return tomllib.loads(known[text.lower()])
    if is_game(text) and not text.lower().endswith(".toml"):
        return {"game": anchored(text, folder)}
    if not (text.lower().endswith(".toml") or (files.exists(path) and path.is_file())):
        nearby = [file.name for file in folder.glob("*.toml") if file.stem == text]
        hint = suggestion(text, nearby or {*known, *installed_games()})
        raise InputError(f"'{text}' is not a preset, a game or a TOML file. {hint}")
    if path.resolve() in within:
        raise InputError(f"{path} extends itself.")
    if path.name == CONFIG_NAME and path.with_name(CHECKPOINTS_NAME).is_dir():
        return run_values(path.parent, FILE_KEYS)
    values = files.read_toml(path)
    files.check_version(path, values.get("format_version", files.FORMAT_VERSION))
    values = anchor_paths(dotted(values), path.parent)
    if (base := values.pop("extends", None)) is None:
        return _overlay({}, values)
    if not isinstance(base, str):
        raise InputError(f"'extends' in {path} must name a preset or a file, not {base!r}.")
    return _overlay(read_values(base, path.parent, (*within, path.resolve())), values)


def run_values(folder: Path, used: Collection[str]) -> dict[str, Any]:
    """Read a run's config. Any code that the `used` settings name must be trusted."""
    config = RunConfig(folder)
    files.check_version(config.path, config.stored.get("format_version", files.FORMAT_VERSION))
    values = anchor_paths(config.settings(), folder)
    for key, code in code_in(values).items():
        if key in used:
            config.require_trust(key, code)
    if "game" in used and isinstance(values.get("game"), str):
        values["game"] = following_a_rename(values["game"])
    return _overlay({}, values)


def code_in(values: Mapping[str, Any]) -> dict[str, str]:
    """Return the dotted settings that name code or a command."""
    tests: dict[str, Callable[[str], object]] = {
        "game": runs_new_code,
        "network.kind": Reference.parse,
        "rating.anchor": runs_code,
    }
    texts = {key: values[key] for key in tests if isinstance(values.get(key), str)}
    return {key: text for key, text in texts.items() if tests[key](text)}


def anchor_paths(values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Files that dotted settings name are looked for from the folder."""
    for key in ("extends", *FILE_KEYS):
        if isinstance(text := values.get(key), str) and re.search(r"[\0-\x1f]", text):
            raise InputError(f"'{key}' cannot be {text!r}.{files.BACKSLASH_HINT}")
    game, positions = values.get("game"), values.get("rating.positions")
    if isinstance(game, str):
        values = values | {"game": anchored(game, folder)}
    if isinstance(kind := values.get("network.kind"), str):
        values = values | {"network.kind": anchored_kind(kind, folder)}
    if positions and isinstance(positions, str):
        values = values | {"rating.positions": str(folder / positions)}
    if (anchor := values.get("rating.anchor")) and isinstance(anchor, str):
        values = values | {"rating.anchor": anchored_player(anchor, folder)}
    return values


def _overlay(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """A budget among the overrides replaces the whole of the earlier budget."""
    replaced = _BUDGET if any(key in overrides for key in _BUDGET) else ()
    merged = {key: value for key, value in values.items() if key not in replaced}
    for key, value in overrides.items():
        table, dot, name = key.partition(".")
        if dot and not isinstance(merged.get(table, {}), dict):
            raise InputError(f"Unknown setting '{key}': '{table}' is not a table.")
        merged[table] = {**merged.get(table, {}), name: value} if dot else value
    return merged


def make_config(values: Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> Config:
    merged = _overlay(values, overrides or {})
    if not any(key in merged for key in _BUDGET):
        merged["minutes"] = DEFAULT_MINUTES
    config = convert(merged, Config)
    files.check_version("The config", config.format_version)
    if config.search.sims < 1:
        raise InputError("'search.sims' cannot be 0. Self-play learns from search.")
    if config.search.candidates == 1:
        raise InputError("'search.candidates' cannot be 1. Give 2 or more, or 0 to follow `sims`.")
    game = load_game(config.game)
    merged["game"] = game.source
    if config.search.result_centre and game.spec.value_count < game.spec.players:
        raise InputError("'search.result_centre' must be 0 in a zero-sum game of two players.")
    if config.rating.positions:
        positions = str(Path(config.rating.positions).resolve())
        merged["rating"] = merged["rating"] | {"positions": positions}
    if config.rating.anchor:
        anchor = anchored_player(config.rating.anchor, Path())
        merged["rating"] = merged["rating"] | {"anchor": anchor}
    merged["network"] = merged.get("network", {}) | {"kind": anchored_kind(config.network.kind)}
    config = convert(_with_fitted(dotted(merged), config, game), Config)
    if config.growth and config.network.kind != "resnet":
        raise InputError("Only a 'resnet' can grow. Set 'growth' to [].")
    if config.network.is_own and config.network.normalize_inputs:
        raise InputError("'network.normalize_inputs' adds no layer to a network of your own.")
    for path in config.game, config.network.kind, config.rating.anchor, config.rating.positions:
        if path != files.readable(path):
            raise InputError(
                f"A config cannot hold the path {path}, which is not UTF-8. Rename it."
            )
    for examples in () if config.network.is_own else (0, *(s.examples for s in config.growth)):
        require_within_limits(game.spec, config.grown(examples).network, config.training.batch_size)
    return config


def _with_fitted(given: dict[str, Any], config: Config, game: Game) -> dict[str, Any]:
    if given.keys() >= FITTED:
        return _overlay({}, given)
    budget = core_minutes(config.minutes, config.iterations, config.cores)
    may_grow = bool(config.selfplay.games and given.get("growth", True))
    may_grow &= config.network.kind == "resnet"
    fitted = fitted_settings(game, budget, config.device, given, may_grow)
    is_timed = not config.iterations and bool(config.selfplay.games) and config.device == "cpu"
    cores = config.cores if is_timed else 1  # otherwise the weights must not depend on them
    fitted = fitted_to_cores(fitted, game, cores, given.get("selfplay.overlap"))
    fitted |= OWN_NETWORK if config.network.is_own else {}
    stages, fitted["growth"] = fitted["growth"], []
    with suppress(InputError):  # on a huge board, growth ends at the limits
        for stage in stages:
            size = NetworkSettings(blocks=stage["blocks"], channels=stage["channels"])
            require_within_limits(game.spec, size, (fitted | given)["training.batch_size"])
            fitted["growth"].append(stage)
    return _overlay({}, fitted | given)


def parse_assignment(text: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`, where the value is TOML or a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, as in search.sims=64, not '{text}'.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value
