"""The `config.toml` of a run: where the files that it names are, and whether they may be run.

Its paths are relative, so a project that is moved or copied uses its own files. It also has an id,
under which the ledger of the user who made the run holds what it names.
"""

import logging
import os
import re
import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from azero.core import files, ledger
from azero.core.limits import MAX_CONFIG_BYTES
from azero.core.settings import dotted
from azero.core.system import PROGRAM, quote
from azero.errors import InputError
from azero.formats import upgrade

CONFIG_NAME = "config.toml"
FILE_KEYS = "game", "starts", "network.kind", "rating.anchor", "rating.positions"

_ID_LINE = "# Run {}. By this line, azero knows who may run the code named here.\n"
_ID = re.compile(r"^# Run ([0-9a-f]{32})\.", re.MULTILINE)
# A prefix, a path that starts with a dot or at the root, and then a class or simulations.
_PATH = re.compile(
    r"(azg:|openspiel:|search:|)((?:[a-z]:)?[./\\].*?)((?<=\.py)[:(].*|@[^/\\]*|)", re.I | re.DOTALL
)


class RunConfig:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / CONFIG_NAME
        self.stored = dotted(files.read_toml(self.path))
        self._text = files.read_text(self.path, MAX_CONFIG_BYTES)
        found = _ID.search(self._text)
        self._id = found[1] if found else None
        self._entry = (self._id and ledger.recall(self._id)) or {}

    def settings(self) -> dict[str, Any]:
        """Return the dotted settings, with the full path of each file. Nothing is run."""
        files.check_version(self.path, self.stored.get("format_version", files.FORMAT_VERSION))
        return upgrade.settings(self.stored | {key: self.located(key) for key in self._named})

    def located(self, key: str) -> str:
        text = str(self.stored[key])
        if not (parts := _PATH.fullmatch(text)):
            return text
        prefix, path, suffix = parts.groups()
        return f"{prefix}{self._locate(Path(path))}{suffix}"

    def require_trust(self, key: str, code: str, otherwise: str = "") -> None:
        """Refuse code, unless this user made the run here, or made or trusted it as it is."""
        if self._entry.get("folder") == str(self.folder.resolve()):
            return
        if self.stored.get(key) in self._entry.get("named", ()):
            return
        raise InputError(
            f"{self.path} names code to run: {key} = {code!r}. azero has no record that you made "
            f"this run, so it has not run it. If you trust it, allow it once with: {PROGRAM} trust "
            f"{quote(str(self.folder))}{otherwise}"
        )

    def trust(self) -> None:
        """From now on, the run is as this user's own."""
        text = self._text
        for key, stored in self._named.items():
            name = key.rpartition(".")[2]
            relative = _relative(self.located(key), self.folder)
            text = text.replace(tomli_w.dumps({name: stored}), tomli_w.dumps({name: relative}))
        run_id = self._id or secrets.token_hex(16)
        text = text if self._id else _ID_LINE.format(run_id) + text
        if text != self._text:
            files.write(self.path, text.encode())
        named = {*self._entry.get("named", ()), *RunConfig(self.folder)._named.values()}
        entry = {"folder": str(self.folder.resolve()), "named": sorted(named)}
        ledger.remember(run_id, entry)

    def update(self, values: Mapping[str, Any]) -> None:
        """Store new settings. What the run names, and who trusts it, stay as they are."""
        heading = _ID_LINE.format(self._id) if self._id else ""
        files.write(self.path, (heading + _as_toml(values, self._named)).encode())

    @property
    def _named(self) -> dict[str, str]:
        return {key: text for key in FILE_KEYS if isinstance(text := self.stored.get(key), str)}

    def _locate(self, path: Path) -> Path:
        if path.is_absolute():
            return path if self._id else upgrade.full_path(path, self.folder)
        own = Path(os.path.realpath(self.folder / path))
        if files.exists(own) or not self._entry:
            return own
        original = Path(os.path.realpath(self._entry["folder"] / path))
        if not files.exists(original):
            return own
        message = "%s is not there, so %s uses %s, as it did before it was moved."
        logging.getLogger("azero").warning(message, own, self.folder, original)
        return original


def write_run_config(folder: Path, values: Mapping[str, Any]) -> None:
    """Write the config of a run that this user has just made."""
    flat = dotted(values)
    named = {key: _relative(flat[key], folder) for key in FILE_KEYS}
    heading = ""
    if any(":" in text or _PATH.fullmatch(text) for text in named.values()):
        run_id = secrets.token_hex(16)
        heading = _ID_LINE.format(run_id)
        entry = {"folder": str(folder.resolve()), "named": sorted(named.values())}
        try:
            ledger.remember(run_id, entry)
        except OSError as error:
            message = "Cannot write %s, so later commands will not know this run for yours."
            logging.getLogger("azero").warning(message, error.filename)
    files.write(folder / CONFIG_NAME, (heading + _as_toml(values, named)).encode())


def _as_toml(values: Mapping[str, Any], named: Mapping[str, str]) -> str:
    tables = dict(values)
    for key, text in named.items():
        table, _, name = key.rpartition(".")
        tables |= {table: tables[table] | {name: text}} if table else {name: text}
    return tomli_w.dumps(tables)


def _relative(text: str, folder: Path) -> str:
    parts = _PATH.fullmatch(text)
    if not parts or not Path(parts[2]).is_absolute():
        return text
    prefix, path, suffix = parts.groups()
    with suppress(ValueError):  # on Windows, it may be on another drive
        path = Path(os.path.relpath(path, folder.resolve())).as_posix()
        path = path if path.startswith("../") else f"./{path}"
    return f"{prefix}{path}{suffix}"
