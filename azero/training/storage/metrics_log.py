"""`metrics.jsonl`: a line for each iteration, with a checksum of its own."""

import json
import logging
import zlib
from pathlib import Path

from azero.core import files
from azero.formats import upgrade
from azero.training.evaluation.metrics import Metrics
from azero.training.storage.tensorboard import TensorBoardLog

METRICS_NAME = "metrics.jsonl"

_log = logging.getLogger("azero")


class MetricsLog:
    def __init__(self, folder: Path, tensorboard: bool) -> None:
        self._path = folder / METRICS_NAME
        self._tensorboard = TensorBoardLog(folder / "tensorboard") if tensorboard else None
        self.rated: list[Metrics] = []  # the lines that have matches
        self.last: Metrics = {}
        self.rating_seconds = 0.0  # of all rounds, also those that were cut off

    def add(self, metrics: Metrics) -> None:
        self.last = metrics
        self.rating_seconds += metrics.get("rating_seconds", 0)
        if "matches" in metrics:
            self.rated.append(metrics)
        # First, so that whenever the events are ahead of the checkpoint, the lines are too.
        files.append(self._path, _encode(metrics))
        if self._tensorboard:
            self._tensorboard.add(metrics)

    def rewind(self, iteration: int) -> None:
        """Drop the lines after an iteration. A kill may leave one whose checkpoint is missing."""
        lines = read_metrics(self._path.parent)
        self._rewrite([line for line in lines if line["iteration"] <= iteration])

    def amend(self, metrics: Metrics) -> None:
        """Replace the last line."""
        self._rewrite([*read_metrics(self._path.parent)[:-1], metrics])

    def _rewrite(self, lines: list[Metrics]) -> None:
        self.rated = [line for line in lines if "matches" in line]
        self.last = lines[-1] if lines else {}
        self.rating_seconds = sum(line.get("rating_seconds", 0) for line in lines)
        data = b"".join(map(_encode, lines))
        has_changed = not self._path.exists() or self._path.read_bytes() != data
        if self._tensorboard and (has_changed or not self._tensorboard.path.exists()):
            self._tensorboard.restart(lines)
        if has_changed:
            files.write(self._path, data)


def read_metrics(folder: Path) -> list[Metrics]:
    """Return a run's metrics, without damaged lines or one that is still being written."""
    path = folder / METRICS_NAME
    lines = []
    for number, text in enumerate(path.read_bytes().split(b"\n")[:-1] if path.exists() else [], 1):
        try:
            line = json.loads(text)
            version = line["format_version"]
            checksum = line.pop("crc32")
        except (ValueError, KeyError, TypeError):
            line = None
        else:
            files.check_version(f"{path}, line {number}", version)
        if line and checksum == _checksum(line):
            lines.append(upgrade.metrics(line))
        else:
            _log.warning("%s, line %d is damaged, and is left out.", path, number)
    return lines


def _encode(metrics: Metrics) -> bytes:
    line = {"format_version": files.FORMAT_VERSION, **metrics}
    return json.dumps(line | {"crc32": _checksum(line)}).encode() + b"\n"


def _checksum(line: Metrics) -> int:
    return zlib.crc32(json.dumps(line).encode())
