"""The settings that a user gives: in a preset, a TOML file, a run's config or a flag."""

import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from azero.agent.agent import CHECKPOINTS_NAME
from azero.agent.networks import anchored_kind
from azero.authoring.loading.registry import (
    anchored,
    following_a_rename,
    installed_games,
    is_game,
    runs_new_code,
)
from azero.authoring.loading.sources import Reference
from azero.authoring.starts import anchored_starts
from azero.core import files
from azero.core.settings import dotted
from azero.errors import InputError, suggestion
from azero.formats import upgrade
from azero.formats.run_config import CONFIG_NAME, FILE_KEYS, RunConfig
from azero.players.registry import anchored_player, runs_code
from azero.training.settings.config import Values

DEFAULT = "default"  # as a value, it undoes what a config extends
_BUDGET = "minutes", "iterations"


def presets() -> dict[str, str]:
    """Return the text of each preset, by name."""
    entries = sorted(resources.files("azero_configs").iterdir(), key=lambda entry: entry.name)
    found = (entry for entry in entries if entry.name.endswith(".toml"))
    return {entry.name.removesuffix(".toml"): entry.read_text("utf-8") for entry in found}


def read_values(text: str, folder: Path = Path(), within: tuple[Path, ...] = ()) -> Values:
    """Read a CONFIG as seen from the folder, on top of whatever it extends."""
    known = presets()
    path = folder / text
    if text.lower() in known:
        return dotted(tomllib.loads(known[text.lower()]))
    is_toml = text.lower().endswith(".toml")
    if is_game(text) and not is_toml:
        return {"game": anchored(text, folder)}
    if not (is_toml or (files.exists(path) and path.is_file())):
        nearby = [file.name for file in folder.glob("*.toml") if file.stem == text]
        hint = suggestion(text, nearby or {*known, *installed_games()})
        raise InputError(f"'{text}' is not a preset, a game or a TOML file. {hint}")
    if path.resolve() in within:
        raise InputError(f"{path} extends itself.")
    if path.name == CONFIG_NAME and path.with_name(CHECKPOINTS_NAME).is_dir():
        return run_values(path.parent, FILE_KEYS)
    values = dotted(files.read_toml(path))
    files.check_version(path, values.get("format_version", files.FORMAT_VERSION))
    values = anchor_paths(upgrade.config(values), path.parent)
    base = values.pop("extends", None)
    if base is None:
        return values
    if not isinstance(base, str):
        raise InputError(f"'extends' in {path} must name a preset or a file, not {base!r}.")
    return overlay(read_values(base, path.parent, (*within, path.resolve())), values)


def run_values(folder: Path, used: Collection[str]) -> Values:
    """Read a run's config. Any code that the `used` settings name must be trusted."""
    config = RunConfig(folder)
    values = anchor_paths(config.settings(), folder)
    for key, code in code_in(values).items():
        if key in used:
            config.require_trust(key, code)
    if "game" in used and isinstance(values.get("game"), str):
        values["game"] = following_a_rename(values["game"])
    return values


def code_in(values: Mapping[str, Any]) -> dict[str, str]:
    """Return the settings that name code or a command."""
    tests: dict[str, Callable[[str], object]] = {
        "game": runs_new_code,
        "starts": Reference.parse,
        "network.kind": Reference.parse,
        "rating.anchor": runs_code,
    }
    texts = {key: values[key] for key in tests if isinstance(values.get(key), str)}
    return {key: text for key, text in texts.items() if tests[key](text)}


def anchor_paths(values: Mapping[str, Any], folder: Path) -> Values:
    """Give each file that the settings name its full path, as seen from the folder."""
    for key in ("extends", *FILE_KEYS):
        text = values.get(key)
        if isinstance(text, str) and re.search(r"[\0-\x1f]", text):
            raise InputError(f"'{key}' cannot be {text!r}.{files.BACKSLASH_HINT}")
    anchors: dict[str, Callable[[str, Path], str]] = {
        "game": anchored,
        "starts": anchored_starts,
        "network.kind": anchored_kind,
        "rating.anchor": anchored_player,
        "rating.positions": lambda text, place: str((place / text).resolve()),
    }
    located = dict(values)
    for key, anchor in anchors.items():
        text = values.get(key)
        if isinstance(text, str) and text != DEFAULT and (text or key == "network.kind"):
            located[key] = anchor(text, folder)
    return located


def overlay(values: Mapping[str, Any], overrides: Mapping[str, Any]) -> Values:
    """A budget among the overrides replaces the whole of the earlier budget."""
    replaced = _BUDGET if any(key in overrides for key in _BUDGET) else ()
    kept = {key: value for key, value in values.items() if key not in replaced}
    return kept | dotted(overrides)


def parse_assignment(text: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`, where the value is TOML or a bare word."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set takes KEY=VALUE, as in search.sims=64, not '{text}'.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, value
