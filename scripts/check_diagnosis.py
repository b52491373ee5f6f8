"""Counts the wrong verdicts of the diagnosis on 20 healthy and 20 broken short runs.

    python scripts/check_diagnosis.py --seed 1

Each run has one core. A healthy one has the default settings, and must be called healthy. A broken
one must get a problem that names the setting which broke it. With --keep, finished runs are reused.
"""

import argparse
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import azero
from azero.experiments.record import read_records
from azero.parallel.threads import core_count
from azero.training.diagnosis.verdict import Diagnosis, diagnose

PIG = "openspiel:pig(winscore=10)"
GAMES = "connect4", "tictactoe", "xo7", "othello6", "hex(5)", "dots(2,3)", "xo(5,5,4)", "othello(4)"
IN_PYTHON = PIG, str(Path(__file__).parents[1] / "examples/connect_four.py")
NO_NOISE = {"search.kind": "puct", "search.noise": 0, "search.sampled_moves": 0}


class Case(NamedTuple):
    game: str
    settings: dict[str, Any]
    cure: str = ""  # words that a problem must have; none for a healthy run


def cases() -> list[Case]:
    games, rate = [*GAMES, *IN_PYTHON], "training.learning_rate"
    return [
        *(Case(game, {}) for game in games * 2),
        *(Case(game, {rate: 1.0}, "is too high") for game in games[::2]),
        *(Case(game, {rate: 1e-7}, "is too low") for game in games[:2] + games[3::2][:3]),
        Case("othello6", {rate: 0.5}, "is too high"),
        Case("xo7", {rate: 1e-5}, "is too low"),
        Case("connect4", {"selfplay.games": 4, "training.reuse": 150}, "training.reuse"),
        Case("othello6", {"selfplay.games": 4, "training.reuse": 150}, "training.reuse"),
        Case("connect4", NO_NOISE | {"selfplay.opening": 0}, "selfplay.opening"),
        Case("hex(5)", NO_NOISE | {"selfplay.opening": 0}, "selfplay.opening"),
        Case("xo7-slide(max_moves=4)", {}, "max_moves"),
        Case("connect4", {"rating.gate": 1.0}, "rating.gate"),
        Case("othello6", {"training.value_weight": 0}, "training.value_weight"),
        Case("dots(2,3)", {"training.reuse": 0.01}, "training.reuse"),
    ]


def verdict(folder: Path, seed: int, minutes: float, number: int) -> Diagnosis:
    case, run = cases()[number], folder / str(number)
    if not run.exists():
        settings = case.settings | {"seed": 100 * seed + number, "workers": 1}
        azero.train(case.game, out=run, minutes=minutes, overrides=settings)
    (record,) = read_records([run])
    return diagnose(record.config, record.metrics)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--minutes", type=float, default=0.3, help="for each run")
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the cases to run")
    options = parser.parse_args()
    numbers, wrong = options.only or range(len(cases())), {"healthy": 0, "broken": 0}
    pool = ProcessPoolExecutor(core_count(), multiprocessing.get_context("spawn"))
    with tempfile.TemporaryDirectory() as scratch, pool:
        judge = partial(verdict, options.keep or Path(scratch), options.seed, options.minutes)
        for number, (summary, problems) in zip(numbers, pool.map(judge, numbers), strict=True):
            game, settings, cure = cases()[number]
            is_right = (
                cure in " ".join(problems.values()) if cure else summary.startswith("Healthy")
            )
            wrong["broken" if cure else "healthy"] += not is_right
            outcome = ", ".join(problems) or summary
            mark = "" if is_right else "WRONG"
            print(f"{number:2} {mark:5} {Path(game).name} {settings or ''}: {outcome}", flush=True)
    print(f"Wrong verdicts: {wrong['healthy']} on healthy runs, {wrong['broken']} on broken ones.")
    return max(wrong.values()) > 1


if __name__ == "__main__":
    raise SystemExit(main())
