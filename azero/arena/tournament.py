"""Matches between pairs of players, all on the same openings."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations
from typing import Any

import numpy as np

from azero.arena.match import Ending, Match, play_match, seatings
from azero.arena.rating import Pairing, Ratings, fit_ratings, sequential_verdict
from azero.game.base import Game
from azero.game.batch import History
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

    def concessions(self, player: int) -> list[tuple[Concession, History]]:
        return [
            (conceded[1], history)
            for match, own in self.of(player).values()
            for conceded, history in zip(match.concessions, match.histories, strict=True)
            if conceded and conceded[0] == own
        ]

    def seconds_a_move(self, player: int) -> float:
        seconds, moves = np.sum([match.thinking[own] for match, own in self.of(player).values()], 0)
        return float(seconds / max(1, moves))


def play_tournament(
    game: Game,
    players: Sequence[Player],
    games: int,
    *,
    pairs: Iterable[tuple[int, int]] | None = None,
    margin: float | None = None,
    on_game: Callable[[tuple[int, int], int, Ending], object] = lambda *game: None,
    **options: Any,
) -> Tournament:
    """Play a round robin, or the given `pairs`, with the `options` of `play_match`.

    With `margin`, a match ends once the sequential test has decided it. `on_game` gets the pair
    too.
    """

    def play(pair: tuple[int, int], count: int, done: int) -> Match:
        both = [players[index] for index in pair]
        on_own_game = partial(on_game, pair)
        return play_match(game, both, count, first=done, on_game=on_own_game, **options)

    def decide(pair: tuple[int, int]) -> Match:
        if margin is None:
            return play(pair, games, 0)
        match = play(pair, min(games, _FIRST_OPENINGS * len(seatings(game))), 0)
        while match.games < games and not sequential_verdict(match.opening_scores(0), margin):
            more = max(_FIRST_OPENINGS, match.games // 4)
            match = match.then(play(pair, min(more, games - match.games), match.games))
        return match

    pairs = combinations(range(len(players)), 2) if pairs is None else pairs
    return Tournament(game, [player.name for player in players], {p: decide(p) for p in pairs})
