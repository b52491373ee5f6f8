"""Every setting of a run, from a preset, a TOML file or a game's name."""

import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import msgspec
import tomli_w
from msgspec import Meta

from azero import files
from azero.agent.networks import NetworkSettings
from azero.errors import InputError, suggestion
from azero.game.registry import anchored, installed_games, is_game, load_game
from azero.limits import MAX_SEED, MAX_WORKERS
from azero.search.settings import SearchSettings
from azero.settings import Settings, convert
from azero.threads import core_count
from azero.training.defaults import FITTED, fitted_settings
from azero.training.learner import TrainingSettings
from azero.training.selfplay import SelfPlaySettings

DEFAULT_MINUTES = 2.0
_BUDGET = "minutes", "iterations"


class Config(Settings, frozen=True, kw_only=True):
    format_version: int = files.FORMAT_VERSION
    game: str
    seed: Annotated[int, Meta(ge=0, le=MAX_SEED)] = 0
    minutes: Annotated[float, Meta(gt=0, le=1e6)] | None = None
    iterations: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)] = msgspec.field(default_factory=core_count)
    network: NetworkSettings = NetworkSettings()
    search: SearchSettings = SearchSettings()
    selfplay: SelfPlaySettings = SelfPlaySettings()
    training: TrainingSettings = TrainingSettings()

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in msgspec.to_builtins(self).items() if value is not None}

    def as_toml(self) -> str:
        return tomli_w.dumps(self.as_dict())


def presets() -> dict[str, str]:
    """The text of each, by name."""
    entries = sorted(resources.files("azero_configs").iterdir(), key=lambda entry: entry.name)
    return {
        e.name.removesuffix(".toml"): e.read_text("utf-8")
        for e in entries
        if e.name.endswith(".toml")
    }


def load_config(source: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Overrides have dotted keys."""
    text, known = str(source), presets()
    if text.lower() in known:
        return make_config(tomllib.loads(known[text.lower()]), overrides)
    if is_game(text) and not text.lower().endswith(".toml"):
        return make_config({"game": text}, overrides)
    if not (text.lower().endswith(".toml") or Path(text).is_file()):
        hint = suggestion(text, {*known, *installed_games()})
        raise InputError(f"'{text}' is not a preset, a game or a TOML file. {hint}")
    values = files.read_toml(Path(text))
    if isinstance(values.get("game"), str):
        values["game"] = anchored(values["game"], Path(text).parent)
    files.check_version(text, values.get("format_version", files.FORMAT_VERSION))
    return make_config(values, overrides)


def make_config(values: Mapping[str, Any], overrides: Mapping[str, Any] | None = None) -> Config:
    """A budget among the overrides replaces the whole of the earlier budget."""
    overrides = overrides or {}
    replaced = _BUDGET if any(key in overrides for key in _BUDGET) else ()
    merged = {key: value for key, value in values.items() if key not in replaced}
    for key, value in overrides.items():
        table, dot, name = key.partition(".")
        if dot and not isinstance(merged.get(table, {}), dict):
            raise InputError(f"Unknown setting '{key}': '{table}' is not a table.")
        merged[table] = {**merged.get(table, {}), name: value} if dot else value
    if not any(key in merged for key in _BUDGET):
        merged["minutes"] = DEFAULT_MINUTES
    config = convert(merged, Config)
    files.check_version("The config", config.format_version)
    if config.search.sims < 1:
        raise InputError("'search.sims' cannot be 0. Self-play learns from search.")
    game = load_game(config.game)
    merged["game"] = game.source
    if any(name not in merged.get(table, {}) for table, name in FITTED):
        for (table, name), value in fitted_settings(game).items():
            merged[table] = {name: value, **merged.get(table, {})}
    return convert(merged, Config)


def parse_assignment(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, where the value is TOML or a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, as in search.sims=64, not '{text}'.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value
