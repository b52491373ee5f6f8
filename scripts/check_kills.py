"""Kills runs at random moments, and checks that each ends exactly as an unbroken one does.

    python scripts/check_kills.py --kills 100

A third of the kills wait until a file is being written, a tenth come while the process starts, and
the rest come at any time in training. A run that gets to its end is compared, and a new one begins.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from typing import Any

import azero
from azero.core import files
from azero.training.storage.metrics_log import read_metrics

ITERATIONS = 12
CONFIG = f"""
game = "xo(5,5,4)"
iterations = {ITERATIONS}
workers = 2
network = {{ blocks = 2, channels = 16 }}
selfplay.games = 48
training.replay_size = 1500
rating = {{ share = 0.5, sims = 4, gate = 0.4, gate_games = 8 }}
"""
TRAIN = """
import azero, os, sys
from azero.training import api
warm_up = api.warm_up
api.warm_up = lambda run: (warm_up(run), print(flush=True))
config, run = sys.argv[1:]
azero.resume(run) if os.path.exists(run + "/config.toml") else azero.train(config, out=run)
"""


def outcome(run: Path) -> Any:
    """All but the timings: the model, the last checkpoint with its replay, and the metrics."""
    last = run / "checkpoints" / f"iteration-{ITERATIONS:09}.safetensors"
    arrays, header = files.load(last, "checkpoint")
    parts = [last.with_name(f"replay-{number:09}.safetensors") for number in header["replay"]]
    return (
        [path.read_bytes() for path in (run / "model.safetensors", *parts)],
        {name: array.tobytes() for name, array in arrays.items()},
        [{k: v for k, v in line.items() if "second" not in k} for line in read_metrics(run)],
    )


def is_saving(run: Path) -> bool:
    return bool(files.unfinished(run, "*") or files.unfinished(run / "checkpoints", "*"))


def was_killed(config: Path, run: Path, seconds: float, rng: Random) -> bool:
    command, luck = [sys.executable, "-c", TRAIN, str(config), str(run)], rng.random()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        if luck < 0.1:
            time.sleep(rng.uniform(0, 1.5))
        else:
            process.stdout.readline()
            time.sleep(rng.uniform(0, seconds / 4))
        while luck > 2 / 3 and process.poll() is None and not is_saving(run):
            pass
        process.kill()
    if process.returncode > 0:
        sys.exit(f"{run.name} failed.")
    return process.returncode < 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, kills, inside_a_save, runs = Random(options.seed), 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "config.toml")).write_text(CONFIG)
        unbroken = azero.train(config, out=Path(folder, "unbroken"))
        seconds = read_metrics(unbroken)[-1]["seconds"]
        while kills < options.kills:
            run = Path(folder, f"run{(runs := runs + 1)}")
            while len(read_metrics(run)) < ITERATIONS and was_killed(config, run, seconds, rng):
                kills, inside_a_save = kills + 1, inside_a_save + is_saving(run)
            if outcome(azero.resume(run)) != outcome(unbroken):
                sys.exit(f"{run.name} differs from the unbroken run.")
    print(
        f"{kills} kills, {inside_a_save} with a file half written: all {runs} runs are identical."
    )


if __name__ == "__main__":
    main()
