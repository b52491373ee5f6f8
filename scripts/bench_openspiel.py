"""Trains one iteration, with no config, on every OpenSpiel game that azero accepts.

It prints the time that each took, and the peak of the resident memory summed over all processes.
Needs the extra `openspiel`, and `pip install psutil`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from azero.authoring.adapters.openspiel import playable_games

LIMIT_MB = 2000
TRAIN = "import azero, sys; azero.train(sys.argv[1], out=sys.argv[2], iterations=1, minutes=3)"


def megabytes(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        family = [process, *process.children(recursive=True)]
        return float(sum(member.memory_info().rss for member in family)) / 1e6
    return 0


def trains(name: str) -> bool:
    started, peak = time.perf_counter(), 0.0
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-c", TRAIN, f"openspiel:{name}", folder]
        with subprocess.Popen(command, stderr=log) as process:
            while process.poll() is None:
                peak = max(peak, megabytes(psutil.Process(process.pid)))
                time.sleep(0.1)
        log.seek(0)
        failure = log.read().strip().splitlines()[-1:] if process.returncode else []
        lines = [] if process.returncode else Path(folder, "metrics.jsonl").read_text().splitlines()
    summary = "{games} games, {sims_per_second:,.0f} simulations/s"
    outcome = summary.format(**json.loads(lines[0])) if lines else f"FAILED {failure or 'in time'}"
    print(f"{name:24} {time.perf_counter() - started:4.0f} s {peak:5.0f} MB  {outcome}", flush=True)
    return bool(lines) and peak <= LIMIT_MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", help="default: all")
    names = parser.parse_args().games or playable_games()
    failed = [name for name in names if not trains(name)]
    print(f"{len(names) - len(failed)} of {len(names)} trained within {LIMIT_MB} MB.", *failed)
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
