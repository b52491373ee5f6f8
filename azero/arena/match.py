"""Games between two players. Each opening is played with every seating."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from azero.agent.players import Choose, Player
from azero.game.base import Floats, Game, Integers
from azero.game.positions import History, random_openings
from azero.seeds import derive_all
from azero.workers import Desk, ShouldStop, Workers, even_share, share_out

_GAMES_AT_ONCE = 512  # in each worker; a player is to move in about half of them

Finished = dict[int, tuple[Floats, History]]  # by the number of the game


def seatings(seats: int) -> Integers:
    """[seating, seat]: which of the two players sits there.

    Each player takes each seat alone, against the other in all the rest, so equals score a half.
    """
    alone = 1 - np.eye(seats, dtype=np.int64)
    return alone if seats == 2 else np.concatenate([alone, 1 - alone])


@dataclass(frozen=True)
class Match:
    names: list[str]
    returns: Floats  # [opening, seating, seat]
    histories: list[History]

    @property
    def games(self) -> int:
        return len(self.histories)

    @property
    def distinct_games(self) -> int:
        return len(set(self.histories))

    def results(self, player: int) -> NDArray[np.float64]:
        """[opening, seating]: the mean over its seats. In a solitaire, over its one game."""
        seats = self.returns.shape[2]
        if seats == 1:
            return self.returns[:, [player], 0].astype(np.float64)
        own = seatings(seats) == player
        return np.asarray(self.returns.astype(np.float64).mean(axis=2, where=own))

    def outcomes(self, player: int) -> Integers:
        """[opening, seating]: 1, 0 or -1, by whose result is better."""
        return np.sign(self.results(player) - self.results(1 - player)).astype(np.int64)

    def by_seat(self, player: int) -> list[list[int]]:
        """Wins, draws and losses in each seat, where it had that seat alone."""
        own = seatings(self.returns.shape[2]) == player
        alone = own & (own.sum(axis=1, keepdims=True) == 1)
        outcomes = self.outcomes(player).take(alone.argmax(axis=0), axis=1, mode="clip")
        return [[int(np.sum(seat == outcome)) for outcome in (1, 0, -1)] for seat in outcomes.T]

    def scores(self, player: int) -> NDArray[np.float64]:
        """[opening, seating]: 1, 0.5 or 0."""
        return (1 + self.outcomes(player)) / 2

    def opening_scores(self, player: int) -> NDArray[np.float64]:
        return np.asarray(self.scores(player).mean(axis=1))

    def then(self, later: "Match") -> "Match":
        returns = np.concatenate([self.returns, later.returns])
        return Match(self.names, returns, self.histories + later.histories)

    def score(self, player: int) -> float:
        return float(self.opening_scores(player).mean())


def default_opening(game: Game) -> int:
    """A solitaire has no opponent to vary the games for, and random moves only spoil them."""
    return 0 if game.spec.players == 1 else min(4, game.spec.max_moves // 4)


def play_match(
    game: Game,
    players: Sequence[Player],
    games: int,
    *,
    first: int = 0,
    opening: int | None = None,
    seed: int = 0,
    workers: Workers = 1,
    should_stop: ShouldStop = lambda: False,
    on_finished: Callable[[int], object] = lambda count: None,
) -> Match:
    """The games are rounded up to whole openings. They do not depend on `workers`.

    `first` is the number of games that an earlier part of the match has played.
    """
    plies = default_opening(game) if opening is None else opening
    shape = seatings(game.spec.players).shape
    games = math.ceil(games / shape[0]) * shape[0]
    at_once = min(_GAMES_AT_ONCE, even_share(games, workers))

    def play(desk: Desk) -> Finished:
        choosers, finished = [player.start(desk.should_stop) for player in players], Finished()
        while len(numbers := desk.take(at_once)):
            finished |= _play(game, choosers, first + numbers, plies, seed, desk)
        return finished

    shares = share_out(
        play,
        games,
        workers,
        threads=game.is_compiled and not any(player.holds_gil for player in players),
        should_stop=should_stop,
        on_finished=on_finished,
    )
    finished = {number: record for share in shares for number, record in share.items()}
    returns, histories = zip(*map(finished.__getitem__, range(first, first + games)), strict=True)
    names = [player.name for player in players]
    return Match(names, np.reshape(returns, (-1, *shape)), list(histories))


def _play(
    game: Game, choosers: list[Choose], numbers: Integers, plies: int, seed: int, desk: Desk
) -> Finished:
    """The games of one opening also share their luck."""
    opening_seed, move_seed, luck_seed = derive_all(seed, [0, 1, 2])
    table, finished = seatings(game.spec.players), Finished()
    lengths = np.full(len(numbers), plies)
    positions = random_openings(game, lengths, derive_all(opening_seed, numbers // len(table)))
    while True:
        live = positions.live
        for row in np.flatnonzero(~live):
            finished[int(numbers[row])] = positions.status.returns[row], positions.histories[row]
        desk.report(int(np.sum(~live)))
        numbers, positions = numbers[live], positions[live]
        if not len(numbers):
            return finished
        actions, seeds = np.empty_like(numbers), derive_all(move_seed, numbers)
        movers = table[numbers % len(table), positions.status.to_play]
        for player, choose in enumerate(choosers):
            if (own := movers == player).any():
                actions[own] = choose(positions[own], derive_all(seeds, positions.plies)[own])
        positions = positions.after(actions).settled(derive_all(luck_seed, numbers // len(table)))
