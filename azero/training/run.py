"""A run: all that training has reached, and the folder that keeps it."""

import json
import logging
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from azero import files
from azero.agent.agent import CONFIG_NAME, MODEL_NAME, Agent, check_same_game
from azero.agent.networks import build_network
from azero.errors import InputError
from azero.game.base import Game
from azero.game.check.checker import require_sound
from azero.game.registry import load_game
from azero.nn import storage
from azero.training.config import Config, load_config
from azero.training.examples import Examples
from azero.training.learner import Learner
from azero.training.replay import Replay

METRICS_NAME = "metrics.jsonl"

_log = logging.getLogger("azero")


def untrained_agent(config: Config, game: Game | None = None) -> Agent:
    game = game or load_game(config.game)
    return Agent(game, build_network(game.spec, config.network, config.seed), config.as_dict())


class Run:
    def __init__(self, folder: Path, config: Config) -> None:
        self.folder, self.config = folder, config
        self.agent = untrained_agent(config)
        self.learner = Learner(self.agent, config.training, config.workers)
        self.replay = Replay(config.training.replay_size)
        self.iteration, self.seconds = 0, 0.0  # finished, and spent
        self._checkpoints = folder / "checkpoints"
        self._saved_parts: list[int] = []  # of the replay, as the last checkpoint lists them

    @classmethod
    def create(cls, folder: Path, config: Config, examples: Examples | None = None) -> "Run":
        refuse_used_folder(folder)
        if examples is None and not config.selfplay.games:
            raise InputError("'selfplay.games' is 0, so there must be --examples to learn from.")
        run = cls(folder, config)
        require_sound(run.agent.game)
        if examples is not None:
            run.replay.add(0, examples)
        try:
            run._checkpoints.mkdir(parents=True)
        except OSError as error:
            raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
        run._write_text(CONFIG_NAME, config.as_toml())
        run._write_text(METRICS_NAME, "")
        run.save()
        return run

    @classmethod
    def open(cls, folder: Path, budget: Mapping[str, Any]) -> "Run":
        """From the newest checkpoint that is whole. `budget`, unless empty, is the new total."""
        if not (folder / CONFIG_NAME).is_file():
            raise InputError(f"{folder} is not a run folder: it has no {CONFIG_NAME}.")
        run = cls(folder, load_config(folder / CONFIG_NAME, budget))
        for path in reversed(run._checkpoint_files()):
            try:
                header = run._restore(path)
                break
            except InputError as error:
                _log.warning("%s Going back to the checkpoint before.", error)
        else:
            raise InputError(f"{folder} has no checkpoint that can be read.")
        check_same_game(folder, header["game"], header["rules_version"], run.agent.game)
        if budget:
            run._write_text(CONFIG_NAME, run.config.as_toml())
        # A kill may have come between the writes of one iteration.
        metrics = folder / METRICS_NAME
        lines = files.read_text(metrics).splitlines(keepends=True) if metrics.exists() else []
        if len(lines) > run.iteration:
            run._write_text(METRICS_NAME, "".join(lines[: run.iteration]))
        run.agent.save(folder / MODEL_NAME)
        return run

    def record(self, metrics: Mapping[str, Any]) -> None:
        with (self.folder / METRICS_NAME).open("a", encoding="utf-8") as file:
            file.write(json.dumps({"format_version": files.FORMAT_VERSION, **metrics}) + "\n")

    def save(self) -> None:
        """Each part of the replay is written once, so a checkpoint's cost does not grow with it."""
        for number, part in self.replay.parts.items():
            if number not in self._saved_parts:
                files.save(self._part_file(number), "replay", part.arrays(), {})
        header = {
            "game": self.agent.game.spec.name,
            "rules_version": self.agent.game.spec.rules_version,
            "iteration": self.iteration,
            "seconds": self.seconds,
            "steps": self.agent.network.optimizer.iterations,
            "replay": list(self.replay.parts),
            "total_added": self.replay.total_added,
        }
        newest = self._checkpoints / f"iteration-{self.iteration:09}.safetensors"
        is_new = not newest.exists()
        files.save(newest, "checkpoint", self._arrays(), header)
        self.agent.save(self.folder / MODEL_NAME)
        if is_new:  # keep the one before too, with its replay
            keep = {self._part_file(number) for number in (*self._saved_parts, *self.replay.parts)}
            keep.update([path for path in self._checkpoint_files() if path <= newest][-2:])
            for path in {*self._checkpoint_files(), *self._checkpoints.glob("replay-*")} - keep:
                path.unlink()
        self._saved_parts = list(self.replay.parts)

    def _restore(self, path: Path) -> dict[str, Any]:
        arrays, header = files.load(path, "checkpoint")
        own = self._arrays()
        if {k: v.shape for k, v in own.items()} != {k: v.shape for k, v in arrays.items()}:
            raise InputError(
                f"{path} does not fit the game, network and optimizer in {CONFIG_NAME}."
            )
        self._saved_parts = header["replay"]
        self.replay.parts = {
            number: Examples(**files.load(self._part_file(number), "replay")[0])
            for number in self._saved_parts
        }
        self.replay.total_added = header["total_added"]
        for name, array in own.items():
            array[...] = arrays[name]
        self.agent.network.optimizer.iterations = header["steps"]
        self.iteration, self.seconds = header["iteration"], header["seconds"]
        return header

    def _arrays(self) -> files.Arrays:
        network = self.agent.network
        return storage.weight_arrays(network) | storage.optimizer_arrays(network)

    def _checkpoint_files(self) -> list[Path]:
        return sorted(self._checkpoints.glob("iteration-*.safetensors"))

    def _part_file(self, iteration: int) -> Path:
        return self._checkpoints / f"replay-{iteration:09}.safetensors"

    def _write_text(self, name: str, text: str) -> None:
        with files.replacing(self.folder / name) as file:
            file.write(text.encode())


def refuse_used_folder(folder: Path) -> None:
    if (folder / CONFIG_NAME).exists():
        raise InputError(
            f"{folder} already holds a run. Carry it on with "
            f"`azero resume {shlex.quote(str(folder))}`, or name another folder with --out."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} exists and holds no run to resume. Name a new or empty folder with --out."
        )
