"""What a run folder holds so far. Reading it changes nothing, so the run may be in progress."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from azero import files
from azero.agent.agent import CONFIG_NAME
from azero.settings import convert
from azero.training.config import Config
from azero.training.curve import Curve, fit_curve
from azero.training.folder import require_run
from azero.training.history import read_metrics
from azero.training.measures import Metrics


@dataclass(frozen=True)
class Record:
    name: str
    folder: Path
    config: Config
    history: list[Metrics]

    @cached_property
    def curve(self) -> Curve | None:
        return fit_curve(self.history)

    def series(self, metric: str) -> tuple[list[float], list[float]]:
        """Its minutes and values."""
        lines = [line for line in self.history if metric in line]
        return [line["seconds"] / 60 for line in lines], [line[metric] for line in lines]


def read_records(folders: list[Path]) -> list[Record]:
    """A sweep's folder stands for its runs."""
    runs = list[Path]()
    for folder in folders:
        inner = sorted(path.parent for path in folder.glob(f"*/{CONFIG_NAME}"))
        runs += inner if inner and not (folder / CONFIG_NAME).is_file() else [folder]
        require_run(runs[-1])
    names = [run.resolve().name for run in runs]
    return [
        Record(
            name if names.count(name) == 1 else str(run),
            run,
            convert(files.read_toml(run / CONFIG_NAME), Config),
            read_metrics(run),
        )
        for name, run in zip(names, runs, strict=True)
    ]
