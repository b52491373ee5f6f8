"""The whole moves of one position, by their names."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import History, PositionBatch
from azero.game.decoder import UNFINISHED

_NAMES_LISTED = 60


def legal_moves(position: PositionBatch) -> dict[History, Any]:
    """Return the whole moves in a batch of one as the rules have them, by their actions."""
    game = position.game
    moves = dict[History, Any]()
    states = position.states
    legal = position.status.legal
    begun = [History()]
    while legal.any():
        rows, actions = np.nonzero(legal)
        longer = [(*begun[row], action) for row, action in zip(rows, actions.tolist(), strict=True)]
        made = game.decoder.completed_moves(states[rows], actions)
        moves |= {
            own: move for own, move in zip(longer, made, strict=True) if move is not UNFINISHED
        }
        if not (unfinished := [place for place, move in enumerate(made) if move is UNFINISHED]):
            break
        states = game.step(states[rows[unfinished]], actions[unfinished])
        legal = game.status(states).legal
        begun = [longer[place] for place in unfinished]
    return {actions: moves[actions] for actions in sorted(moves)}


def choices(position: PositionBatch, for_engines: bool = False) -> dict[str, History]:
    """Return the actions of each legal move or possible outcome of a batch of one, by name."""
    game = position.game
    if position.rolling[0]:
        outcomes = np.flatnonzero(position.chances()[0]).tolist()
        names = game.names.outcomes(position.states[0], outcomes)
        return dict(zip(names, zip(outcomes, strict=True), strict=True))
    moves = legal_moves(position).items()
    return {game.names.whole_move(move, position.states, for_engines): own for own, move in moves}


def listed(names: Iterable[str]) -> str:
    words = list(names)
    return " ".join(words[:_NAMES_LISTED]) + (" ..." if len(words) > _NAMES_LISTED else "")


def legal_move(position: PositionBatch, name: str) -> History:
    """Return the actions of the move or the outcome of that name in a batch of one."""
    game = position.game
    move = position.game.names.actions.get(name.lower())
    if move is not None and position.status.legal[0, move]:
        return (move,)
    possible = choices(position)
    for known, actions in possible.items():
        if known.lower() == name.lower():
            return actions
    rolls = len(position.histories[0]) - position.plies[0]
    where = f"'{name}' (move {position.moves_made[0] + rolls + 1})"
    if not position.live[0]:
        raise InputError(f"The game is over before {where}.")
    if position.rolling[0]:
        raise InputError(f"{where} is not an outcome of chance. Possible: {listed(possible)}.")
    is_unknown = move is None and not game.spec.has_parts
    fault = f"is not a move of {game.spec.name}" if is_unknown else "is not legal"
    raise InputError(f"{where} {fault}. Legal there: {listed(possible)}.")


def position_after(game: Game, moves: str) -> PositionBatch:
    """Return a batch of one, from move names with spaces or commas between them."""
    position = PositionBatch.initial(game, 1)
    for name in split_moves(position, moves):
        position = position.play(*legal_move(position, name))
    return position


def split_moves(position: PositionBatch, moves: str) -> list[str]:
    """Spaces part the names, and so do commas, except within a legal name such as `3,5`."""
    if "," not in moves:
        return moves.split()
    names = list[str]()
    words = moves.split()
    for number, word in enumerate(words):
        parts = list(filter(None, word.split(",")))
        while parts:
            possible = {name.lower(): actions for name, actions in choices(position).items()}
            for count in range(1 + max((name.count(",") for name in possible), default=0), 0, -1):
                if actions := possible.get(",".join(parts[:count]).lower()):
                    position = position.play(*actions)
                    break
            else:  # whoever plays the moves reports the wrong one
                return [*names, *parts, *words[number + 1 :]]
            names.append(",".join(parts[:count]))
            del parts[:count]
    return names


def require_decision(position: PositionBatch) -> None:
    """Refuse a batch of one in which no player is to move."""
    if not position.live[0]:
        raise InputError("The game is over after those moves, so there is no move to find.")
    if position.rolling[0]:
        outcomes = listed(choices(position))
        raise InputError(f"Chance is to play there. Add its outcome to the moves: {outcomes}.")
