"""Races commits or sets of settings at equal training time, on a suite of unlike games.

    scripts/bench race HEAD .
    scripts/bench race . search.sims=16 training.average=0 --keep build/race
    scripts/bench race . tuned.toml --games go othello --minutes 3

A contestant is a commit or a checkout, KEY=VALUE settings, a TOML file of settings, or several of
these in one argument. Its code is this checkout's unless it names another.

All train once for each seed, and then every model of a game plays every other. Runs differ more
than matches do, so there are many short ones, each on a core of its own, and each interval comes
from how they differ. To race a change in how cores work together, raise --workers.

With --gain, the baseline also trains for twice the time. That shows what time is worth in Elo, and
turns a lead into a multiple of time: at 2, the baseline needs twice the time to be as strong.
"""

import argparse
import hashlib
import json
import math
import shlex
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.arena.rating import Rating, student_t
from azero.arena.tournament import play_tournament
from azero.authoring.loading.registry import load_game
from azero.core.files import read_toml
from azero.core.settings import dotted
from azero.parallel.threads import core_count
from azero.players.registry import load_player
from azero.training.settings.reading import parse_assignment

from .checkouts import HERE, checkout_of, run_in

Elos = NDArray[np.float64]

_ELO_OF_A_GAME = 347  # the standard deviation of a rating from one even game

SUITE = (
    "connect4",
    "othello",  # pieces flip
    "go",  # a big board, and long games
    "breakthrough",  # pieces move
    "dots",  # extra turns
)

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

    def on(self, workers: int) -> "Contestant":
        """A run takes every core unless it is told otherwise."""
        if workers == core_count():
            return self
        return self._replace(settings=self.settings | {"workers": workers})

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
                if not kept.exists():  # an equal contestant may have trained beside it
                    out.rename(kept)
        return kept


class RefusedError(Exception):
    """A contestant cannot train this game, as when its commit is older than the game."""


def lead(ours: Sequence[Elos], theirs: Sequence[Elos], games: float = math.inf) -> Rating:
    """Return the mean lead over the games. Each of those has the ratings of several runs.

    A few runs may agree by luck, but no rating is surer than the `games` that its model played.
    """
    elo = float(np.mean([a.mean() - b.mean() for a, b in zip(ours, theirs, strict=True)]))
    groups = [*ours, *theirs]
    least = _ELO_OF_A_GAME**2 / games
    parts = np.array([max(least, runs.var(ddof=1)) / len(runs) for runs in groups]) / len(ours) ** 2
    # Welch and Satterthwaite's degrees of freedom.
    freedom = parts.sum() ** 2 / np.sum(parts**2 / [len(runs) - 1 for runs in groups])
    margin = student_t(max(1, round(freedom))) * math.sqrt(parts.sum())
    return Rating(elo, elo - margin, elo + margin)


def gain(ours: Elos, baseline: Elos, doubled: Elos) -> float | None:
    """Return the multiple of time, unless the doubled runs are not all ahead of the mean."""
    if doubled.min() <= baseline.mean():
        return None
    return float(2 ** ((ours.mean() - baseline.mean()) / (doubled.mean() - baseline.mean())))


def race(
    entries: list[tuple[Contestant, float]], source: str, folder: Path, options: argparse.Namespace
) -> Elos:
    """Each entry has its minutes. Return the ratings as [entry, seed]."""
    workers = min(options.workers, core_count())
    order = [
        (index, seed)
        for seed in range(options.seeds)
        # A machine that slows down or speeds up treats all alike.
        for index in range(len(entries))[:: -1 if seed % 2 else 1]
    ]

    def train(key: tuple[int, int]) -> Path:
        index, seed = key
        contestant, minutes = entries[index]
        return contestant.on(workers).train(source, minutes, seed, folder)

    with ThreadPoolExecutor(core_count() // workers) as side_by_side:
        runs = dict(zip(order, side_by_side.map(train, order), strict=True))
    game = load_game(source)
    players = [load_player(f"{runs[key]}@{options.sims}", game) for key in sorted(runs)]
    games = 2 * math.ceil(options.match / (len(players) - 1) / 2)
    result = play_tournament(game, players, games, workers=core_count())
    return result.ratings.elos.reshape(len(entries), options.seeds)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("baseline")
    add("challengers", nargs="+")
    add("--games", nargs="+", default=SUITE, help="default: the suite")
    add("--minutes", type=float, default=0.3, help="for each run")
    add("--workers", type=int, default=1, help="for each run; runs share the cores out")
    add("--seeds", type=int, default=8, choices=range(2, 100), metavar="N")
    add("--gain", action="store_true", help="also give the lead as a multiple of time")
    add("--match", type=int, default=450, help="games for each model")
    add("--sims", type=int, default=16, help="for a move in those games")
    add("--keep", type=Path, help="a folder for the runs, which later races reuse")


def run(options: argparse.Namespace) -> None:
    texts = options.baseline, *options.challengers
    entries = [(Contestant.parse(text), options.minutes) for text in texts]
    if options.gain:
        entries.append((entries[0][0], 2 * options.minutes))
    by_game = list[Elos]()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for source in options.games:
            try:
                by_game.append(race(entries, source, folder, options))
            except RefusedError as error:
                print(f"{source}: not raced. {error}", flush=True)
            else:
                report(source, by_game[-1:], options)
    if len(by_game) > 1:
        report(f"The mean of {len(by_game)} games", by_game, options)


def report(title: str, by_game: list[Elos], options: argparse.Namespace) -> None:
    print(f"{title}, in Elo above the baseline:")
    baseline = [elos[0] for elos in by_game]
    for index, name in enumerate(options.challengers, 1):
        line = f"  {name}: {lead([elos[index] for elos in by_game], baseline, options.match)}"
        if options.gain:
            gains = [gain(elos[index], elos[0], elos[-1]) for elos in by_game]
            known = [each for each in gains if each]
            is_known = len(known) == len(gains)
            line += f", gain {geometric_mean(known):.2f}" if is_known else ", gain unknown"
        print(line, flush=True)
    if options.gain:
        print(
            f"  twice the time: {lead([elos[-1] for elos in by_game], baseline, options.match)}",
            flush=True,
        )
