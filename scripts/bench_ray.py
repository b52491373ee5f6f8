"""Self-play through Ray against local threads, and the costs behind the scaling estimate.

The cluster is a head and two nodes of one core, on this machine. The two ways run in turn, and the
ratio is the median over the rounds.
"""

import argparse
import pickle
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from loopback_cluster import loopback_cluster

from azero.core.seeds import derive_all
from azero.parallel.cluster.connection import connect
from azero.parallel.workers import Cluster, Workers, run_on_workers
from azero.training.api import start_run
from azero.training.budget import Budget
from azero.training.settings.request import load_config
from azero.training.loop import learn
from azero.training.run import untrained_agent
from azero.training.selfplay.games import SelfPlay
from azero.training.warm_up import warm_up

CORES = 2
PLAIN = str(Path(__file__).parents[1] / "examples" / "connect_four.py")
CASES = {
    "connect4, 3x32, 8 sims": ("connect4", {}),
    "connect4, 5x32, 16 sims": ("connect4", {"minutes": 15}),
    "connect4, 5x32, 200 sims": (
        "connect4",
        {"minutes": 15, "search.sims": 200, "selfplay.games": 128},
    ),
    "in Python, 3x32, 24 sims": (PLAIN, {}),
}


def selfplay_of(case: str) -> SelfPlay:
    game, overrides = CASES[case]
    config = load_config(game, {"workers": CORES, **overrides})
    agent = untrained_agent(config)
    return SelfPlay(agent.game, agent.freeze(), config.search, config.selfplay, config.seed)


def compare(case: str, games: int, cluster: Cluster, rounds: int) -> None:
    selfplay = selfplay_of(case)

    def speed(workers: Workers) -> float:
        started = time.perf_counter()
        simulations = selfplay.play(np.arange(games), workers).simulations
        return simulations / (time.perf_counter() - started)

    speeds = [(speed(CORES), speed(cluster)) for _ in range(1 + rounds)][1:]  # the first warms up
    local, remote = map(median, zip(*speeds, strict=True))
    print(
        f"{case}, {games} games: local {local:,.0f} simulations/s, Ray {remote:,.0f}, "
        f"ratio {median(ray / own for own, ray in speeds):.2f}"
    )


def costs(case: str) -> None:
    """From the last of a few iterations of a local run, without rating games."""
    game, overrides = CASES[case]
    overrides = {"workers": CORES, "rating.share": 0, **overrides}
    with tempfile.TemporaryDirectory() as folder, start_run(game, folder, overrides) as run:
        warm_up(run)
        iterations = learn(run, Budget(run))
        _, before, last = next(iterations), next(iterations), next(iterations)
        config, predict = run.config, run.agent.freeze()
    selfplay = SelfPlay(run.agent.game, predict, config.search, config.selfplay, config.seed)
    seeds = derive_all(0, np.arange(64))
    sent = run_on_workers(lambda queue: selfplay._work(seeds, 64, queue), 64, 1, threads=True)
    a_core = last["positions"] / last["selfplay_seconds"] / CORES
    learner = last["positions"] / (last["seconds"] - before["seconds"] - last["selfplay_seconds"])
    print(
        f"{case}: weights {len(pickle.dumps(predict)) / 1e3:.0f} kB, "
        f"{len(pickle.dumps(sent)) / 64e3:.1f} kB a game, a core plays {a_core:,.0f} positions/s, "
        f"the learner takes {learner:,.0f}, which is {learner / a_core:.1f} cores' worth"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--costs", action="store_true", help="measure the costs, with no cluster")
    parser.add_argument("--address", help="of a running cluster, in place of starting one")
    options = parser.parse_args()
    if options.costs:
        for case in CASES:
            costs(case)
    elif options.address:
        first, *_, last = CASES
        with connect(options.address) as cluster:
            assert cluster
            for case, games in (first, 512), (first, 2048), (last, 128):
                compare(case, games, cluster, options.rounds)
    else:
        with loopback_cluster() as own:
            for _ in range(CORES):
                own.add_node(1)
            command = [sys.executable, "-u", __file__, *sys.argv[1:], "--address", own.address]
            sys.stdout.writelines(own.start(command).stdout or ())


if __name__ == "__main__":
    main()
