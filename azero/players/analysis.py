"""What search makes of a position. It never depends on earlier calls."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from azero.game.batch import History, PositionBatch, move_names
from azero.game.moves import choices, require_decision
from azero.game.spec import Floats
from azero.mcts.pool import NodePool
from azero.mcts.result import SearchResult
from azero.mcts.search import Search
from azero.parallel.workers import ShouldStop
from azero.players.search import SearchPlayer
from azero.players.whole_moves import with_wins_in_one


class MoveView(NamedTuple):
    move: str
    prior: float
    visits: int
    value: float  # for the mover; a move that search has not tried takes the position's
    proven: bool


class Analysis(NamedTuple):
    best: str
    value: float  # for the mover
    values: list[float]  # for each seat
    moves: list[MoveView]  # the best first, then by visits and prior
    line: list[str]  # the principal variation

    def as_dict(self) -> dict[str, Any]:
        return self._asdict() | {"moves": [move._asdict() for move in self.moves]}


def analyze_position(
    player: SearchPlayer, position: PositionBatch, should_stop: ShouldStop = lambda: False
) -> Analysis:
    require_decision(position)
    return analyze_all(player, position, should_stop=should_stop)[0]


def analyze_all(
    player: SearchPlayer,
    positions: PositionBatch,
    seed: int = 0,
    explore: bool = False,
    should_stop: ShouldStop = lambda: False,
) -> list[Analysis]:
    if positions.game.spec.has_parts:
        new_search = partial(player.new_search, should_stop, explore=explore)
        return [_analyze_by_parts(player, new_search, each, seed) for each in positions.each()]
    search = player.new_search(should_stop, explore=explore)
    return [
        describe(player, search, part, found, root)
        for part, found in search.in_parts(positions, np.full(len(positions), seed))
        for root in range(len(part))
    ]


def describe(
    player: SearchPlayer,
    search: Search,
    position: PositionBatch,
    found: SearchResult,
    root: int = 0,
) -> Analysis:
    """Read the analysis of one position from a search that has just ended."""
    name_of = position.game.names.move
    values = player.in_units(found.values[root]).tolist()
    edges = found.edges[found.move_counts[:root].sum() :][: found.move_counts[root]]
    best = name_of(int(found.actions[root]))
    value = values[position.status.to_play[root]]
    facts = edges[["action", "visits", "proven"]].tolist()
    fields = zip(
        facts,
        _network_priors(search, edges["prior"]).tolist(),
        player.in_units(edges["value"]).tolist(),
        strict=True,
    )
    moves = [
        MoveView(name_of(action), prior, visits, own if visits or proven else value, proven)
        for (action, visits, proven), prior, own in fields
    ]
    moves.sort(key=lambda move: (move.move == best, move.visits, move.prior), reverse=True)
    line = list(map(name_of, search.pool.principal_variation(int(found.actions[root]), root)))
    return Analysis(best, value, values, moves, line)


def _analyze_by_parts(
    player: SearchPlayer, new_search: Callable[[], Search], start: PositionBatch, seed: int
) -> Analysis:
    """Each part of the best move gets a search. A move shows what the latest to see it found."""
    pools = list[NodePool]()
    results = list[SearchResult]()
    best = History()
    position = start
    while not best or position.midway[0]:
        search = new_search()
        results.append(found := search(position, np.array([seed + len(best)])))
        pools.append(search.pool)
        looks_ahead = player.settings.sims and player.settings.solver
        firsts = with_wins_in_one(position, found.actions) if looks_ahead else found.actions
        best = (*best, action := int(firsts[0]))
        position = position.play(action)
    values = player.in_units(results[0].values[0]).tolist()
    names = choices(start)
    value = values[start.status.to_play[0]]
    moves = list[MoveView]()
    priors = _whole_priors(player, start, list(names.values()))
    for (name, actions), prior in zip(names.items(), priors, strict=True):
        shared = max(depth for depth in range(len(best)) if actions[:depth] == best[:depth])
        edge = pools[shared].edge_after(actions[shared:])
        visits, proven = (0, False) if edge is None else (int(edge["visits"]), bool(edge["proven"]))
        own = (
            float(player.in_units(edge["value"]))
            if edge is not None and (visits or proven)
            else value
        )
        moves.append(MoveView(name, prior, visits, own, proven))
    moves.sort(key=lambda move: (names[move.move] == best, move.visits, move.prior), reverse=True)
    line = (*best[:-1], *pools[-1].principal_variation(best[-1]))
    return Analysis(moves[0].move, value, values, moves, move_names(start.game, line, start.states))


def _whole_priors(player: SearchPlayer, start: PositionBatch, moves: list[History]) -> list[float]:
    """A move's prior is the product of those of its parts."""
    begun = list(dict.fromkeys(move[:depth] for move in moves for depth in range(len(move))))
    rows = np.zeros(len(begun), np.int64)
    raw = structs.replace(player.settings, sims=0)
    search = replace(player, settings=raw, seconds=None).new_search()
    found = search(start[rows].then(begun), rows)
    edges = zip(np.arange(len(begun)).repeat(found.move_counts), found.edges, strict=True)
    priors = {(*begun[row], int(edge["action"])): float(edge["prior"]) for row, edge in edges}
    return [math.prod(priors[move[: depth + 1]] for depth in range(len(move))) for move in moves]


def _network_priors(search: Search, priors: Floats) -> Floats:
    """Undo the temperature, so that a move shows the same prior at any number of simulations."""
    if search.temperature == 1:
        return priors
    priors = (priors / priors.max()) ** search.temperature
    return np.asarray(priors / priors.sum())
