"""Games between two players. Each opening is played with every seating."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.authoring import notation
from azero.core.seeds import derive_all
from azero.errors import Stopped
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, place
from azero.game.declaration import has_method
from azero.game.hidden import is_hidden
from azero.game.openings import first_histories, random_openings
from azero.game.rules import BaseRules
from azero.game.spec import BEST_RESULT, WORST_RESULT, Floats, Integers
from azero.parallel.workers import ShouldStop, Workers, WorkQueue, even_share, run_on_workers
from azero.players.base import ChooseMoves, Concession, MoveRequest, Player, checked_answer

_FIRST_GAMES = 4  # if these are all forfeits, something is wrong with a player


class Ending(NamedTuple):
    returns: Floats  # [seat]
    history: History
    thinking: NDArray[np.float64]  # [player, 2]: its seconds, and the moves it was asked for
    cut_off: bool = False  # by `max_moves`
    conceded: tuple[int, Concession] | None = None  # which player gave the game up, and how
    removed: tuple[int, ...] = ()  # the cells of dead stones


Finished = dict[int, Ending]  # by the id of the game


def seatings(game: Game) -> Integers:
    """Return which of the two players sits in each seat, as [seating, seat].

    Each player takes each team alone, against the other in all the rest, so equals score a half.
    With no rivals, each plays the whole game by itself.
    """
    teams = max(game.results.teams) + 1
    alone = 1 - np.eye(teams, dtype=np.int64)
    by_team = alone if teams == 2 else np.concatenate([alone, 1 - alone])
    return by_team[:, game.results.teams]


def team_names(game: Game) -> list[str]:
    """Return `seat 0`, or `seats 0+2` for partners."""
    names = []
    for team in range(max(game.results.teams) + 1):
        seats = [str(seat) for seat, own in enumerate(game.results.teams) if own == team]
        names.append(f"seat{'s' * (len(seats) > 1)} {'+'.join(seats)}")
    return names


@dataclass(frozen=True)
class Match:
    names: list[str]
    seatings: Integers
    returns: Floats  # [opening, seating, seat]
    histories: list[History]
    cut_off: list[bool]
    concessions: list[tuple[int, Concession] | None]
    removed: list[tuple[int, ...]]
    thinking: NDArray[np.float64]  # as in an Ending, for all games together

    @property
    def games(self) -> int:
        return len(self.histories)

    @property
    def distinct_games(self) -> int:
        return len(set(self.histories))

    def results(self, player: int) -> NDArray[np.float64]:
        """Return the player's mean result over its seats, as [opening, seating]."""
        returns = self.returns.astype(np.float64)
        own = self.seatings == player
        if not self._has_rivals:
            return np.asarray(returns[:, [player]].mean(axis=2))
        return np.asarray(returns.mean(axis=2, where=own))

    @property
    def _has_rivals(self) -> bool:
        return bool(self.seatings[0].any())

    def outcomes(self, player: int) -> Integers:
        """Return 1, 0 or -1 for each [opening, seating], by whose result is better."""
        return np.sign(self.results(player) - self.results(1 - player)).astype(np.int64)

    def by_seat(self, player: int) -> list[list[int]]:
        """Count the wins, draws and losses of each team, where the player had only that one."""
        outcomes = self.outcomes(player)
        if len(self.seatings) > 2:
            outcomes = np.split(outcomes, 2, axis=1)[player]
        elif player:
            outcomes = outcomes[:, ::-1]
        return [[int(np.sum(seat == outcome)) for outcome in (1, 0, -1)] for seat in outcomes.T]

    def scores(self, player: int) -> NDArray[np.float64]:
        """Return 1, 0.5 or 0 for each [opening, seating]."""
        return (1 + self.outcomes(player)) / 2

    def opening_scores(self, player: int) -> NDArray[np.float64]:
        return np.asarray(self.scores(player).mean(axis=1))

    def then(self, later: "Match") -> "Match":
        return Match(
            names=self.names,
            seatings=self.seatings,
            returns=np.concatenate([self.returns, later.returns]),
            histories=self.histories + later.histories,
            cut_off=self.cut_off + later.cut_off,
            concessions=self.concessions + later.concessions,
            removed=self.removed + later.removed,
            thinking=self.thinking + later.thinking,
        )

    def score(self, player: int) -> float:
        return float(self.opening_scores(player).mean())


def default_opening(game: Game) -> int:
    """Random moves only spoil games that have no rival, or whose players draw their moves."""
    needs_variety = game.results.has_rivals and not is_hidden(game)
    return min(4, game.spec.usual_moves // 4) if needs_variety else 0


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
    on_game: Callable[[int, Ending], object] = lambda number, ending: None,
) -> Match:
    """Play that many games, rounded up to whole openings. They do not depend on `workers`.

    `first` is the number of games that an earlier part of the match has played. `on_game` gets
    each game once, as soon as it has ended.
    """
    plies = default_opening(game) if opening is None else opening
    shape = seatings(game).shape
    games = math.ceil(games / shape[0]) * shape[0]
    at_once = min(even_share(games, workers), *(player.games_at_once for player in players))
    names = [player.name for player in players]
    finished = Finished()

    def play(queue: WorkQueue) -> None:
        with ExitStack() as stack:
            choosers = [stack.enter_context(p.start(queue.should_stop, False)) for p in players]
            while len(numbers := queue.take(at_once)):
                _play(game, choosers, first + numbers, plies, seed, queue)

    def collect(ended: Finished) -> None:
        for number in sorted(ended.keys() - finished.keys()):
            ending = ended[number]
            if any(player.needs_adjudication for player in players) and not ending.conceded:
                ending = _adjudicated(game, ending)
            finished[number] = ending
            on_game(number, ending)
        _require_real_games(game, names, list(map(finished.get, range(min(games, _FIRST_GAMES)))))

    threads = can_use_threads(game, players)
    run_on_workers(play, games, workers, threads, should_stop, on_finished, collect)
    endings = [finished[number] for number in sorted(finished)]
    return Match(
        names=names,
        seatings=seatings(game),
        returns=np.reshape([ending.returns for ending in endings], (-1, *shape)),
        histories=[ending.history for ending in endings],
        cut_off=[ending.cut_off for ending in endings],
        concessions=[ending.conceded for ending in endings],
        removed=[ending.removed for ending in endings],
        thinking=np.sum([ending.thinking for ending in endings], axis=0),
    )


def _adjudicated(game: Game, ending: Ending) -> Ending:
    if not has_method(game.rules, BaseRules, "remove_dead_stones"):
        return ending
    final = PositionBatch.replay(game, [ending.history])
    counted = notation.adjudicated(final)
    removed = tuple(notation.removed_cells(final, counted))
    return ending._replace(returns=counted.status.returns[0], removed=removed)


def _require_real_games(game: Game, names: list[str], first: list[Ending | None]) -> None:
    """They are first by number, since a forfeit ends sooner than the games beside it."""
    if all(each and each.conceded and each.conceded[1].kind == "forfeit" for each in first):
        assert first[0] and first[0].conceded
        player, forfeit = first[0].conceded
        where = place(game, first[0].history)
        raise forfeit.as_error(
            names[player], f"{where}. The match stops, as its first {len(first)} games are forfeits"
        )


def can_use_threads(game: Game, players: Sequence[Player]) -> bool:
    return game.is_compiled and not any(player.holds_gil for player in players)


def _play(
    game: Game, choosers: list[ChooseMoves], ids: Integers, plies: int, seed: int, queue: WorkQueue
) -> None:
    """Play these games together. The games of one opening also share their luck."""
    opening_seed, move_seed, luck_seed, start_seed = derive_all(seed, [0, 1, 2, 3])
    table = seatings(game)
    openings = ids // len(table)
    # Random moves vary any of the game's own starts only once all of them have been played.
    starts = len(game.starts.histories) if game.starts else 0
    lengths = np.where(openings < starts, 0, plies)
    thinking = np.zeros((len(ids), 2, 2))
    numbers = openings + start_seed % max(1, starts)
    histories = first_histories(game, numbers)
    positions = random_openings(game, lengths, derive_all(opening_seed, openings), histories)
    while not queue.should_stop():
        live = positions.live
        cut_off = positions.cut_off()
        finished = Finished()
        for row in np.flatnonzero(~live).tolist():
            ending = positions.status.returns[row], positions.histories[row], thinking[row]
            finished[int(ids[row])] = Ending(*ending, bool(cut_off[row]))
        _hand_over(finished, queue)
        ids = ids[live]
        positions = positions[live]
        thinking = thinking[live]
        seeds = derive_all(derive_all(move_seed, ids), positions.plies)
        seats = table[ids % len(table)]
        actions = np.full(len(ids), -1)
        movers = seats[np.arange(len(ids)), positions.status.to_play]
        for player in np.unique(movers).tolist():
            rows = np.flatnonzero(movers == player)
            request = MoveRequest(positions[rows], ids[rows], seeds[rows])
            started = time.perf_counter()
            answers = list(choosers[player](request))
            thinking[rows, player, 0] += (time.perf_counter() - started) / len(rows)
            thinking[rows, player, 1] += ~request.positions.midway
            for row, answer in zip(rows.tolist(), answers, strict=True):
                if not isinstance(answer := checked_answer(answer, positions, row), Concession):
                    actions[row] = answer
                    continue
                returns = np.where(seats[row] == player, WORST_RESULT, BEST_RESULT).astype("f")
                ending = returns, positions.histories[row], thinking[row]
                finished[int(ids[row])] = Ending(*ending, conceded=(player, answer))
            _hand_over(finished, queue)
        if not len(ids := ids[moved := actions >= 0]):
            return
        luck = derive_all(luck_seed, ids // len(table))
        thinking = thinking[moved]
        positions = positions[moved].after(actions[moved]).settled(luck)
    raise Stopped


def _hand_over(finished: Finished, queue: WorkQueue) -> None:
    if finished:
        queue.deliver(finished.copy())
        queue.report(len(finished))
        finished.clear()
