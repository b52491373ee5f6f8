"""Time and memory at ten times the usual replay, simulations and examples, on Connect Four.

Memory is the peak that Python and NumPy allocate, in a pass of its own.
"""

import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from msgspec.structs import replace

from azero.training.settings.request import load_config
from azero.training.data.example_files import read_examples, write_examples
from azero.training.data.examples import Examples
from azero.training.run import Run, untrained_agent
from azero.training.selfplay.games import SelfPlay

ROUNDS = 3
CONFIG = load_config("connect4", {"iterations": 1})
AGENT = untrained_agent(CONFIG)

Work = Callable[[], object]


def play(sims: int, games: int) -> Examples:
    search = replace(CONFIG.search, sims=sims)
    selfplay = SelfPlay(AGENT.game, AGENT.freeze(), search, CONFIG.selfplay, seed=0)
    return selfplay.play(np.arange(games), CONFIG.workers).examples


def resume_train_and_save(folder: Path, part: Examples, size: int) -> Work:
    with Run.create(folder, CONFIG) as run:
        run.replay.parts = dict.fromkeys(range(size // len(part)), part)
        run.save()

    def work() -> None:
        with Run.open(folder, {}) as run:
            run.learner.train(run.replay, 100, 0.001, np.random.default_rng(0), lambda: False)
            run.save()

    return work


def read_file(path: Path, part: Examples, size: int) -> Work:
    write_examples(path, part.take(np.arange(size) % len(part)), AGENT.game)
    return partial(read_examples, path, AGENT.game)


def seconds(work: Work) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def megabytes(work: Work) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def compare(name: str, usual: Work, tenfold: Work) -> None:
    usual()  # loads the kernels
    small, large = megabytes(usual), megabytes(tenfold)
    ratio = median(seconds(tenfold) / seconds(usual) for _ in range(ROUNDS))
    print(f"{name}: time x{ratio:.1f}, memory x{large / small:.1f} ({large:.0f} MB)", flush=True)


def main() -> None:
    part = play(8, 1024)
    with tempfile.TemporaryDirectory() as folder:
        runs = (resume_train_and_save(Path(folder, f"{n}"), part, n) for n in (300_000, 3_000_000))
        compare("a replay of 3,000,000: resume, 100 steps and a save", *runs)
        compare("160 simulations: 128 games", partial(play, 16, 128), partial(play, 160, 128))
        reads = (read_file(Path(folder, f"{n}.npz"), part, n) for n in (100_000, 1_000_000))
        compare("a file of 1,000,000 examples: read and check", *reads)


if __name__ == "__main__":
    main()
