"""Training from Python."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from azero.errors import InputError
from azero.game.loading import sources
from azero.game.loading.registry import GameLike, load_game
from azero.parallel.cluster.connection import connect
from azero.parallel.workers import Cluster
from azero.training.budget import Budget
from azero.training.config import Config, dotted, make_config, presets, read_values
from azero.training.data.example_files import examples_from_tuples, read_examples, read_game_ids
from azero.training.data.holdout import Source, Split, hold_out
from azero.training.loop import learn
from azero.training.run import Run
from azero.training.starting_point import starting_point
from azero.training.warm_up import warm_up

Location = str | os.PathLike[str]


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
) -> Path:
    """Do what `azero train` does, silently, and return the run folder.

    `overrides` has dotted keys, like `--set`. `examples` is a file, a list of files, or a list of
    (board, pi, v) tuples. `start_from` is a model, whose network is the one to begin with.
    `ray` is the address of a cluster, which then plays the games.
    """
    flags = given(minutes=minutes, iterations=iterations, seed=seed, workers=workers, device=device)
    source = config if isinstance(config, str | os.PathLike) else load_game(config).source
    changes = {**(overrides or {}), **flags}
    with connect(ray) as cluster:
        return _finish(start_run(source, out, changes, examples, start_from, cluster))


def resume(
    run: Location,
    *,
    minutes: float | None = None,
    iterations: int | None = None,
    device: str | None = None,
    ray: str | None = None,
) -> Path:
    """Carry a run on to its own budget, or to a new total."""
    changes = given(minutes=minutes, iterations=iterations, device=device)
    with connect(ray) as cluster:
        return _finish(Run.open(Path(run), changes, cluster))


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
    return Run.create(folder, config, data, start, cluster, "selfplay.games" not in asked)


def _slug(source: str) -> str:
    reference = sources.Reference.parse(source)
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


def _finish(opening: AbstractContextManager[Run]) -> Path:
    with opening as run:
        warm_up(run)
        for _ in learn(run, Budget(run)):
            pass
    return run.folder
