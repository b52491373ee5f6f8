"""What search makes of a position. It never depends on earlier calls."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs

from azero.game.batch import History, PositionBatch, move_names
from azero.game.moves import choices, require_decision
from azero.game.spec import Floats
from azero.parallel.workers import ShouldStop
from azero.players.search import SearchPlayer
from azero.players.whole_moves import with_wins_in_one
from azero.search.pool import NodePool
from azero.search.result import SearchResult
from azero.search.search import Search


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
    if position.game.spec.has_parts:
        return _analyze_by_parts(player, position, should_stop)
    search = player.new_search(should_stop)
    return describe(player, search, position, search(position, np.arange(1)))


def describe(
    player: SearchPlayer, search: Search, position: PositionBatch, found: SearchResult
) -> Analysis:
    """Read the analysis from a search that has just ended."""
    name_of = position.game.names.move
    values = player.in_units(found.values[0]).tolist()
    edges = found.edges
    best = name_of(int(found.actions[0]))
    value = values[position.status.to_play[0]]
    facts = edges[["action", "visits", "proven"]].tolist()
    fields = zip(
        facts,
        _network_priors(search, found).tolist(),
        player.in_units(edges["value"]).tolist(),
        strict=True,
    )
    moves = [
        MoveView(name_of(action), prior, visits, own if visits or proven else value, proven)
        for (action, visits, proven), prior, own in fields
    ]
    moves.sort(key=lambda move: (move.move == best, move.visits, move.prior), reverse=True)
    line = list(map(name_of, search.pool.principal_variation(int(found.actions[0]))))
    return Analysis(best, value, values, moves, line)


def _analyze_by_parts(
    player: SearchPlayer, start: PositionBatch, should_stop: ShouldStop
) -> Analysis:
    """Each part of the best move gets a search. A move shows what the latest to see it found."""
    pools = list[NodePool]()
    results = list[SearchResult]()
    best = History()
    position = start
    while not best or position.midway[0]:
        search = player.new_search(should_stop)
        results.append(found := search(position, np.array([len(best)])))
        pools.append(search.pool)
        firsts = (
            with_wins_in_one(position, found.actions) if player.settings.sims else found.actions
        )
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


def _network_priors(search: Search, found: SearchResult) -> Floats:
    """Undo the temperature, so that a move shows the same prior at any number of simulations."""
    priors: Floats = found.edges["prior"]
    if search.temperature == 1:
        return priors
    priors = (priors / priors.max()) ** search.temperature
    return np.asarray(priors / priors.sum())
