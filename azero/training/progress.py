"""The bar that shows how much of a run's budget is spent. It is text, so Jupyter shows it too."""

from typing import Any

from tqdm import tqdm

from azero.training.budget import share_spent
from azero.training.run import Run

_LAYOUT = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def progress_bar(run: Run, **options: Any) -> "tqdm[Any]":
    return tqdm(total=1.0, initial=_spent(run), bar_format=_LAYOUT, **options)


def advance(bar: "tqdm[Any]", run: Run) -> None:
    bar.update(_spent(run) - bar.n)


def _spent(run: Run) -> float:
    return min(1.0, share_spent(run.config, run.state.iteration, run.state.seconds))
