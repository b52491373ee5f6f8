"""Games between two players. Each opening is played with every seating."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.core.seeds import derive_all
from azero.errors import Stopped
from azero.game.base import BEST_RESULT, WORST_RESULT, Floats, Game, Integers
from azero.game.positions import History, random_openings
from azero.parallel.workers import ShouldStop, Workers, WorkQueue, even_share, run_on_workers
from azero.players.base import ChooseMoves, Concession, MoveRequest, Player, checked_answer


class Ending(NamedTuple):
    returns: Floats  # [seat]
    history: History
    cut_off: bool = False  # by `max_moves`
    conceded: tuple[int, Concession] | None = None  # which player gave the game up, and how


Finished = dict[int, Ending]  # by the id of the game


def seatings(seats: int) -> Integers:
    """Return which of the two players sits in each seat, as [seating, seat].

    Each player takes each seat alone, against the other in all the rest, so equals score a half.
    """
    alone = 1 - np.eye(seats, dtype=np.int64)
    return alone if seats == 2 else np.concatenate([alone, 1 - alone])


@dataclass(frozen=True)
class Match:
    names: list[str]
    returns: Floats  # [opening, seating, seat]
    histories: list[History]
    cut_off: list[bool]
    concessions: list[tuple[int, Concession] | None]

    @property
    def games(self) -> int:
        return len(self.histories)

    @property
    def distinct_games(self) -> int:
        return len(set(self.histories))

    def results(self, player: int) -> NDArray[np.float64]:
        """Return the player's mean result over its seats, as [opening, seating]."""
        seats = self.returns.shape[2]
        if seats == 1:
            return self.returns[:, [player], 0].astype(np.float64)
        own = seatings(seats) == player
        return np.asarray(self.returns.astype(np.float64).mean(axis=2, where=own))

    def outcomes(self, player: int) -> Integers:
        """Return 1, 0 or -1 for each [opening, seating], by whose result is better."""
        return np.sign(self.results(player) - self.results(1 - player)).astype(np.int64)

    def by_seat(self, player: int) -> list[list[int]]:
        """Count the wins, draws and losses in each seat, where the player had that seat alone."""
        own = seatings(self.returns.shape[2]) == player
        alone = own & (own.sum(axis=1, keepdims=True) == 1)
        outcomes = self.outcomes(player).take(alone.argmax(axis=0), axis=1, mode="clip")
        return [[int(np.sum(seat == outcome)) for outcome in (1, 0, -1)] for seat in outcomes.T]

    def scores(self, player: int) -> NDArray[np.float64]:
        """Return 1, 0.5 or 0 for each [opening, seating]."""
        return (1 + self.outcomes(player)) / 2

    def opening_scores(self, player: int) -> NDArray[np.float64]:
        return np.asarray(self.scores(player).mean(axis=1))

    def then(self, later: "Match") -> "Match":
        returns = np.concatenate([self.returns, later.returns])
        endings = self.cut_off + later.cut_off, self.concessions + later.concessions
        return Match(self.names, returns, self.histories + later.histories, *endings)

    def score(self, player: int) -> float:
        return float(self.opening_scores(player).mean())


def default_opening(game: Game) -> int:
    """A solitaire has no opponent to vary the games for, and random moves only spoil them."""
    return 0 if game.spec.players == 1 else min(4, game.usual_moves // 4)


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
    """Play that many games, rounded up to whole openings. They do not depend on `workers`.

    `first` is the number of games that an earlier part of the match has played.
    """
    plies = default_opening(game) if opening is None else opening
    shape = seatings(game.spec.players).shape
    games = math.ceil(games / shape[0]) * shape[0]
    at_once = min(even_share(games, workers), *(player.games_at_once for player in players))

    def play(queue: WorkQueue) -> Finished:
        with ExitStack() as stack:
            choosers = [stack.enter_context(p.start(queue.should_stop, False)) for p in players]
            finished = Finished()
            while len(numbers := queue.take(at_once)):
                finished |= _play(game, choosers, first + numbers, plies, seed, queue)
            return finished

    threads = can_use_threads(game, players)
    shares = run_on_workers(play, games, workers, threads, should_stop, on_finished)
    records = sorted(item for share in shares for item in share.items())
    returns, histories, cut_off, concessions = map(list, zip(*dict(records).values(), strict=True))
    names = [player.name for player in players]
    return Match(names, np.reshape(returns, (-1, *shape)), histories, cut_off, concessions)


def can_use_threads(game: Game, players: Sequence[Player]) -> bool:
    return not (game.execution.holds_gil or any(player.holds_gil for player in players))


def _play(
    game: Game, choosers: list[ChooseMoves], ids: Integers, plies: int, seed: int, queue: WorkQueue
) -> Finished:
    """Play these games together. The games of one opening also share their luck."""
    opening_seed, move_seed, luck_seed = derive_all(seed, [0, 1, 2])
    table, finished = seatings(game.spec.players), Finished()
    lengths = np.full(len(ids), plies)
    positions = random_openings(game, lengths, derive_all(opening_seed, ids // len(table)))
    while not queue.should_stop():
        live, cut_off, reported = positions.live, positions.cut_off(), len(finished)
        for row in np.flatnonzero(~live).tolist():
            ending = positions.status.returns[row], positions.histories[row], bool(cut_off[row])
            finished[int(ids[row])] = Ending(*ending)
        ids, positions = ids[live], positions[live]
        seeds, seats = (
            derive_all(derive_all(move_seed, ids), positions.plies),
            table[ids % len(table)],
        )
        movers, actions = (
            seats[np.arange(len(ids)), positions.status.to_play],
            np.full(len(ids), -1),
        )
        for player in np.unique(movers).tolist():
            rows = np.flatnonzero(movers == player)
            answers = choosers[player](MoveRequest(positions[rows], ids[rows], seeds[rows]))
            for row, answer in zip(rows.tolist(), answers, strict=True):
                if not isinstance(answer := checked_answer(answer, positions, row), Concession):
                    actions[row] = answer
                    continue
                history = positions.histories[row]
                returns = np.where(seats[row] == player, WORST_RESULT, BEST_RESULT).astype("f")
                finished[int(ids[row])] = Ending(returns, history, conceded=(player, answer))
        queue.report(len(finished) - reported)
        if not len(ids := ids[moved := actions >= 0]):
            return finished
        luck = derive_all(luck_seed, ids // len(table))
        positions = positions[moved].after(actions[moved]).settled(luck)
    raise Stopped
