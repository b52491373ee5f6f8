"""Training from Python."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from azero.core.settings import dotted
from azero.errors import InputError
from azero.game.loading import sources
from azero.game.loading.registry import GameLike, load_game
from azero.parallel.cluster.connection import connect
from azero.parallel.workers import Cluster
from azero.training.budget import Budget
from azero.training.config import Config, make_config, presets, read_values
from azero.training.data.example_files import examples_from_tuples, read_examples, read_game_ids
from azero.training.data.holdout import Source, Split, hold_out
from azero.training.evaluation.metrics import Metrics
from azero.training.loop import learn
from azero.training.progress import advance, progress_bar
from azero.training.run import Run
from azero.training.starting_point import starting_point
from azero.training.warm_up import warm_up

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
        return _finish(Run.open(Path(run), changes, cluster), on_iteration, progress)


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
    values = read_values(source)
    changes = {**overrides, **({} if examples is None else {"selfplay.games": 0})}
    config, start = make_config(values, changes), None
    if start_from is not None:
        start, config = starting_point(Path(start_from), config, values, changes)
    folder = Path("runs", _slug(source)) if out is None else Path(out)
    data = None if examples is None else _gather(examples, config)
    asked = dotted(changes) | ({} if source.lower() in presets() else dotted(values))
    return Run.create(folder, config, data, start, cluster, asked)


def _slug(source: str) -> str:
    reference = sources.Reference.parse(re.sub("(?i)^(azg|openspiel):", "", source))
    if reference and reference.place.endswith(".py"):
        source = Path(reference.place).stem + reference.options
    name = Path(source).stem if Path(source).is_file() else source.lower()
    return re.sub(r"[^\w-]+", "-", name.replace("=", "")).strip("-")


def _gather(examples: Location | Sequence[Any], config: Config) -> Split:
    items = [examples] if isinstance(examples, str | os.PathLike) else list(examples)
    game, parts = load_game(config.game), list[Source]()
    if not items:
        raise InputError("The list of examples is empty.")
    if all(isinstance(item, str | os.PathLike) for item in items):
        for path in map(Path, items):
            parts.append((part := read_examples(path, game), read_game_ids(path, len(part))))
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
    with opening as run:
        warm_up(run)
        budget = Budget(run)
        with progress_bar(budget, disable=not progress) as bar, closing(learn(run, budget)) as loop:
            for metrics in loop:
                if "elo" in metrics:
                    bar.set_postfix_str(f"Elo {metrics['elo']:+z.0f}", refresh=False)
                advance(bar, budget)
                answer = on_iteration and on_iteration(deepcopy(metrics))
                if answer is True or answer is np.True_:  # `file.write` gives a number
                    budget.give_up()
            advance(bar, budget)
    return run.folder
