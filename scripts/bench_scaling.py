"""How much faster whole training runs get with more cores.

Each run is a new process on that many cores, with the default settings for them. Only the network
and the simulations are fixed, so that an example is the same work in every run.
"""

import argparse
import json
from statistics import median

from checkouts import HERE, run_in

from azero.parallel.threads import core_count

TRAIN = """
import json, os, sys, tempfile, tomllib
game, cores, seconds, overrides = sys.argv[1], int(sys.argv[2]), *map(json.loads, sys.argv[3:5])
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
import azero
with tempfile.TemporaryDirectory() as folder:
    run = azero.train(game, out=folder, minutes=seconds / 60, workers=cores, overrides=overrides)
    batch = tomllib.loads((run / "config.toml").read_text())["training"]["batch_size"]
    first, *lines = [json.loads(line) for line in open(run / "metrics.jsonl")][:-1]
spent = lines[-1]["seconds"] - first["seconds"]
made, steps = (sum(line[key] for line in lines) / spent for key in ("positions", "steps"))
print(json.dumps({"made": made, "trained on": steps * batch}))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    most = core_count()
    counts = sorted({most, *(2**power for power in range(most.bit_length()))})
    parser.add_argument("--games", nargs="+", default=["connect4", "go"])
    parser.add_argument("--cores", nargs="+", type=int, default=counts)
    parser.add_argument("--seconds", type=float, default=20, help="of each run")
    for name, value in {"blocks": 3, "channels": 32, "sims": 8, "rounds": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=value)
    options = parser.parse_args()
    fixed = {"network.blocks": options.blocks, "network.channels": options.channels}
    overrides = json.dumps(fixed | {"search.sims": options.sims, "rating.share": 0})
    for game in options.games:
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


if __name__ == "__main__":
    main()
