"""Training from Python."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from azero.authoring.loading import sources
from azero.authoring.loading.registry import GameLike, load_game
from azero.errors import InputError
from azero.parallel.cluster.connection import connect
from azero.parallel.workers import Cluster
from azero.training.data.example_files import examples_from_tuples, read_examples, read_game_ids
from azero.training.data.holdout import Source, Split, hold_out
from azero.training.evaluation.metrics import Metrics
from azero.training.loop import learn
from azero.training.progress import advance, progress_bar
from azero.training.run import Run, create_run, open_run
from azero.training.settings.reading import read_values
from azero.training.settings.request import Request
from azero.training.starting_point import starting_point

Location = str | os.PathLike[str]
OnIteration = Callable[[Metrics], object]


def train(
    config: Location | GameLike,
    *,
    out: Location | None = None,
    minutes: float | None = None,
    iterations: int | None = None,
    seed: int | None = None,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    examples: Location | Sequence[Any] | None = None,
    start_from: Location | None = None,
    device: str | None = None,
    ray: str | None = None,
    on_iteration: OnIteration | None = None,
    progress: bool = False,
) -> Path:
    """Do what `azero train` does, silently unless `progress` is set, and return the run folder.

    `overrides` has dotted keys, like `--set`. `examples` is a file, a list of files, or a list of
    (board, pi, v) tuples. `start_from` is a model, whose network is the one to begin with.
    `ray` is the address of a cluster, which then plays the games. `on_iteration` gets the metrics
    of each iteration once it is saved, and stops the run by returning True.
    """
    flags = given(minutes=minutes, iterations=iterations, seed=seed, workers=workers, device=device)
    source = config if isinstance(config, str | os.PathLike) else load_game(config).source
    changes = {**(overrides or {}), **flags}
    with connect(ray) as cluster:
        opening = start_run(source, out, changes, examples, start_from, cluster)
        return _finish(opening, on_iteration, progress)


def resume(
    run: Location,
    *,
    minutes: float | None = None,
    iterations: int | None = None,
    device: str | None = None,
    ray: str | None = None,
    on_iteration: OnIteration | None = None,
    progress: bool = False,
) -> Path:
    """Carry a run on to its own budget, or to a new total."""
    changes = given(minutes=minutes, iterations=iterations, device=device)
    with connect(ray) as cluster:
        return _finish(open_run(Path(run), changes, cluster), on_iteration, progress)


def given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def start_run(
    source: Location,
    out: Location | None,
    overrides: Mapping[str, Any],
    examples: Location | Sequence[Any] | None = None,
    start_from: Location | None = None,
    cluster: Cluster | None = None,
) -> AbstractContextManager[Run]:
    if sources.loading:
        raise InputError(
            f"{sources.loading[-1]} starts training when it is loaded. "
            'Put that call under `if __name__ == "__main__":`.'
        )
    source = os.fspath(source)
    without_selfplay = {} if examples is None else {"selfplay.games": 0}
    request = Request.of(read_values(source), {**overrides, **without_selfplay})
    start = None
    if start_from is not None:
        start, request = starting_point(Path(start_from), request)
    folder = Path("runs", _slug(source)) if out is None else Path(out)
    data = None if examples is None else _gather(examples, request)
    return create_run(folder, request, data, start, cluster)


def _slug(source: str) -> str:
    reference = sources.Reference.parse(re.sub("(?i)^(azg|openspiel):", "", source))
    if reference and reference.place.endswith(".py"):
        source = Path(reference.place).stem + reference.options
    name = Path(source).stem if Path(source).is_file() else source.lower()
    return re.sub(r"[^\w-]+", "-", name.replace("=", "")).strip("-")


def _gather(examples: Location | Sequence[Any], request: Request) -> Split:
    items = [examples] if isinstance(examples, str | os.PathLike) else list(examples)
    config = request.config()
    game = request.game
    parts = list[Source]()
    if not items:
        raise InputError("The list of examples is empty.")
    if all(isinstance(item, str | os.PathLike) for item in items):
        for path in map(Path, items):
            part = read_examples(path, game)
            parts.append((part, read_game_ids(path, len(part))))
    else:
        parts.append((examples_from_tuples(items, game), None))
    to_values = config.search.scale.to_values
    scaled = [(replace(part, values=to_values(part.values)), ids) for part, ids in parts]
    return hold_out(scaled, config.training.holdout)


def _finish(
    opening: AbstractContextManager[Run], on_iteration: OnIteration | None, progress: bool
) -> Path:
    if not (on_iteration is None or callable(on_iteration)):
        raise InputError("`on_iteration` must be a function that takes an iteration's metrics.")
    stop = Event()
    with (
        opening as run,
        progress_bar(run, disable=not progress) as bar,
        closing(learn(run, stop.is_set)) as iterations,
    ):
        for metrics in iterations:
            if "elo" in metrics:
                bar.set_postfix_str(f"Elo {metrics['elo']:+z.0f}", refresh=False)
            advance(bar, run)
            answer = on_iteration and on_iteration(deepcopy(metrics))
            if answer is True or answer is np.True_:  # `file.write` gives a number
                stop.set()
        advance(bar, run)
    return run.folder
