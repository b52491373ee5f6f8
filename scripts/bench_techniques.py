"""Measures what each training technique is worth on the suite of scripts/race.py.

    python scripts/bench_techniques.py --minutes 0.3 --keep runs/techniques

Every game is trained with the defaults, and with each technique switched off in turn, for the same
time. A technique's worth is the Elo by which the defaults lead. The row for no change trains the
defaults once more, so it shows how far luck alone moves a row.
"""

import argparse
import json
import tempfile
from pathlib import Path

from checkouts import HERE
from race import SUITE, Contestant, pooled

from azero.arena.rating import Rating
from azero.arena.tournament import play_tournament
from azero.core.files import read_toml
from azero.authoring.loading.registry import load_game
from azero.parallel.threads import core_count
from azero.players.registry import load_player

ALONE = read_toml(HERE / "configs" / "sweeps" / "techniques.toml")["alone"]
SWITCHES = {key: value for key, (value,) in ALONE.items()}
SWITCHES |= {"selfplay.overlap": 0, "selfplay.quantize": False}
CHANGES = {f"{key}={json.dumps(value)}": {key: value} for key, value in SWITCHES.items()}
CHANGES["no change"] = {}
DEFAULT_RUNS = 2  # every row is measured against these, so their luck would be in all rows


def worth(source: str, folder: Path, options: argparse.Namespace) -> dict[str, Rating]:
    def train(settings: dict[str, object], seed: int) -> Path:
        return Contestant(HERE, settings).train(source, options.minutes, seed, folder)

    # The defaults train first and last, so that a machine that slows down does not favour them.
    defaults = [train({}, 0)]
    changed = {name: train(settings, DEFAULT_RUNS) for name, settings in CHANGES.items()}
    defaults += [train({}, seed) for seed in range(1, DEFAULT_RUNS)]
    game, leads = load_game(source), dict[str, Rating]()
    for name, run in changed.items():
        players = [load_player(f"{each}@{options.sims}", game) for each in (run, *defaults)]
        ratings = play_tournament(game, players, options.match, workers=core_count()).ratings
        leads[name] = ratings.lead(list(range(1, len(players))), [0])
    return leads


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--games", nargs="+", default=SUITE, help="default: the suite")
    add("--minutes", type=float, default=0.3, help="for each run")
    add("--match", type=int, default=60, help="games for each pair of models")
    add("--sims", type=int, default=16, help="for a move in those games")
    add("--keep", type=Path, help="a folder for the runs, which are then reused")
    options, by_game = parser.parse_args(), list[dict[str, Rating]]()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for source in options.games:
            by_game.append(leads := worth(source, folder, options))
            print(source, *(f"{name:32}{leads[name]}" for name in CHANGES), sep="\n  ", flush=True)
    print("The mean over the games, with a 95% interval:")
    for name in CHANGES:
        print(f"  {name:32}{pooled([leads[name] for leads in by_game])}")


if __name__ == "__main__":
    main()
