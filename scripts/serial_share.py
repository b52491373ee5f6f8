"""Times the parts of an iteration that has the size and the processes of a larger machine.

`bench_scaling.py` runs this. Everything takes turns on one core, and the learner has one thread.
"""

import json
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil
from msgspec.structs import replace

from azero.core import files
from azero.nn.kernels.lockstep import Lockstep
from azero.nn.optimizers import Optimizer
from azero.training.api import start_run
from azero.training.budget import Budget
from azero.training.settings.request import load_config
from azero.training.settings.config import Config
from azero.training.learner.batches import Batches
from azero.training.learner.learner import Learner
from azero.training.loop import learn
from azero.training.run import Run
from azero.training.selfplay.games import SelfPlay
from azero.training.warm_up import warm_up

SENDING = "sending and joining games"
PARTS = (
    (Lockstep, "run", "gradients"),
    (Optimizer, "apply_gradients", "the optimiser"),
    (Batches, "_fill", "sampling"),
    (Learner, "train", "the rest of a step"),
    (Run, "save_iteration", "saving"),
    (SelfPlay, "play", SENDING),
)


class Stopwatch:
    """Charges the time to the innermost part that is running."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._parts, self._since = ["metrics and the rest"], _clocks()

    def timed(self, function: Callable[..., Any], part: str) -> Callable[..., Any]:
        @wraps(function)
        def wrapper(*arguments: Any) -> Any:
            self._charge()
            self._parts.append(part)
            try:
                return function(*arguments)
            finally:
                self._charge()
                self._parts.pop()

        return wrapper

    def lap(self) -> dict[str, float]:
        self._charge()
        seconds, self.seconds = self.seconds, defaultdict(float)
        return seconds

    def _charge(self) -> None:
        part, now = self._parts[-1], _clocks()
        elapsed, worked = now - self._since
        self.seconds[part] += worked if part == SENDING else elapsed  # the helpers play meanwhile
        self._since = now


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def save_examples_first(watch: Stopwatch) -> None:
    """A run packs and writes them beside the learner. Only the writing needs no GIL."""

    def save(run: Run) -> nullcontext[None]:
        with patch.object(files, "write", watch.timed(files.write, "writing")):
            run._checkpoints.save_parts(run.replay.parts)
        return nullcontext()

    patch.object(Run, "saving_examples", watch.timed(save, "saving")).start()


def helpers_seconds() -> np.ndarray:
    helpers = sorted(psutil.Process().children(), key=lambda helper: helper.pid)
    return np.array([sum(helper.cpu_times()[:2]) for helper in helpers])


def costs_by_batch(run: Run, sizes: list[int], watch: Stopwatch) -> list[float]:
    """Return what an example's gradients cost at each size, against the run's own batch size."""
    settings, rng, rounds = run.config.training, np.random.default_rng(0), []
    sizes = [settings.batch_size, *sizes]
    learners = [Learner(run.agent.copy(), replace(settings, batch_size=n), 1) for n in sizes]

    def cost(learner: Learner, size: int) -> float:
        steps, _ = 2 * settings.batch_size // size, watch.lap()
        learner.train(run.replay, steps, 0.0, rng, lambda: False)
        return watch.lap()["gradients"] / (steps * size)

    for _ in range(9):
        whole, *others = map(cost, learners, sizes)
        rounds.append(np.divide(others, whole))
    return list(np.median(rounds, axis=0))


def main() -> None:
    game, cores, overrides = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    patch("loky.cpu_count", lambda: cores).start()
    config, watch = load_config(game, overrides), Stopwatch()
    threads, workers = config.split_cores(has_cluster=False)
    patch.object(Config, "split_cores", lambda *_, **__: (1, workers)).start()
    for owner, method, part in PARTS:
        setattr(owner, method, watch.timed(getattr(owner, method), part))
    save_examples_first(watch)
    overrides |= {
        "iterations": 2,  # the first has no restarts, and fills the caches
        "selfplay.games": config.selfplay.games,
        "training.batch_size": config.training.batch_size,
    }
    with tempfile.TemporaryDirectory() as folder, start_run(game, folder, overrides) as run:
        warm_up(run)
        next(iterations := learn(run, Budget(run)))
        before, _ = helpers_seconds(), watch.lap()
        next(iterations)
        serial, playing = watch.lap(), helpers_seconds() - before
        usual = load_config(game, {"workers": 1}).training.batch_size
        alone, split = costs_by_batch(run, [usual, config.training.batch_size // threads], watch)
    del serial["writing"]
    serial["waiting for the last games"] = playing.max() - playing.mean()
    shared = {"playing": playing.sum(), "gradients": serial.pop("gradients") * alone}
    print(json.dumps({"serial": serial, "splitting": split / alone, **shared}))


if __name__ == "__main__":
    main()
