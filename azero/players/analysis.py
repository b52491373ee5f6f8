"""What search makes of a position, or of each move of a game. It never depends on earlier calls."""

from typing import Any, NamedTuple

import numpy as np

from azero.game.positions import Positions, move_names, require_decision
from azero.players.search import SearchPlayer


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


def analyze_position(player: SearchPlayer, position: Positions) -> Analysis:
    require_decision(position)
    search = player.new_search()
    found = search(position, np.arange(1))
    name_of = position.game.move_name
    values, edges = player.in_units(found.values[0]).tolist(), found.edges
    best, value = name_of(int(found.actions[0])), values[position.status.to_play[0]]
    facts = edges[["action", "prior", "visits", "proven"]].tolist()
    fields = zip(facts, player.in_units(edges["value"]).tolist(), strict=True)
    moves = [
        MoveView(name_of(action), prior, visits, own if visits or proven else value, proven)
        for (action, prior, visits, proven), own in fields
    ]
    moves.sort(key=lambda move: (move.move == best, move.visits, move.prior), reverse=True)
    line = list(map(name_of, search.pool.principal_variation(int(found.actions[0]))))
    return Analysis(best, value, values, moves, line)


class Step(NamedTuple):
    number: int  # in the list of moves, from 1
    seat: int
    move: str
    best: str
    value: float  # before the move, for its player


def review_game(player: SearchPlayer, final: Positions) -> list[Step]:
    """Return each move that led to a batch of one, beside the one that search prefers."""
    game, history = final.game, final.histories[0]
    before = Positions.replay(game, [history[:length] for length in range(len(history))])
    if not len(rows := np.flatnonzero(before.status.to_play >= 0)):
        return []
    found, names = player.new_search()(before[rows], rows), move_names(game, history)
    seats = before.status.to_play[rows].tolist()
    columns = rows.tolist(), seats, found.actions.tolist(), player.in_units(found.values)
    return [
        Step(row + 1, seat, names[row], game.move_name(best), float(values[seat]))
        for row, seat, best, values in zip(*columns, strict=True)
    ]
