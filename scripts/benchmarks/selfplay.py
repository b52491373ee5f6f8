"""Self-play speed on Connect Four, with two workers and an untrained network.

The part `built-in` has the evaluation cache off. It measures, in turn: two workers, two separate
one-worker processes, and the peer if one is given. The part `python` measures ordinary rules
against the built-in ones. Figures are medians over the rounds, and ratios are taken within
each round.

    scripts/bench selfplay --parts built-in --peer "PYTHON mctx_connect4.py"

The peer is called with `--throughput --blocks B --channels C --sims S`, and its last line of output
must be JSON with the key `sims_per_second`.
"""

import argparse
import json
import multiprocessing
import shlex
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from azero.authoring.loading.registry import load_game
from azero.game.compiled import loops
from azero.game.compiled.context import BATCH_LOOPS
from azero.game.spec import Floats, Integers
from azero.training.selfplay.games import SelfPlay
from azero.training.settings.request import load_config
from azero.training.state import new_agent

from .checkouts import HERE

PARTS = ["built-in", "python"]
WORKERS = 2
BLOCKS = 3
SIMS = 16
AS_THE_PEER = {"search.candidates": 7, "selfplay.opening": 8, "selfplay.cache_mb": 0}
FOR_BOTH_RULES = {
    "network.blocks": BLOCKS,
    "network.channels": 32,
    "search.sims": 32,
    "selfplay.proofs": 0,
}


class Speed(NamedTuple):
    sims: float  # a second
    evaluations: float
    overhead: float  # the share of the workers' time outside the network and the rules


def untrained(game: str, overrides: dict[str, Any]) -> SelfPlay:
    """Its network is float32, as the peer's is."""
    config = load_config(game, overrides | {"selfplay.quantize": False})
    return SelfPlay.of(config, new_agent(config, load_game(config.game)))


def measure(channels: int, workers: int, games: int) -> Speed:
    overrides = {"network.blocks": BLOCKS, "network.channels": channels, "search.sims": SIMS}
    selfplay = untrained("connect4", overrides | AS_THE_PEER)
    ids = np.arange(workers * games)
    started = time.perf_counter()
    played = selfplay.play(ids, workers)
    seconds = time.perf_counter() - started
    evaluations, busy = network_and_rules(selfplay, ids, workers)
    return Speed(
        sims=played.simulations / seconds,
        evaluations=evaluations / seconds,
        overhead=1 - busy / workers / seconds,
    )


def network_and_rules(selfplay: SelfPlay, ids: Integers, workers: int) -> tuple[int, float]:
    """Play the same games from Python. Return the network's boards, and the seconds of both."""
    boards = list[int]()
    seconds = list[float]()

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.thread_time()
            answer = function(*arguments)
            seconds.append(time.thread_time() - started)
            return answer

        return call

    def predict(batch: Floats) -> tuple[Floats, Floats]:
        boards.append(len(batch))
        return selfplay.predict(batch)

    rules: dict[str, Any] = {name: timed(getattr(loops, name)) for name in BATCH_LOOPS}
    with patch.multiple(loops, **rules):
        replace(selfplay, predict=timed(predict)).play(ids, workers)
    return sum(boards), sum(seconds)


def measure_peer(command: str, channels: int) -> float:
    size = f"--throughput --blocks {BLOCKS} --channels {channels} --sims {SIMS}"
    output = subprocess.check_output(shlex.split(f"{command} {size}"), text=True)
    return float(json.loads(output.splitlines()[-1])["sims_per_second"])


def report_built_in(pool: ProcessPoolExecutor, channels: int, options: argparse.Namespace) -> None:
    games = options.games or 512

    def apart() -> float:
        futures = [pool.submit(measure, channels, 1, games) for _ in range(WORKERS)]
        return sum(future.result().sims for future in futures)

    measure(channels, WORKERS, 8)
    apart()  # both load their kernels here
    rounds = []
    for _ in range(options.rounds):
        ours = measure(channels, WORKERS, games)
        scaling = ours.sims / apart()
        peer = measure_peer(options.peer, channels) if options.peer else np.nan
        rounds.append((*ours, scaling, peer, ours.sims / peer))
    sims, evaluations, overhead, scaling, peer, ratio = map(median, zip(*rounds, strict=True))
    print(
        f"{BLOCKS} blocks of {channels}: {sims:,.0f} simulations/s "
        f"({evaluations:,.0f} evaluations/s), {overhead:.1%} outside the network and the rules, "
        f"{scaling:.0%} of two processes"
        + (f", {ratio:.1f} times the peer's {peer:,.0f}" if options.peer else "")
    )


def simulations_a_second(selfplay: SelfPlay, games: int) -> float:
    started = time.perf_counter()
    played = selfplay.play(np.arange(games), WORKERS)
    return played.simulations / (time.perf_counter() - started)


def warmed_up(game: str, cache_mb: float) -> SelfPlay:
    selfplay = untrained(game, FOR_BOTH_RULES | {"selfplay.cache_mb": cache_mb})
    simulations_a_second(selfplay, 8)  # loads the kernels, and starts the workers
    return selfplay


def report_python(cache_mb: float, options: argparse.Namespace) -> None:
    games = WORKERS * (options.games or 128)
    contestants = [warmed_up(game, cache_mb) for game in ("connect4", options.rules)]
    rounds = [
        [simulations_a_second(each, games) for each in contestants] for _ in range(options.rounds)
    ]
    built_in, plain = map(median, zip(*rounds, strict=True))
    print(
        f"cache {'on' if cache_mb else 'off'}: built in {built_in:,.0f} simulations/s, "
        f"ordinary rules {plain:,.0f}, ratio {median(own / other for other, own in rounds):.2f}"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--peer", help="the command that runs the peer")
    add("--rules", default=str(HERE / "examples" / "connect_four.py"), help="the ordinary rules")
    add("--rounds", type=int, default=5)
    add("--games", type=int, help="for each worker (default: 512, or 128 in the part `python`)")


def run(options: argparse.Namespace) -> None:
    if "built-in" in options.parts:
        with ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn")) as pool:
            for channels in (32, 16):
                report_built_in(pool, channels, options)
    if "python" in options.parts:
        for cache_mb in (32, 0):
            report_python(cache_mb, options)
