"""A sweep file, and the runs that it asks for."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta

from azero.agent.agent import read_model
from azero.authoring.check.checker import require_sound
from azero.core import files
from azero.core.limits import DEFAULT_SIMS, MAX_GAMES, MAX_RUNS, MAX_SEED, MAX_SIMS, MAX_WORKERS
from azero.core.settings import Settings, convert, dotted
from azero.errors import DamagedError, InputError
from azero.experiments.record import read_record_config
from azero.formats import upgrade
from azero.formats.identity import difference
from azero.formats.run_config import CONFIG_NAME, FILE_KEYS
from azero.training.api import given
from azero.training.evaluation.evaluator import CheckpointEvaluator
from azero.training.settings.config import RESOURCE_KEYS, Config
from azero.training.settings.reading import anchor_paths, read_values
from azero.training.settings.request import Request
from azero.training.state import new_agent
from azero.training.storage.folder import refuse_used_folder, require_run

_SET_BY_THE_SWEEP = "seed", "minutes", "iterations"

Overrides = dict[str, Any]


class _Change(NamedTuple):
    """Something that a run has beside the grid's values."""

    title: str
    folder_word: str
    overrides: Overrides


class SweepSettings(Settings, frozen=True, kw_only=True):
    format_version: int = files.FORMAT_VERSION
    base: str
    seeds: Annotated[list[Annotated[int, Meta(ge=0, le=MAX_SEED)]], Meta(min_length=1)] = (
        msgspec.field(default_factory=lambda: [0])
    )
    minutes: float | None = None
    iterations: int | None = None
    workers: Annotated[int, Meta(ge=1, le=MAX_WORKERS)] = 1  # for each run
    games: Annotated[int, Meta(ge=2, le=MAX_GAMES)] = 40  # for each pairing of the tournament
    sims: Annotated[int, Meta(ge=0, le=MAX_SIMS)] = DEFAULT_SIMS
    grid: dict[str, Any] = msgspec.field(default_factory=dict)
    alone: dict[str, Any] = msgspec.field(default_factory=dict)
    steps: dict[str, dict[str, Any]] = msgspec.field(default_factory=dict)  # by name, in order


@dataclass(frozen=True)
class Trial:
    setting: str  # what it changes in the base
    config: Config
    folder: Path

    @property
    def named(self) -> dict[str, str]:
        """The files and commands that the sweep names, which are used whatever the folder says."""
        values = self.config.values()
        return {key: values[key] for key in FILE_KEYS}


def plan_sweep(path: Path, out: Path) -> tuple[SweepSettings, list[Trial]]:
    """Read a sweep file and check every run that it asks for. Nothing is written."""
    sweep = convert(files.read_toml(path), SweepSettings)
    files.check_version(path, sweep.format_version)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is not a folder.")
    settings = _settings(sweep)
    base = read_values(sweep.base, path.parent)
    budget = given(minutes=sweep.minutes, iterations=sweep.iterations)
    trials = list[Trial]()
    for number, (combination, change) in enumerate(settings, 1):
        chosen = combination | change.overrides
        titles = [f"{key}={value}" for key, value in combination.items()]
        setting = " ".join([*titles, change.title]).strip() or "base"
        overrides = {"workers": sweep.workers} | budget | anchor_paths(dotted(chosen), path.parent)
        try:
            request = Request.of(base, overrides)
            config = request.config()
            new_agent(config, request.game)
            CheckpointEvaluator(request.game, config, out, workers=1)
            require_sound(request.game)
            if not config.selfplay.games:
                raise InputError("'selfplay.games' cannot be 0 in a sweep.")
        except InputError as error:
            raise InputError(f"With {setting}: {error}") from None
        words = map(str, [*combination.values(), change.folder_word])
        name = re.sub(r"[^\w.]+", "-", "-".join(words))[:60].strip("-.") or "base"
        if any(trial.folder.name.lower().startswith(f"{name}-seed".lower()) for trial in trials):
            name += f"-{number}"
        for seed in sweep.seeds:
            own = msgspec.structs.replace(config, seed=seed)
            trials.append(Trial(setting, own, out / f"{name}-seed{seed}"))
            _require_free_or_same(trials[-1], request)
    return sweep, trials


def _settings(sweep: SweepSettings) -> list[tuple[Overrides, _Change]]:
    """Return each combination from the grid: as it is, with each of `[alone]`, and at each step."""
    grid = dotted(sweep.grid)
    alone = dotted(sweep.alone)
    if twice := sorted(grid.keys() & alone.keys()):
        raise InputError(f"'{twice[0]}' is in both [grid] and [alone].")
    for key, values in {**grid, **alone, "seeds": sweep.seeds}.items():
        table = "[alone]" if key in alone else "the grid"
        if key in _SET_BY_THE_SWEEP:
            raise InputError(f"'{key}' cannot be in {table}. Set seeds and the budget above it.")
        if not isinstance(values, list) or not values:
            raise InputError(f"'{key}' in {table} must be a list of values, not {values!r}.")
        if len(set(map(repr, values))) < len(values):
            raise InputError(f"'{key}' has a value twice: {values}.")
    changes = [_Change("", "", {})]
    for key, values in alone.items():
        changes += [_Change(f"{key}={own}", str((key, own)), {key: own}) for own in values]
    so_far = Overrides()
    for number, (name, step) in enumerate(sweep.steps.items(), 1):
        so_far = so_far | dotted(step)
        if taken := sorted(so_far.keys() & {*_SET_BY_THE_SWEEP, *grid}):
            raise InputError(f"'{taken[0]}' cannot be in a step, since the sweep sets it.")
        changes.append(_Change(f"step {number}: {name}", f"{number}-{name}", so_far))
    if (runs := len(sweep.seeds) * len(changes) * math.prod(map(len, grid.values()))) > MAX_RUNS:
        raise InputError(f"This sweep has {runs} runs, and the limit is {MAX_RUNS}.")
    combinations = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    return list(product(combinations, changes))


def _require_free_or_same(trial: Trial, request: Request) -> None:
    """A run of an earlier release has other defaults, which it keeps."""
    if not (trial.folder / CONFIG_NAME).exists():
        refuse_used_folder(trial.folder)
        return
    require_run(trial.folder)
    stored = read_record_config(trial.folder)
    old = stored.config.values()
    new = trial.config.values()
    hyperparameters = new.keys() - RESOURCE_KEYS.keys()
    compared = {*request.given, *_SET_BY_THE_SWEEP} - RESOURCE_KEYS.keys()
    if not upgrade.has_earlier_defaults(stored.values):
        compared = hyperparameters | {*_SET_BY_THE_SWEEP}
    if not stored.values.get("rating.anchor"):
        compared -= {"rating.anchor"}
    if changed := sorted(key for key in compared if old.get(key) != new.get(key)):
        raise InputError(
            f"{trial.folder} holds a run with another {', '.join(changed)}. Name another --out."
        )
    with suppress(DamagedError):  # the run mends its model as it resumes
        if (model := trial.folder / files.MODEL_NAME).exists():
            _, _, header = read_model(model)
            if other := difference(header, request.game):
                raise InputError(f"{trial.folder} holds a run for {other}. Name another --out.")
