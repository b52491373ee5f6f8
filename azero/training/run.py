"""A run: all that training has reached, and the folder that keeps it."""

import json
import logging
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from azero import files
from azero.agent.agent import CHECKPOINTS_NAME, CONFIG_NAME, MODEL_NAME, Agent, check_same_game
from azero.agent.networks import build_network
from azero.errors import InputError
from azero.game.check.checker import require_sound
from azero.game.registry import load_game
from azero.nn import storage
from azero.training.config import Config, load_config
from azero.training.examples import Examples
from azero.training.learner import Learner
from azero.training.measures import Metrics
from azero.training.rater import Rater
from azero.training.replay import Replay
from azero.training.tensorboard import TensorBoardLog

METRICS_NAME = "metrics.jsonl"

_log = logging.getLogger("azero")


def untrained_agent(config: Config) -> Agent:
    game = load_game(config.game)
    return Agent(game, build_network(game.spec, config.network, config.seed), config.as_dict())


class Run:
    def __init__(self, folder: Path, config: Config) -> None:
        self.folder, self.config = folder, config
        self.agent = untrained_agent(config)
        self.learner = Learner(self.agent, config.training, config.workers)
        self.replay = Replay(config.training.replay_size)
        self.iteration, self.seconds = 0, 0.0  # finished, and spent
        self.rated: list[Metrics] = []  # the lines of the metrics that have matches
        # What plays, and is saved as the model. Behind a gate, it is the best network so far.
        self.best = self.agent.copy() if config.rating.gate else self.agent
        self._checkpoints = folder / CHECKPOINTS_NAME
        self.rater = Rater(
            self.agent, config.rating, self._checkpoints, config.seed, config.workers
        )
        self._tensorboard = TensorBoardLog(folder / "tensorboard") if config.tensorboard else None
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
        run._restart_metrics([])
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
        run._restart_metrics(read_metrics(folder)[: run.iteration])
        run.best.save(folder / MODEL_NAME)
        return run

    def promote(self) -> None:
        self.best.network.set_weights(self.agent.network.get_weights())

    def record(self, metrics: Metrics) -> None:
        if "matches" in metrics:
            self.rated.append(metrics)
        with (self.folder / METRICS_NAME).open("a", encoding="utf-8") as file:
            file.write(json.dumps({"format_version": files.FORMAT_VERSION, **metrics}) + "\n")
        if self._tensorboard:
            self._tensorboard.add(metrics)

    def _restart_metrics(self, history: list[Metrics]) -> None:
        self.rated = [line for line in history if "matches" in line]
        self._write_text(METRICS_NAME, "".join(json.dumps(line) + "\n" for line in history))
        if self._tensorboard:
            self._tensorboard.restart(history)

    def save(self) -> None:
        """Each part of the replay is written once, so a checkpoint's cost does not grow with it."""
        for number, part in self.replay.parts.items():
            if number not in self._saved_parts:
                files.save(self._part_file(number), "replay", part.arrays(), {})
        header = self.agent.header() | {
            "iteration": self.iteration,
            "seconds": self.seconds,
            "steps": self.learner.network.optimizer.iterations,
            "replay": list(self.replay.parts),
            "total_added": self.replay.total_added,
        }
        newest = self._checkpoints / f"iteration-{self.iteration:09}.safetensors"
        is_new = not newest.exists()
        files.save(newest, "checkpoint", self._arrays(), header)
        self.best.save(self.folder / MODEL_NAME)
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
        self.learner.network.optimizer.iterations = header["steps"]
        self.iteration, self.seconds = header["iteration"], header["seconds"]
        return header

    def _arrays(self) -> files.Arrays:
        """The agent's weights have their plain names, so that a checkpoint is also a model."""
        arrays = storage.weight_arrays(self.agent.network)
        others = {"trained": self.learner.network}
        if self.best is not self.agent:
            others["best"] = self.best.network
        for role, network in others.items():
            arrays |= {f"{name}/{role}": a for name, a in storage.weight_arrays(network).items()}
        return arrays | storage.optimizer_arrays(self.learner.network)

    def _checkpoint_files(self) -> list[Path]:
        return sorted(self._checkpoints.glob("iteration-*.safetensors"))

    def _part_file(self, iteration: int) -> Path:
        return self._checkpoints / f"replay-{iteration:09}.safetensors"

    def _write_text(self, name: str, text: str) -> None:
        with files.replacing(self.folder / name) as file:
            file.write(text.encode())


def read_metrics(folder: Path) -> list[Metrics]:
    """Without a last line that is still being written."""
    path, history = folder / METRICS_NAME, []
    lines = files.read_text(path).split("\n")[:-1] if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            history.append(json.loads(line))
            files.check_version(path, history[-1]["format_version"])
        except (json.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{path}, line {number} is damaged.") from None
    return history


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
