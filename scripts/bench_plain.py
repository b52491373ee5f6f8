"""Self-play speed of Connect Four in plain Python, against the built-in game.

Both have two workers and an untrained network of 3 blocks of 32 channels. They run in turn, and the
ratio is the median over the rounds.
"""

import argparse
import time
from pathlib import Path
from statistics import median

import numpy as np

from azero.training.settings.request import load_config
from azero.training.run import untrained_agent
from azero.training.selfplay.games import SelfPlay

PLAIN = str(Path(__file__).parents[1] / "examples" / "connect_four.py")
WORKERS = 2
ALIKE = {"network.blocks": 3, "network.channels": 32, "search.sims": 32, "selfplay.proofs": 0}


def simulations_a_second(selfplay: SelfPlay, games: int) -> float:
    started = time.perf_counter()
    return selfplay.play(np.arange(games), WORKERS).simulations / (time.perf_counter() - started)


def prepare(game: str, cache_mb: float) -> SelfPlay:
    config = load_config(game, ALIKE | {"selfplay.cache_mb": cache_mb})
    agent = untrained_agent(config)
    selfplay = SelfPlay(agent.game, agent.freeze(), config.search, config.selfplay, config.seed)
    simulations_a_second(selfplay, 8)  # loads the kernels, and starts the workers
    return selfplay


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default=PLAIN)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--games", type=int, default=256)
    options = parser.parse_args()
    for cache_mb in (32, 0):
        contestants = [prepare(game, cache_mb) for game in ("connect4", options.game)]
        rounds = [
            [simulations_a_second(each, options.games) for each in contestants]
            for _ in range(options.rounds)
        ]
        built_in, plain = map(median, zip(*rounds, strict=True))
        print(
            f"cache {'on' if cache_mb else 'off'}: built in {built_in:,.0f} simulations/s, "
            f"plain {plain:,.0f}, ratio {median(own / other for other, own in rounds):.2f}"
        )


if __name__ == "__main__":
    main()
