"""Memory, disk and the cost of saving, over one long run. Needs `pip install psutil`.

python scripts/bench_endurance.py connect4 --minutes 30 --out runs/endurance
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import psutil

from azero.core import files
from azero.training.api import start_run
from azero.training.budget import Budget
from azero.training.loop import learn
from azero.training.warm_up import warm_up

FULL = 0.95  # of the replay's limit: it holds whole iterations
WINDOW = 10  # iterations


def timed(function: Callable[..., Any], seconds: list[float]) -> Callable[..., None]:
    def call(*arguments: Any) -> None:
        started = time.perf_counter()
        function(*arguments)
        seconds.append(time.perf_counter() - started)

    return call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--out", type=Path, required=True)
    options, saving = parser.parse_args(), list[float]()
    minutes, memory, disk = list[float](), list[float](), list[float]()
    with (
        start_run(options.config, options.out, {"minutes": options.minutes}) as run,
        patch.object(run, "save", timed(run.save, saving)),
        patch.object(files, "append", timed(files.append, saving)),
    ):
        warm_up(run)
        for line in learn(run, Budget(run)):
            if minutes or line["replay"] >= FULL * run.replay.limit:
                minutes.append(line["seconds"] / 60)
                memory.append(psutil.Process().memory_info().rss / 1e6)
                disk.append(sum(path.stat().st_size for path in run.folder.rglob("*")) / 1e6)
    print(f"Saving took {sum(saving) / run.seconds:.2%} of {run.iteration} iterations.")
    if not minutes:
        raise SystemExit("The replay never filled up.")
    print(f"From minute {minutes[0]:.0f}, when the replay was full, to the end:")
    for name, sizes in {"memory": memory, "disk": disk}.items():
        first, last = median(sizes[:WINDOW]), median(sizes[-WINDOW:])
        growth = last / first - 1
        print(f"  {name}: {first:.0f} to {last:.0f} MB ({growth:+.1%}), {max(sizes):.0f} at most")


if __name__ == "__main__":
    main()
