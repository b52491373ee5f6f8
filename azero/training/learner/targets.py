"""The targets of the outputs beside the policy and the value: ours, and those of a user."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from azero.agent.outputs import LOG_MOVES_UNIT
from azero.agent.target import Target
from azero.errors import InputError
from azero.game import error_location
from azero.game.spec import Floats
from azero.training.data.examples import Examples, compact
from azero.training.selfplay.finished import FinishedGame, FinishedGames
from azero.training.selfplay.games import SelfPlayResult
from azero.training.settings.config import TrainingSettings

Shape = tuple[int, ...]

_SHORT_TERMS = 0.5, 0.8  # their lambdas
_LOG_MOVES_CENTRE = 2.3
_OUTLOOK_WEIGHT = 0.8


class _ForAllGames(Target):
    """Its function takes all the games at once, which is faster."""


def built_in_targets(settings: TrainingSettings) -> dict[str, Target]:
    return {
        "outlook": _ForAllGames(outlook, weight=_OUTLOOK_WEIGHT, per_move=False),
        "changes": _ForAllGames(changes, weight=settings.foresight),
    }


def outlook(games: FinishedGames) -> Floats:
    rows = np.arange(len(games.movers))
    values = [games.returns(weight)[rows, games.movers] for weight in _SHORT_TERMS]
    log_moves = (np.log(games.moves_left()) - _LOG_MOVES_CENTRE) / LOG_MOVES_UNIT
    return np.stack([*values, log_moves], axis=1, dtype=np.float32)


def changes(games: FinishedGames) -> NDArray[np.int8]:
    """Return each number's direction, up to the last board that the mover sees."""
    last_rows = np.zeros((games.games.max() + 1, games.game.spec.players), np.int64)
    np.maximum.at(last_rows, (games.games, games.movers), np.arange(len(games.games)))
    last = games.boards[last_rows[games.games, games.movers]]
    return np.subtract(last > games.boards, last < games.boards, dtype=np.int8)


def with_targets(
    result: SelfPlayResult, targets: Mapping[str, Target], shapes: Mapping[str, Shape]
) -> Examples:
    """The examples begin with positions of the games. Any proofs after those get no targets."""
    examples = result.examples
    games = result.played
    played = len(result.rows)
    arrays = {}
    for name, target in targets.items():
        if isinstance(target, _ForAllGames):
            rows = np.asarray(target.function(games))
        else:
            by_game = [_rows_for(game, name, target, shapes[name]) for game in games.each()]
            rows = compact(np.concatenate(by_game))
        arrays[name] = np.zeros((len(examples), *shapes[name]), rows.dtype)
        arrays[name][:played] = rows[result.rows]
    return replace(examples, targets=arrays, has_targets=np.arange(len(examples)) < played)


def _rows_for(game: FinishedGame, name: str, target: Target, shape: Shape) -> NDArray[Any]:
    title = f"The function of the target '{name}'"
    try:
        rows = np.asarray(target.function(game), np.float32)
    except Exception as error:
        raise InputError(f"{title} {error_location.raised(error)}.") from error
    needed = len(game), *shape
    if rows.shape != needed and (*rows.shape, 1) != needed:
        raise InputError(
            f"{title} gave shape {rows.shape} for a game of {len(game)} positions. "
            f"The output needs {needed}."
        )
    if not np.isfinite(rows).all():
        raise InputError(f"{title} gave a number that is not finite.")
    return rows.reshape(needed)
