"""A run's metrics, as TensorBoard's event files."""

import time
from pathlib import Path
from typing import Any

from azero.core import files
from azero.errors import import_extra
from azero.training.evaluation.metrics import Metrics


class TensorBoardLog:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "events.out.tfevents.azero"
        self._events = import_extra("tensorboard.compat.proto.event_pb2", "tensorboard")
        self._records = import_extra("tensorboard.summary.writer.record_writer", "tensorboard")

    def restart(self, metrics: list[Metrics]) -> None:
        """Write all events again, so that a resumed run shows each iteration once."""
        self.path.parent.mkdir(exist_ok=True)
        self._write("wb", [self._events.Event(wall_time=time.time(), file_version="brain.Event:2")])
        self._write("ab", [self._event(line) for line in metrics])

    def add(self, line: Metrics) -> None:
        self._write("ab", [self._event(line)])

    def _event(self, line: Metrics) -> Any:
        event = self._events.Event(wall_time=time.time(), step=line["iteration"])
        seats = {f"results_by_seat/{s}": x for s, x in enumerate(line.get("results_by_seat", []))}
        for name, value in (line | seats).items():
            if isinstance(value, int | float) and name not in ("iteration", "format_version"):
                event.summary.value.add(tag=name, simple_value=value)
        return event

    def _write(self, mode: str, events: list[Any]) -> None:
        with files.naming(self.path), self.path.open(mode) as file:
            for event in events:
                self._records.RecordWriter(file).write(event.SerializeToString())
