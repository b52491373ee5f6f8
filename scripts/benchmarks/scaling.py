"""How much faster whole training runs get with more cores.

Each run is a new process on that many cores, with the default settings for them. Only the network
and the simulations are fixed, so that an example is the same work in every run.
"""

import argparse
import json
from statistics import median

from azero.parallel.threads import core_count

from .checkouts import HERE, run_in

TRAIN = """
import json, os, sys, tempfile, tomllib
game = sys.argv[1]
cores, seconds, overrides = map(json.loads, sys.argv[2:])
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
import azero
with tempfile.TemporaryDirectory() as folder:
    run = azero.train(game, out=folder, minutes=seconds / 60, workers=cores, overrides=overrides)
    batch = tomllib.loads((run / "config.toml").read_text())["training"]["batch_size"]
    first, *lines = [json.loads(line) for line in open(run / "metrics.jsonl")][:-1]
spent = lines[-1]["seconds"] - first["seconds"]
made = sum(line["positions"] for line in lines)
trained_on = batch * sum(line["steps"] for line in lines)
print(json.dumps({"made": made / spent, "trained on": trained_on / spent}))
"""


def measure(game: str, overrides: str, options: argparse.Namespace) -> None:
    rounds = [
        [run_in(HERE, TRAIN, game, n, options.seconds, overrides) for n in options.cores]
        for _ in range(options.rounds)
    ]
    print(f"{game}: examples a second, and the ratio to {options.cores[0]} of the cores")
    for place, cores in enumerate(options.cores):
        columns = (
            f"{median(runs[place][key] for runs in rounds):9,.0f} {key} "
            f"(x{median(runs[place][key] / runs[0][key] for runs in rounds):.1f})"
            for key in rounds[0][0]
        )
        print(f"  {cores:3} cores:", ", ".join(columns), flush=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    most = core_count()
    counts = sorted({most, *(2**power for power in range(most.bit_length()))})
    add = parser.add_argument
    add("--games", nargs="+", default=["connect4", "go"])
    add("--cores", nargs="+", type=int, default=counts, help="the counts to measure")
    add("--seconds", type=float, default=20, help="of each run")
    for name, value in {"blocks": 3, "channels": 32, "sims": 8, "rounds": 3}.items():
        add(f"--{name}", type=int, default=value)


def run(options: argparse.Namespace) -> None:
    if max(options.cores) > core_count():
        raise SystemExit(f"This machine has only {core_count()} cores.")
    overrides = {
        "network.blocks": options.blocks,
        "network.channels": options.channels,
        "search.sims": options.sims,
        "growth": [],
        "rating.share": 0,
    }
    for game in options.games:
        measure(game, json.dumps(overrides), options)
