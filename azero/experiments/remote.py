"""Trains a run on a node of a cluster. Its files come home after every iteration."""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from azero.agent.agent import CHECKPOINTS_NAME, MODEL_NAME
from azero.core import files
from azero.experiments.plan import Trial
from azero.parallel.cluster.node import scratch_folder
from azero.parallel.workers import Cluster, ShouldStop
from azero.training.loop import learn
from azero.training.run import open_run
from azero.training.storage.folder import locked

Changes = dict[Path, bytes | None]  # by the path within a run folder; None for a removed file

_LOSSES_IN_A_ROW = 3


def train_remotely(trial: Trial, cluster: Cluster, should_stop: ShouldStop) -> None:
    """Ray's own retry would start from the first files again, and not from the last iteration."""
    folder = trial.folder
    losses = 0
    with locked(folder):
        while True:
            job = partial(_train_a_copy, _Watcher(folder).changes(), trial.named)
            try:
                for changes in cluster.stream(job, trial.config.resources.workers, should_stop):
                    _apply(changes, folder)
                    losses = 0
                return
            except ChildProcessError:
                if (losses := losses + 1) == _LOSSES_IN_A_ROW:
                    raise
                logging.getLogger("azero").warning("%s lost its worker, and goes on.", folder)


def _train_a_copy(contents: Changes, named: dict[str, str]) -> Iterator[Changes]:
    logging.getLogger("azero").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory(dir=scratch_folder()) as name:
        _apply(contents, folder := Path(name))
        watcher = _Watcher(folder)
        watcher.changes()
        with open_run(folder, {}, named=named) as run:
            for _ in learn(run):
                yield watcher.changes()
        yield watcher.changes()


class _Watcher:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stamps = dict[Path, tuple[int, int, int]]()

    def changes(self) -> Changes:
        """Return the files that were written or removed since the last call."""
        found = {p: p.stat() for p in self._folder.rglob("[!.]*") if p.is_file()}
        stamps = {p: (s.st_ino, s.st_size, s.st_mtime_ns) for p, s in found.items()}
        earlier = self._stamps
        self._stamps = stamps
        return {
            path.relative_to(self._folder): path.read_bytes() if path in stamps else None
            for path in stamps.keys() | earlier.keys()
            if stamps.get(path) != earlier.get(path)
        }


def _apply(changes: Changes, folder: Path) -> None:
    """Write files in the order in which a run saves them, so that a kill does no harm."""

    def rank(path: Path) -> tuple[bool, ...]:
        is_checkpoint = path.match(f"{CHECKPOINTS_NAME}/iteration-*")
        return changes[path] is None, path.name == MODEL_NAME, is_checkpoint

    for path in sorted(changes, key=rank):
        if (content := changes[path]) is None:
            files.remove(folder / path)
        else:
            (folder / path).parent.mkdir(exist_ok=True)
            files.write(folder / path, content)
