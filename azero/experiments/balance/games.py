"""Games with one player in every seat, and what happened in each."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

import numpy as np

from azero.arena.match import can_use_threads
from azero.core.seeds import derive_all
from azero.errors import Stopped
from azero.experiments.balance.strong_play import VariedPlayer
from azero.game.batch import History, PositionBatch
from azero.game.moves import choices
from azero.game.spec import Floats
from azero.parallel.workers import WorkQueue, even_share, run_on_workers
from azero.players.base import ChooseMoves, MoveRequest, Player
from azero.players.whole_moves import whole_moves

_SURE = 0.8  # of the final lead; in a game that is won or lost, a 90% chance

Trace = dict[int, Floats]  # each seat's value, by the number of moves made


class Schedule(NamedTuple):
    workers: int
    seed: int
    on_finished: Callable[[int], object]  # gets the number of games that have just ended


class Played(NamedTuple):
    returns: Floats  # [seat]
    history: History
    length: int
    cut_off: bool
    decided: int | None  # moves after which search stayed sure of the winner, if there is one
    chosen: set[str]
    expected: dict[str, float]  # how often random choices would have taken each move that was legal


def play_games(player: Player, starts: Sequence[History], schedule: Schedule) -> list[Played]:
    """Play one game on from each start. They do not depend on the number of workers."""
    at_once = min(even_share(len(starts), schedule.workers), player.games_at_once)

    def work(queue: WorkQueue) -> dict[int, Played]:
        ended = dict[int, Played]()
        traces = defaultdict[int, Trace](dict)
        with _choosing(player, queue, traces) as choose:
            while len(ids := queue.take(at_once)):
                positions = PositionBatch.replay(player.game, [starts[number] for number in ids])
                request = MoveRequest(positions, ids, derive_all(schedule.seed, ids))
                for number, played in _play(choose, request, queue):
                    decided = _decided(player, played, traces.pop(number, {}))
                    ended[number] = played._replace(decided=decided)
        return ended

    threads = can_use_threads(player.game, [player])
    parts = run_on_workers(
        work, len(starts), schedule.workers, threads, on_finished=schedule.on_finished
    )
    games = {number: played for part in parts for number, played in part.items()}
    return [games[number] for number in range(len(starts))]


@contextmanager
def _choosing(player: Player, queue: WorkQueue, traces: dict[int, Trace]) -> Iterator[ChooseMoves]:
    """Start the player. Strong play also notes down its values."""
    if not isinstance(player, VariedPlayer):
        with player.start(queue.should_stop, False) as choose:
            yield choose
        return
    decide = player.deciding(queue.should_stop)

    def choose_and_trace(request: MoveRequest) -> list[int]:
        actions, values = decide(request)
        places = zip(request.game_ids.tolist(), request.positions.moves_made.tolist(), strict=True)
        for (number, made), own in zip(places, values, strict=True):
            traces[number].setdefault(made, own)
        return list(actions.tolist())

    yield choose_and_trace


def _play(
    choose: ChooseMoves, first: MoveRequest, queue: WorkQueue
) -> Iterator[tuple[int, Played]]:
    positions, ids, seeds = first
    chosen = defaultdict[int, set[str]](set)
    expected = defaultdict[int, dict[str, float]](lambda: defaultdict(float))
    while len(ids):
        if queue.should_stop():
            raise Stopped
        positions = positions.settled(derive_all(seeds, -1))
        live = positions.live
        cut_off = positions.cut_off()
        for row in np.flatnonzero(~live).tolist():
            number = int(ids[row])
            length = int(positions.moves_made[row])
            ending = positions.status.returns[row], positions.histories[row], length
            counts = chosen.pop(number, set()), dict(expected.pop(number, {}))
            yield number, Played(*ending, bool(cut_off[row]), None, *counts)
            queue.report(1)
        positions = positions[live]
        ids = ids[live]
        seeds = seeds[live]
        request = MoveRequest(positions, ids, derive_all(seeds, positions.plies))
        moves = cast(list[History], whole_moves(choose, request))  # a model never resigns
        for number, position, move in zip(ids.tolist(), positions.each(), moves, strict=True):
            legal = choices(position)
            chosen[number].update(name for name, actions in legal.items() if actions == move)
            for name in legal:
                expected[number][name] += 1 / len(legal)
        positions = positions.then(moves)


def _decided(player: Player, played: Played, trace: Trace) -> int | None:
    if not isinstance(player, VariedPlayer) or not player.game.results.has_rivals:
        return None
    winner = played.returns.argmax()
    teams = np.array(player.game.results.teams)

    def lead(values: Floats) -> float:
        return float(values[winner] - values[teams != teams[winner]].max())

    if not (final := lead(player.trained.scale.to_values(played.returns))):
        return None
    doubtful = [made for made, values in trace.items() if lead(values) < _SURE * final]
    return max(doubtful, default=-1) + 1
