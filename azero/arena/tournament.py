"""Matches between pairs of players, all on the same openings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from azero.arena.match import Match, play_match, seatings
from azero.arena.rating import Pairing, Ratings, fit_ratings, sequential_verdict
from azero.core import tables
from azero.errors import InputError
from azero.game.base import Game
from azero.game.positions import move_names
from azero.players.base import Concession, Player

_FIRST_OPENINGS = 16  # before the sequential test first looks; each later round adds a quarter


@dataclass(frozen=True)
class Tournament:
    game: Game
    names: list[str]
    matches: dict[tuple[int, int], Match]

    @cached_property
    def ratings(self) -> Ratings:
        pairings = [Pairing(*pair, match.scores(0)) for pair, match in self.matches.items()]
        return fit_ratings(len(self.names), pairings)

    def of(self, player: int) -> dict[int, tuple[Match, int]]:
        """Return, by opponent, their match and the player's place in it."""
        return {
            sum(pair) - player: (match, pair.index(player))
            for pair, match in self.matches.items()
            if player in pair
        }

    def score(self, player: int) -> float:
        return float(np.concatenate([m.scores(own) for m, own in self.of(player).values()]).mean())

    def result(self, player: int) -> float:
        results = np.concatenate([match.results(own) for match, own in self.of(player).values()])
        return float(self.game.spec.in_units(results.mean()))

    def by_seat(self, player: int) -> list[list[int]]:
        counts = [match.by_seat(own) for match, own in self.of(player).values()]
        return list(np.sum(counts, axis=0).tolist())

    def concessions(self, player: int) -> list[Concession]:
        matches = self.of(player).values()
        return [c[1] for match, own in matches for c in match.concessions if c and c[0] == own]

    def save(self, path: Path) -> None:
        table, seats = seatings(self.game.spec.players), range(self.game.spec.players)
        columns = [f"{what} {seat}" for what in ("seat", "result") for seat in seats]
        rows: list[Sequence[object]] = [["game", *columns, "moves"]]
        for match in self.matches.values():
            exact = self.game.spec.in_units(match.returns.reshape(match.games, -1))
            results = [[float(f"{result:.6g}") for result in row] for row in exact]
            for number, history in enumerate(match.histories):
                sitting = [match.names[player] for player in table[number % len(table)]]
                moves = " ".join(move_names(self.game, history))
                rows.append([len(rows), *sitting, *results[number], moves])
        tables.write_table(path, rows)


def saved_moves(path: Path, number: int) -> str:
    """Find the game by the column `game`, since a spreadsheet may have sorted the rows."""
    rows = tables.read_table(path, ["game", "moves"])
    found = [moves for _, (game, moves) in rows if game.strip() in (f"{number}", f"{number}.0")]
    if len(found) != 1:
        raise InputError(f"{path} has {len(found)} rows whose 'game' is {number}, and not one.")
    return found[0]


def play_tournament(
    game: Game,
    players: Sequence[Player],
    games: int,
    *,
    pairs: Iterable[tuple[int, int]] | None = None,
    margin: float | None = None,
    **options: Any,
) -> Tournament:
    """Play a round robin, or the given `pairs`, with the `options` of `play_match`.

    With `margin`, a match ends once the sequential test has decided it.
    """

    def play(pair: tuple[int, int], count: int, done: int) -> Match:
        return play_match(game, [players[index] for index in pair], count, first=done, **options)

    def decide(pair: tuple[int, int]) -> Match:
        if margin is None:
            return play(pair, games, 0)
        match = play(pair, min(games, _FIRST_OPENINGS * len(seatings(game.spec.players))), 0)
        while match.games < games and not sequential_verdict(match.opening_scores(0), margin):
            more = max(_FIRST_OPENINGS, match.games // 4)
            match = match.then(play(pair, min(more, games - match.games), match.games))
        return match

    pairs = combinations(range(len(players)), 2) if pairs is None else pairs
    return Tournament(game, [player.name for player in players], {p: decide(p) for p in pairs})
