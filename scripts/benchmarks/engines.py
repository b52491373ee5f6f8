"""Trains Go, Othello and Breakthrough, and plays each against a ladder of an engine's levels.

    scripts/bench engines --minutes 10 --keep runs/engines

It needs Debian's packages gnugo, grhino and fairy-stockfish. A score counts a win as 1 and a draw
as a half, and has a 95% interval. Every opening is played from both seats. With --keep, finished
runs are reused.
"""

import argparse
import os
import tempfile
from pathlib import Path

from scipy.stats import beta

import azero
from azero.arena.tournament import play_tournament
from azero.parallel.threads import core_count
from azero.players.registry import load_player

GNU_GO = "gtp:gnugo --mode gtp --chinese-rules --positional-superko --capture-all-dead --level {}"
LADDERS = {  # the engine's name and its PLAYER, each with a place for the level, and the levels
    "go": ("GNU Go, level {}", GNU_GO, (1, 5, 10)),
    "othello": ("GRhino, level {}", "gtp:gtp-rhino -b 0 -l {}", (1, 2, 3, 4, 5)),
    "breakthrough": (
        "Fairy-Stockfish, {:,} nodes",
        "uci:fairy-stockfish@{}",
        (1000, 10_000, 100_000, 1_000_000),
    ),
}
TIMEOUT = 3600  # seconds. GRhino's top level may take minutes for a move, which is no forfeit


def interval(points: float, games: int) -> tuple[float, float]:
    """Return the Clopper-Pearson interval, which still holds when one side wins every game."""
    low = beta.ppf(0.025, points, games - points + 1) if points else 0
    high = beta.ppf(0.975, points + 1, games - points) if points < games else 1
    return low, high


def climb(name: str, folder: Path, options: argparse.Namespace) -> None:
    game = azero.load_game(name)
    model = load_player(f"{folder}@{options.sims}", game)
    title, command, levels = LADDERS[name]
    for number in options.levels or levels:
        level = title.format(number)
        engine = command.format(number)
        players = [model, load_player(engine, game, timeout=TIMEOUT)]
        result = play_tournament(
            game, players, options.games, workers=core_count(), seed=options.seed
        )
        games = result.matches[0, 1].games
        score = result.score(0)
        low, high = interval(round(2 * score * games) / 2, games)
        forfeits = sum(each.kind == "forfeit" for each, _ in result.concessions(1))
        print(
            f"{name} against {level}: {score:.2f} ({low:.2f} to {high:.2f}) in {games} games, with "
            f"{forfeits} forfeits. A move took {1000 * result.seconds_a_move(0):.0f} ms, and the "
            f"engine's {1000 * result.seconds_a_move(1):.0f} ms.",
            flush=True,
        )
        if high < options.give_up:
            break


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--only", nargs="+", choices=LADDERS, default=list(LADDERS), help="the games to train")
    add("--levels", nargs="+", type=int, help="of the engine, in place of its whole ladder")
    add("--minutes", type=float, default=10, help="of training for each game")
    add("--sims", type=int, default=800)
    add("--games", type=int, default=100, help="against each level")
    add("--give-up", type=float, default=0, help="skip higher levels once surely below this score")
    add("--seed", type=int, default=0)
    add("--keep", type=Path, help="a folder for the runs")


def run(options: argparse.Namespace) -> None:
    os.environ["PATH"] += f"{os.pathsep}/usr/games"
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            load_player(LADDERS[name][1].format(1), azero.load_game(name))  # fail early
            folder = (options.keep or Path(scratch)) / name
            if not folder.exists():
                azero.train(name, out=folder, minutes=options.minutes, seed=options.seed)
            climb(name, folder, options)
