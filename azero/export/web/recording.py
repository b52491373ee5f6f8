"""Games with all that the rules say in each position, to test a port of the rules against."""

import dataclasses
import math
from collections.abc import Iterator, Set
from enum import Enum
from typing import Any

import numpy as np

from azero.agent.agent import Agent
from azero.arena.match import play_match
from azero.authoring.display.move_list import MoveList
from azero.export.web.coverage import covering_games
from azero.game.base import Game
from azero.game.batch import History, PositionBatch
from azero.game.moves import legal_moves
from azero.game.rules import FastRules
from azero.game.spec import Floats
from azero.game.survey import survey
from azero.game.values import as_word
from azero.players.handicap import level_player
from azero.players.levels import LEVELS
from azero.players.random import RandomPlayer

_NUMBERS = 125_000  # in the games of each kind of player
_RARE_NUMBERS = 1_500_000  # in further games, which show rare moves and endings
_GAMES = (2, 25)  # for each kind of player


def as_json(value: Any) -> Any:
    """Return a move or an outcome as the port writes it."""
    if isinstance(value, np.generic | np.ndarray):
        return as_json(value.tolist())
    if isinstance(value, Enum):
        return value.name
    if dataclasses.is_dataclass(value):
        fields = {own.name: getattr(value, own.name) for own in dataclasses.fields(value)}
        return as_json({"class": type(value).__name__, **fields})
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, tuple | list | Set):
        return list(map(as_json, sorted(value, key=as_word) if isinstance(value, Set) else value))
    is_number = isinstance(value, int | float) and math.isfinite(value)
    return value if is_number or value is None or isinstance(value, str) else as_word(value)


def own_planes(game: Game) -> int:
    """Return the number of planes that the rules give, without those that show a path."""
    return game.spec.observation_shape[-1] - len(game.spec.added_planes)


def record_games(agent: Agent) -> list[list[dict[str, Any]]]:
    """Random games are varied, and the model's own reach what random ones seldom do."""
    game = agent.game
    found = survey(agent.game)
    numbers = math.prod(game.spec.observation_shape) + 4 * found.mean_branching
    count = int(np.clip(_NUMBERS / (numbers * max(1, found.mean_length)), *_GAMES))
    players = RandomPlayer(game), level_player(agent, LEVELS["beginner"])
    matches = (play_match(game, [each] * 2, count, seed=seed) for seed, each in enumerate(players))
    histories = list(dict.fromkeys(history for match in matches for history in match.histories))
    histories += covering_games(game, players, histories, most_actions=int(_RARE_NUMBERS / numbers))
    return [list(_steps(game, history)) for history in histories]


def _steps(game: Game, history: History) -> Iterator[dict[str, Any]]:
    record = MoveList.start(game)
    while rest := history[len(record.position.histories[0]) :]:
        position = record.position
        step, options = _roll(position) if position.rolling[0] else _decision(position)
        actions = next(each for each in options if rest[: len(each)] == each)
        name = record.name_of(actions)
        yield {"toPlay": record.to_play, **step, "move": options[actions], "name": name}
        record = record._replace(position=position.play(*actions))
    if not record.position.cut_off()[0]:
        yield {"result": game.spec.in_units(record.position.status.returns[0]).tolist()}


def _roll(position: PositionBatch) -> tuple[dict[str, Any], dict[History, Any]]:
    (chances,) = position.chances()
    columns = np.flatnonzero(chances).tolist()
    outcomes = as_json(position.game.decoder.outcomes(position.states[0], columns))
    pairs = list(zip(outcomes, _shortest(chances[columns]), strict=True))
    return {"chance": pairs}, dict(zip(zip(columns, strict=True), outcomes, strict=True))


def _decision(position: PositionBatch) -> tuple[dict[str, Any], dict[History, Any]]:
    game = position.game
    (board,) = position.observe()
    are_places = isinstance(game.rules, FastRules) and game.spec.moves  # in the list
    moves = {
        actions: actions[0] if are_places else as_json(move)
        for actions, move in legal_moves(position).items()
    }
    board = board.reshape(-1, board.shape[-1])[:, : own_planes(game)]
    if views := game.spec.views:  # the rules describe the real board
        board = board[np.argsort(views.cells[position.status.to_play[0]])]
    return {"legal": list(moves.values()), "observation": _shortest(board.ravel())}, moves


def _shortest(numbers: Floats) -> list[float]:
    """Return the numbers in forms that take few digits in JSON."""
    return [int(own) if own.is_integer() else float(f"{own:.7g}") for own in numbers.tolist()]
