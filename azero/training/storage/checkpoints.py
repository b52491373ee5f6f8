"""A run's last two checkpoints, and the parts of the replay buffer that they list."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from azero import nn
from azero.agent.agent import all_numbered, numbered
from azero.core import files
from azero.errors import DamagedError, InputError
from azero.formats import upgrade
from azero.formats.identity import game_header, require_same_game
from azero.game.base import Game
from azero.nn import storage
from azero.training.data.examples import Examples

_log = logging.getLogger("azero")

HELD_OUT_NAME = "held-out.safetensors"

Parts = dict[int, Examples]  # by iteration


class Checkpoint(NamedTuple):
    arrays: files.Arrays
    header: dict[str, Any]
    parts: Parts


def saved_network(folder: Path) -> nn.Model:
    """Return the network of any checkpoint that can be read."""
    for path in all_numbered(folder, "iteration"):
        with suppress(DamagedError):
            arrays, header = files.load(path, "checkpoint")
            network: nn.Model = storage.rebuild(header["network"], arrays)
            return network
    raise InputError(f"{folder} has no checkpoint that can be read.")


class Checkpoints:
    def __init__(self, folder: Path, game: Game) -> None:
        self.folder = folder
        self._game = game
        self._saved_parts: list[int] = []  # as the last checkpoint lists them
        self._newer_parts = set[int]()  # written since then

    def save(self, arrays: files.Arrays, header: Mapping[str, Any], parts: Parts) -> None:
        self.save_parts(parts)
        newest = self.folder / numbered("iteration", header["iteration"])
        is_new = not newest.exists()
        files.save(newest, "checkpoint", arrays, {**header, "replay": list(parts)})
        if is_new:  # keep the one before too, with its replay
            keep = {
                self.folder / numbered("replay", number) for number in (*self._saved_parts, *parts)
            }
            keep.update(
                [path for path in all_numbered(self.folder, "iteration") if path <= newest][-2:]
            )
            for path in {
                *all_numbered(self.folder, "iteration"),
                *all_numbered(self.folder, "replay"),
            } - keep:
                with suppress(PermissionError):  # open in a reader on Windows; the next save tries
                    path.unlink()
        self._saved_parts = list(parts)
        self._newer_parts = set()

    def save_parts(self, parts: Parts) -> None:
        """Each part of the replay buffer is written once, so the cost does not grow with it."""
        for number in parts.keys() - self._saved_parts - self._newer_parts:
            file = self.folder / numbered("replay", number)
            files.save(file, "replay", parts[number].arrays(), game_header(self._game))
            self._newer_parts.add(number)

    def save_held_out(self, examples: Examples) -> None:
        files.save(
            self.folder / HELD_OUT_NAME, "replay", examples.arrays(), game_header(self._game)
        )

    def load_held_out(self) -> Examples:
        try:
            return Examples.of_arrays(self._read_file(self.folder / HELD_OUT_NAME, "replay")[0])
        except DamagedError as error:
            raise DamagedError(f"{error} Start a new run with --from and --examples.") from None

    def load(self) -> Checkpoint:
        """Return the newest whole checkpoint, or else the newest without its damaged examples."""
        incomplete = list[Checkpoint]()
        said = set[str]()
        for path in reversed(all_numbered(self.folder, "iteration")):
            found, damage = self._read(path)
            for problem in sorted(damage - said):
                _log.warning("%s", problem)
            if found and not damage:
                if said:
                    _log.warning("Going back to %s.", path)
                break
            said |= damage
            incomplete += [found] if found else []
        else:
            if not incomplete:
                raise InputError(f"{self.folder} has no checkpoint that can be read.")
            _log.warning("Going on without those examples, so the run will differ from here on.")
            found = incomplete[0]
        self._saved_parts = list(found.parts)
        return found

    def _read(self, path: Path) -> tuple[Checkpoint | None, set[str]]:
        """Return as much of a checkpoint as can be read, and what is wrong with the rest."""
        try:
            arrays, header = self._read_file(path, "checkpoint")
        except DamagedError as error:
            return None, {str(error)}
        parts = Parts()
        damage = set[str]()
        for number in header["replay"]:
            try:
                columns, _ = self._read_file(self.folder / numbered("replay", number), "replay")
                parts[number] = Examples.of_arrays(columns)
            except DamagedError as error:
                damage.add(str(error))
        return Checkpoint(arrays, header, parts), damage

    def _read_file(self, path: Path, kind: str) -> tuple[files.Arrays, dict[str, Any]]:
        if not path.exists():
            raise DamagedError(f"{path} is missing.")
        arrays, header = files.unpack(kind, path.read_bytes(), path)
        header = upgrade.header(header)
        require_same_game(path, header, self._game)
        return upgrade.replay(arrays) if kind == "replay" else arrays, header
