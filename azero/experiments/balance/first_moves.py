"""The best and the fairest first moves. Search picks a few, and games test those."""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from azero.core.seeds import derive_all
from azero.experiments.balance.estimates import Estimate, mean_result, share
from azero.experiments.balance.games import Played, Schedule, play_games
from azero.experiments.balance.strong_play import VariedPlayer
from azero.game.base import Game
from azero.game.batch import History, PositionBatch, move_names
from azero.game.moves import choices
from azero.game.openings import sample_start
from azero.game.spec import Floats, Integers

_SHORTLIST = 3
_MOST_TESTED = 8
_ROLLS = 8  # samples of any chance that follows a move
_SEARCHES = 200  # of the usual size, which all the first moves share
_MOST_SEARCHES_A_MOVE = 32


class FirstMove(NamedTuple):
    move: str
    value: float  # search's estimate for its mover, in the game's units
    games: int = 0  # which began with it, and gave the next two
    score: Estimate | None = None  # of its mover
    result: Estimate | None = None


class FirstMoves(NamedTuple):
    after: list[str]  # one sample of any chance at the start
    seat: int
    moves: list[FirstMove]  # by value
    best: list[str]  # of those that were tested, by their games
    fairest: list[str]


def study_first_moves(player: VariedPlayer, games: int, schedule: Schedule) -> FirstMoves:
    """Play that many games after each move that search picks, and rank the moves by those games."""
    game = player.game
    start = sample_start(player.game)
    (rolls,) = start.histories
    (seat,) = start.status.to_play.tolist()
    legal = choices(start)
    starts = {name: (*rolls, *actions) for name, actions in legal.items()}
    names = list(starts)
    values = _values_after(player, list(starts.values()))
    by_value = [names[row] for row in np.argsort(-values[:, seat], kind="stable")]
    by_gap = [names[row] for row in np.argsort(np.ptp(values, axis=1), kind="stable")]
    symmetries = _symmetries_of(start)
    forms = {name: min(map(tuple, symmetries[:, actions])) for name, actions in legal.items()}
    unlike = set({forms[name]: name for name in reversed(by_value)}.values())
    in_turn = chain(*zip(by_value, by_gap, strict=True)) if game.results.has_rivals else by_value
    tested = [name for name in dict.fromkeys(in_turn) if name in unlike][:_MOST_TESTED]
    in_units = game.spec.in_units(player.trained.scale.to_results(values[:, seat]))
    own_values = dict(zip(names, in_units.tolist(), strict=True))
    moves = {name: FirstMove(name, own_values[name]) for name in by_value}
    played = play_games(player, [starts[name] for name in tested for _ in range(games)], schedule)
    measured = dict[str, float]()
    for place, name in enumerate(tested):
        own = played[place * games :][:games]
        results = game.spec.in_units([each.returns[seat] for each in own])
        result = mean_result(results, *game.spec.result_range)
        score = share(seat_scores(game, own)[:, seat]) if game.results.has_rivals else None
        moves[name] = moves[name]._replace(games=games, score=score, result=result)
        measured[name] = (score or result).value
    tested.sort(key=by_value.index)  # which settles ties
    best = sorted(tested, key=lambda name: -measured[name])
    fairest = sorted(tested, key=lambda name: abs(measured[name] - equal_share(game)))
    return FirstMoves(
        after=move_names(game, rolls),
        seat=seat,
        moves=list(moves.values()),
        best=best[:_SHORTLIST],
        fairest=fairest[:_SHORTLIST] if game.results.has_rivals else [],
    )


def equal_share(game: Game) -> float:
    return 1 / (max(game.results.teams) + 1)


def seat_scores(game: Game, games: list[Played]) -> Floats:
    """Return [game, seat]. The teams with the best result share a score of 1."""
    first_seats = np.unique(game.results.teams, return_index=True)[1]
    returns = np.array([played.returns for played in games])[:, first_seats]
    is_best = returns == returns.max(axis=1, keepdims=True)
    return np.asarray(is_best / is_best.sum(axis=1, keepdims=True))[:, game.results.teams]


def _symmetries_of(position: PositionBatch) -> Integers:
    """Return [symmetry, action], for the symmetries that leave this position as it is."""
    (mover,) = position.status.to_play.tolist()
    spec = position.game.spec
    cells = spec.symmetries.seen_by(spec.views, mover).cells
    board = position.observe().reshape(cells.shape[1], -1)
    return np.asarray(spec.symmetries.moves[(board[cells] == board).all(axis=(1, 2))])


def _values_after(player: VariedPlayer, starts: list[History]) -> Floats:
    """Return [start, seat]. Every start meets the same rolls."""
    positions = PositionBatch.replay(player.game, starts)
    samples = _ROLLS if positions.rolling.any() else 1
    rows, numbers = np.divmod(np.arange(len(starts) * samples), samples)
    positions = positions[rows].settled(seeds := derive_all(0, numbers))
    values = player.trained.scale.to_values(positions.status.returns.copy())
    live = positions.live
    sims = math.ceil(player.sims * min(_MOST_SEARCHES_A_MOVE, _SEARCHES / len(rows)))
    search = player.new_search(sims)
    if live.any():
        values[live] = search(positions[live], seeds[live]).values
    return np.asarray(values.reshape(len(starts), samples, -1).mean(axis=1))
