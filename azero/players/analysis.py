"""What search makes of a position. It never depends on earlier calls."""

from typing import Any, NamedTuple

import numpy as np

from azero.game.base import Floats
from azero.game.positions import Positions, require_decision
from azero.parallel.workers import ShouldStop
from azero.players.search import SearchPlayer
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
    player: SearchPlayer, position: Positions, should_stop: ShouldStop = lambda: False
) -> Analysis:
    require_decision(position)
    search = player.new_search(should_stop)
    return describe(player, search, position, search(position, np.arange(1)))


def describe(
    player: SearchPlayer, search: Search, position: Positions, found: SearchResult
) -> Analysis:
    """Read the analysis from a search that has just ended."""
    name_of = position.game.move_name
    values, edges = player.in_units(found.values[0]).tolist(), found.edges
    best, value = name_of(int(found.actions[0])), values[position.status.to_play[0]]
    facts = edges[["action", "visits", "proven"]].tolist()
    fields = zip(
        facts,
        _network_priors(player, found).tolist(),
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


def _network_priors(player: SearchPlayer, found: SearchResult) -> Floats:
    """Undo the temperature, so that a move shows the same prior at any number of simulations."""
    priors: Floats = found.edges["prior"]
    if not player.settings.sims or player.settings.temperature == 1:
        return priors
    priors = (priors / priors.max()) ** player.settings.temperature
    return np.asarray(priors / priors.sum())
