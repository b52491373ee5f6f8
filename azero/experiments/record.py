"""What a run folder holds so far. Reading it changes nothing, so the run may be in progress."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from azero.agent.agent import CONFIG_NAME
from azero.core import files
from azero.core.settings import convert
from azero.training.config import Config
from azero.training.evaluation.curve import Curve, fit_curve
from azero.training.evaluation.metrics import Metrics
from azero.training.storage.folder import require_run
from azero.training.storage.metrics_log import read_metrics


@dataclass(frozen=True)
class Record:
    name: str
    folder: Path
    config: Config
    metrics: list[Metrics]

    @cached_property
    def curve(self) -> Curve | None:
        return fit_curve(self.metrics)

    def series(self, metric: str) -> tuple[list[float], list[float]]:
        """Return the minutes at which a metric was recorded, and its values."""
        lines = [line for line in self.metrics if metric in line]
        return [line["seconds"] / 60 for line in lines], [line[metric] for line in lines]


def read_records(folders: list[Path]) -> list[Record]:
    """Read these run folders. A sweep's folder stands for its runs."""
    runs = list[Path]()
    for folder in folders:
        inner = sorted(path.parent for path in folder.glob(f"*/{CONFIG_NAME}"))
        runs += inner if inner and not (folder / CONFIG_NAME).is_file() else [folder]
        require_run(runs[-1])
    names = [run.resolve().name for run in runs]
    labels = [
        name if names.count(name) == 1 else str(run) for name, run in zip(names, runs, strict=True)
    ]
    configs = [convert(files.read_toml(run / CONFIG_NAME), Config) for run in runs]
    return list(map(Record, labels, runs, configs, map(read_metrics, runs)))
