"""A trained network in self-play's 8-bit arithmetic against float32: its speed, and its error.

    python scripts/bench_quantized.py runs/go runs/othello

The positions are from the model's own games. The two forms run in turn, on one thread.
"""

import argparse
import timeit
from functools import partial
from pathlib import Path

import numpy as np

from azero.agent.agent import load_agent
from azero.core.jit import HAS_BYTE_PRODUCTS
from azero.training.settings.reading import stored_config

GAMES, ROUNDS = 32, 15


def measure(run: Path) -> str:
    agent = load_agent(run)
    examples = stored_config(agent.config, {}).selfplay_of(agent).play(np.arange(GAMES), 1).examples
    boards = examples.boards.astype(np.float32)
    legal = examples.to_dense(agent.game.spec.actions)[1]
    forms = [partial(agent.freeze(quantize), boards) for quantize in (False, True)]
    logits, values = map(np.array, zip(*(form() for form in forms), strict=True))
    moves = np.where(legal, logits, -np.inf).argmax(axis=2)
    times = np.array([[timeit.timeit(form, number=1) for form in forms] for _ in range(ROUNDS)])
    size = "{blocks}x{channels}".format_map(agent.config["network"])
    return (
        f"{agent.game.spec.name}, {size}: {np.median(times[:, 0] / times[:, 1]):.2f} times the "
        f"speed, the same move on {np.mean(moves[0] == moves[1]):.1%} of {len(boards)} boards, "
        f"and a mean error of {np.abs(values[0] - values[1]).mean():.3f} in the value."
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("runs", nargs="+", type=Path)
    runs = parser.parse_args().runs
    if not HAS_BYTE_PRODUCTS:
        raise SystemExit("This processor has no VNNI, so self-play stays in float32.")
    for run in runs:
        print(measure(run), flush=True)


if __name__ == "__main__":
    main()
