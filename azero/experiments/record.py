"""What a run folder holds so far. Reading it changes nothing, so the run may be in progress."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from azero.agent.agent import CHECKPOINTS_NAME
from azero.core import files
from azero.formats.run_config import CONFIG_NAME
from azero.training.evaluation.curve import Curve, fit_curve
from azero.training.evaluation.metrics import Metrics
from azero.training.settings.config import Config, Values, checked
from azero.training.settings.defaults import resolve
from azero.training.settings.facts import UNKNOWN_GAME, Machine
from azero.training.settings.reading import run_values
from azero.training.storage.folder import require_run
from azero.training.storage.metrics_log import METRICS_NAME, read_metrics


@dataclass(frozen=True)
class Record:
    name: str
    folder: Path
    config: Config
    settings: Values  # as the folder has them
    metrics: list[Metrics]

    @cached_property
    def curve(self) -> Curve | None:
        return fit_curve(self.metrics)

    def series(self, metric: str) -> tuple[list[float], list[float]]:
        """Return the minutes at which a metric was recorded, and its values."""
        lines = [line for line in self.metrics if metric in line]
        return [line["seconds"] / 60 for line in lines], [line[metric] for line in lines]


def read_records(folders: list[Path]) -> list[Record]:
    """Read these run folders. Any other folder stands for all the runs inside it."""
    found = [run for folder in folders for run in list(_runs_in(folder)) or [folder]]
    runs = list({run.resolve(): run for run in found}.values())
    for run in runs:
        require_run(run)
    records = []
    for name, run in zip(short_names(runs), runs, strict=True):
        values, config = read_record_config(run)
        metrics = read_metrics(run)
        records.append(Record(name, folder=run, config=config, settings=values, metrics=metrics))
    return records


class StoredConfig(NamedTuple):
    values: Values
    config: Config


def read_record_config(folder: Path) -> StoredConfig:
    """No rules are loaded, so nothing that the config names is run."""
    values = run_values(folder, used=())
    return StoredConfig(values, resolve(checked(values), UNKNOWN_GAME, Machine.here()))


def _runs_in(folder: Path) -> Iterator[Path]:
    for parent, inner, names in os.walk(folder):
        is_run = CONFIG_NAME in names and (METRICS_NAME in names or CHECKPOINTS_NAME in inner)
        inner[:] = [] if is_run else sorted(name for name in inner if not name.startswith("."))
        if is_run:
            yield Path(parent)


def short_names(folders: Sequence[Path]) -> list[str]:
    """Name each folder by the fewest parts of its path that tell it from the others."""
    paths = [folder.resolve().parts for folder in folders]
    while len(paths) > 1 and len({path[-1] for path in paths}) == 1 and min(map(len, paths)) > 1:
        paths = [path[:-1] for path in paths]
    tails = Counter(path[-length:] for path in paths for length in range(1, len(path) + 1))
    shortest = (
        next((path[-n:] for n in range(1, len(path)) if tails[path[-n:]] == 1), path)
        for path in paths
    )
    return [files.readable(str(Path(*parts))) for parts in shortest]
