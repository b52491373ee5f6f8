"""Checks that a model trained on one system gives the same answers on another.

python scripts/same_answers.py save FOLDER        # on one system
python scripts/same_answers.py compare FOLDER     # on the other
"""

import argparse
import json
import platform
import random
from pathlib import Path

import numpy as np

import azero

GAMES = "connect4", "go(5)"
POSITIONS = 100
TOLERANCE = 1e-4


def answers(run: Path, positions: list[list[str]]) -> list[float]:
    """Return the network's value and priors for each position, in one list."""
    player = azero.load_player(run, sims=0)
    numbers = list[float]()
    for analysis in map(player.analyze, positions):
        by_name = sorted(analysis.moves, key=lambda move: move.move)
        numbers += [analysis.value, *(move.prior for move in by_name)]
    return numbers


def random_positions(game: str) -> list[list[str]]:
    rng = random.Random(0)
    start = azero.Position(game)
    position = start
    found = list[list[str]]()
    while len(found) < POSITIONS:
        found.append(position.moves)
        position = position.play(rng.choice(position.legal))
        position = start if position.result else position
    return found


def save(folder: Path) -> None:
    for number, game in enumerate(GAMES):
        settings = {"selfplay.games": 64, "rating.share": 0}
        run = azero.train(game, out=folder / str(number), iterations=3, overrides=settings)
        positions = random_positions(game)
        source = f"{game} from {platform.system()} on {platform.machine()}"
        (run / "answers.json").write_text(json.dumps([source, positions, answers(run, positions)]))


def agrees(file: Path) -> bool:
    source, positions, expected = json.loads(file.read_text())
    difference = np.abs(np.subtract(answers(file.parent, positions), expected)).max()
    print(f"{source}: the largest difference in {len(expected)} numbers is {difference:.1e}")
    return bool(difference <= TOLERANCE)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["save", "compare"])
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    if options.action == "save":
        save(options.folder)
    elif not (verdicts := [agrees(file) for file in sorted(options.folder.rglob("answers.json"))]):
        raise SystemExit(f"{options.folder} holds no saved answers.")
    elif not all(verdicts):
        raise SystemExit(f"The answers differ by more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
