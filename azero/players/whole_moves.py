"""Between whole moves, as people and engines know them, and the parts that search chooses."""

from collections.abc import Callable, Iterator

import numpy as np

from azero.core.seeds import derive_all
from azero.game.batch import History, PositionBatch
from azero.game.spec import Integers
from azero.players.base import ChooseMoves, Concession, MoveRequest, checked_answer

WholeMove = History | Concession


def whole_moves(choose: ChooseMoves, request: MoveRequest) -> list[WholeMove]:
    """Ask a player for parts, until it has made a move in each position."""
    positions, ids, seeds = request
    rows = np.arange(len(request.positions))
    moves = [History()] * len(rows)
    concessions = dict[int, Concession]()
    while len(rows):
        answers = choose(MoveRequest(positions, ids[rows], seeds[rows]))
        for place, (row, answer) in enumerate(zip(rows.tolist(), answers, strict=True)):
            if isinstance(answer := checked_answer(answer, positions, place), Concession):
                concessions[row] = answer
            else:
                moves[row] += (int(answer),)
        if not positions.game.spec.has_parts:
            break
        rows = rows[has_moved := np.isin(rows, list(concessions), invert=True)]
        positions = positions[has_moved].then([moves[row][-1:] for row in rows])
        rows = rows[positions.midway]
        positions = positions[positions.midway]
        seeds = derive_all(seeds, 2)
    return [concessions.get(row, move) for row, move in enumerate(moves)]


def part_by_part(choose: Callable[[PositionBatch, int], WholeMove]) -> ChooseMoves:
    """Make a player from a function of a batch of one and its game's id, which gives a move."""
    remaining = dict[int, list[int]]()

    def next_parts(request: MoveRequest) -> Iterator[int | Concession]:
        for position, game_id in zip(
            request.positions.each(), request.game_ids.tolist(), strict=True
        ):
            if not position.midway[0]:
                if isinstance(move := choose(position, game_id), Concession):
                    yield move
                    continue
                remaining[game_id] = list(move)
            yield remaining[game_id].pop(0)

    return next_parts


def with_wins_in_one(positions: PositionBatch, actions: Integers) -> Integers:
    """Return the actions, but the next part of a move that wins at once where there is one.

    Search looks only one part ahead for such a move.
    """
    if not positions.game.spec.has_parts:
        return actions
    game = positions.game
    actions = actions.copy()
    states = positions.states
    status = positions.status
    rows = np.arange(len(positions))
    firsts = None
    is_open = np.ones(len(rows), np.bool_)
    while len(rows):
        places, parts = np.nonzero(game.wins(states, status).moves)
        actions[rows[places]] = parts if firsts is None else firsts[places]
        is_open[rows[places]] = False
        places, parts = np.nonzero(game.decoder.forks(states, status.legal & is_open[rows, None]))
        rows = rows[places]
        firsts = parts if firsts is None else firsts[places]
        status = game.status(states := game.step(states[places], parts))
    return actions
