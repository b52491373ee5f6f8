"""Races two commits or sets of settings at equal training time, on a suite of unlike games.

    scripts/bench race HEAD .
    scripts/bench race . "search.sims=16 network.blocks=5" --seeds 3
    scripts/bench race . tuned.toml --games go othello --minutes 3

A contestant is a commit or a checkout, KEY=VALUE settings, a TOML file of settings, or several of
these in one argument. Its code is this checkout's unless it names another.

Both train in turn, for --minutes and for a third of that, and the four models play a round robin.
The two budgets show what time is worth in Elo, which turns the challenger's lead into a multiple
of training time. A gain of 2 means that the baseline needs twice the time to be as strong.
"""

import argparse
import hashlib
import json
import math
import shlex
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from azero.arena.rating import Rating, student_t
from azero.arena.tournament import play_tournament
from azero.authoring.loading.registry import load_game
from azero.core.files import read_toml
from azero.core.settings import dotted
from azero.parallel.threads import core_count
from azero.players.registry import load_player
from azero.training.settings.reading import parse_assignment

from .checkouts import HERE, checkout_of, run_in

SUITE = (
    "connect4",
    "othello",  # pieces flip
    "go",  # a big board, and long games
    "breakthrough",  # pieces move
    "dots",  # extra turns
    "openspiel:einstein_wurfelt_nicht",  # chance
    "openspiel:quoridor(board_size=5)",  # slow rules, called from Python
    str(HERE / "examples" / "connect_four.py"),  # a user's own file, in plain Python
)
SHORTER = 3  # times, for the short runs

TRAIN = """
import json, sys, azero
game, out, minutes, seed, settings = sys.argv[1:]
settings = json.loads(settings)
try:
    azero.train(game, out=out, minutes=float(minutes), seed=int(seed), overrides=settings)
except (azero.InputError, ImportError) as error:  # an old commit cannot import a newer game
    print(json.dumps({"refusal": str(error)}))
else:
    print("{}")
"""


class Contestant(NamedTuple):
    checkout: Path
    settings: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> "Contestant":
        checkout = HERE
        settings = dict[str, Any]()
        for word in shlex.split(text):
            if "=" in word:
                settings |= [parse_assignment(word)]
            elif word.lower().endswith(".toml"):
                settings |= dotted(read_toml(Path(word)))
            else:
                checkout = checkout_of(word)
        if settings.keys() & {"game", "extends", "minutes", "iterations", "seed"}:
            raise SystemExit(
                f"The race sets the game, the budget and the seed, so '{text}' cannot."
            )
        return cls(checkout=checkout, settings=settings)

    def train(self, game: str, minutes: float, seed: int, folder: Path) -> Path:
        """A run is named after all that decides it, so a kept one is never mistaken for another."""
        settings = json.dumps(self.settings, sort_keys=True)
        digest = hashlib.sha256(repr((game, minutes, seed, settings)).encode())
        for part in "azero", "games", "configs":
            for file in sorted((self.checkout / part).rglob("*")):
                digest.update(file.read_bytes() if file.suffix in (".py", ".toml") else b"")
        kept = folder / digest.hexdigest()[:16]
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                out = Path(scratch, "run")
                answer = run_in(self.checkout, TRAIN, game, out, minutes, seed, settings)
                if answer:
                    raise RefusedError(answer["refusal"])
                out.rename(kept)
        return kept


class RefusedError(Exception):
    """A contestant cannot train this game, as when its commit is older than the game."""


class Outcome(NamedTuple):
    lead: Rating  # of the challenger, at equal time
    worth_of_time: Rating  # the lead of the long runs over the short ones
    short_lead: Rating  # of the challenger's short run over the baseline's long one

    @property
    def gain(self) -> tuple[float, float, float] | None:
        """Return the multiple of time with its interval, if more time is shown to help at all."""
        lead = self.lead
        worth = self.worth_of_time
        if worth.low <= 0:
            return None
        ends = [end / unit for end in (lead.low, lead.high) for unit in (worth.low, worth.high)]
        powers = np.clip([lead.elo / worth.elo, min(ends), max(ends)], -6, 6)
        return tuple((float(SHORTER) ** powers).tolist())


def pooled(ratings: Sequence[Rating]) -> Rating:
    """Average over seeds. The margin is that of the games or of the seeds, whichever is wider."""
    elos = np.array([rating.elo for rating in ratings])
    count = len(ratings)
    margin = math.hypot(*(rating.high - rating.elo for rating in ratings)) / count
    if count > 1:
        margin = max(margin, student_t(count - 1) * elos.std(ddof=1) / math.sqrt(count))
    return Rating(elos.mean(), elos.mean() - margin, elos.mean() + margin)


def race(
    contestants: list[Contestant], source: str, seed: int, folder: Path, options: argparse.Namespace
) -> Outcome:
    runs = dict[int, Path]()  # 0 and 1 are the baseline's, and the odd ones are long
    # A machine that slows down or speeds up treats both alike.
    for index in (2, 1, 3, 0) if seed % 2 else (0, 3, 1, 2):
        minutes = options.minutes / (1 if index % 2 else SHORTER)
        own_seed = 4 * seed + index  # so that a race of equals shows the luck of a run
        runs[index] = contestants[index // 2].train(source, minutes, own_seed, folder)
    game = load_game(source)
    players = [load_player(f"{runs[index]}@{options.sims}", game) for index in range(4)]
    result = play_tournament(game, players, options.match, workers=core_count(), seed=seed)
    return Outcome(
        lead=result.ratings.lead([2, 3], [0, 1]),
        worth_of_time=result.ratings.lead([1, 3], [0, 2]),
        short_lead=result.ratings.lead([2], [1]),
    )


def describe(outcome: Outcome) -> str:
    gain = "gain {:.2f} ({:.2f} to {:.2f})".format(*outcome.gain) if outcome.gain else None
    return (
        f"{gain or 'no gain can be given, as more time is not shown to help'}\n"
        f"  Elo at equal time                      {outcome.lead}\n"
        f"  Elo for {SHORTER} times the training           {outcome.worth_of_time}\n"
        f"  Elo with 1/{SHORTER} of the baseline's time    {outcome.short_lead}"
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("baseline")
    add("challenger")
    add("--games", nargs="+", default=SUITE, help="default: the suite")
    add("--minutes", type=float, default=1, help="for each long run")
    add("--seeds", type=int, default=1)
    add("--match", type=int, default=100, help="games for each pair of models")
    add("--sims", type=int, default=50, help="for a move in those games")
    add("--keep", type=Path, help="a folder for the runs, which later races reuse")


def run(options: argparse.Namespace) -> None:
    gains = list[float]()
    contestants = [Contestant.parse(text) for text in (options.baseline, options.challenger)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for source in options.games:
            try:
                by_seed = [
                    race(contestants, source, s, folder, options) for s in range(options.seeds)
                ]
            except RefusedError as error:
                print(f"{source}: not raced. {error}", flush=True)
                continue
            outcome = Outcome(
                lead=pooled([each.lead for each in by_seed]),
                worth_of_time=pooled([each.worth_of_time for each in by_seed]),
                short_lead=pooled([each.short_lead for each in by_seed]),
            )
            print(f"{source}: {describe(outcome)}", flush=True)
            if outcome.gain:
                gains.append(outcome.gain[0])
    if gains:
        counted = f"{len(gains)} of {len(options.games)} games"
        print(f"The geometric mean of the gain is {geometric_mean(gains):.2f}, over {counted}.")
    if options.seeds == 1:
        print("With one seed, the intervals leave out how much runs differ. Use --seeds 3 or more.")
