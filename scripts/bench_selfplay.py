"""Self-play speed on Connect Four, with the evaluation cache off and an untrained network.

Each round measures, in turn: two workers, two separate one-worker processes, and the peer if one is
given. Figures are medians over the rounds, and ratios are taken within each round.

    python scripts/bench_selfplay.py --peer "PYTHON mctx_connect4.py"

The peer is called with `--throughput --blocks B --channels C --sims S`, and its last line of output
must be JSON with the key `sims_per_second`.
"""

import argparse
import json
import multiprocessing
import shlex
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

import numpy as np

from azero.game.spec import Floats
from azero.training.settings.request import load_config
from azero.training.run import untrained_agent
from azero.training.selfplay.games import SelfPlay

BLOCKS, SIMS = 3, 16
AS_THE_PEER = {"search.candidates": 7, "selfplay.opening": 8, "selfplay.cache_mb": 0}


class Speed(NamedTuple):
    sims: float  # a second
    evaluations: float
    overhead: float  # the share of the workers' time that is spent outside the network


def measure(channels: int, workers: int, games: int) -> Speed:
    overrides = {"network.blocks": BLOCKS, "network.channels": channels, "search.sims": SIMS}
    config = load_config("connect4", overrides | AS_THE_PEER)
    agent = untrained_agent(config)
    predict, calls = agent.freeze(), []

    def timed(boards: Floats) -> tuple[Floats, Floats]:
        started = time.perf_counter()
        answer = predict(boards)
        calls.append((len(boards), time.perf_counter() - started))
        return answer

    selfplay = SelfPlay(agent.game, timed, config.search, config.selfplay, config.seed)
    started = time.perf_counter()
    played = selfplay.play(np.arange(workers * games), workers)
    seconds = time.perf_counter() - started
    evaluations, busy = np.sum(calls, axis=0)
    return Speed(played.simulations / seconds, evaluations / seconds, 1 - busy / workers / seconds)


def measure_peer(command: str, channels: int) -> float:
    size = f"--throughput --blocks {BLOCKS} --channels {channels} --sims {SIMS}"
    output = subprocess.check_output(shlex.split(f"{command} {size}"), text=True)
    return float(json.loads(output.splitlines()[-1])["sims_per_second"])


def compare(pool: ProcessPoolExecutor, channels: int, options: argparse.Namespace) -> None:
    def apart(games: int) -> float:
        return sum(speed.sims for speed in pool.map(measure, [channels] * 2, [1, 1], [games] * 2))

    measure(channels, 2, 8)
    apart(options.games)  # both load their kernels here
    rounds = []
    for _ in range(options.rounds):
        ours = measure(channels, 2, options.games)
        scaling = ours.sims / apart(options.games)
        peer = measure_peer(options.peer, channels) if options.peer else np.nan
        rounds.append((*ours, scaling, peer, ours.sims / peer))
    sims, evaluations, overhead, scaling, peer, ratio = map(median, zip(*rounds, strict=True))
    print(
        f"{BLOCKS} blocks of {channels}: {sims:,.0f} simulations/s "
        f"({evaluations:,.0f} evaluations/s), {overhead:.1%} outside the network, "
        f"{scaling:.0%} of two processes"
        + (f", {ratio:.1f} times the peer's {peer:,.0f}" if options.peer else "")
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer", help="the command that runs the peer")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--games", type=int, default=512, help="for each worker")
    options = parser.parse_args()
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for channels in (32, 16):
            compare(pool, channels, options)


if __name__ == "__main__":
    main()
