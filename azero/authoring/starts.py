"""A user's own starting positions, from a table of moves or from a Python function."""

import inspect
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from azero.authoring.loading.options import make_with_options
from azero.authoring.loading.sources import Reference
from azero.authoring.position import Position
from azero.core.limits import MAX_STARTS
from azero.core.tables import read_table
from azero.errors import InputError, brief
from azero.game import error_location
from azero.game.base import Game, beginning_at
from azero.game.batch import History
from azero.game.spec import OVER
from azero.parallel import user_files

Placed = tuple[str, Any]  # where it is, for a message, and a position or its moves


def anchored_starts(text: str, folder: Path) -> str:
    return str(Reference.parse(text, folder) or (folder / text).resolve())


def with_starts(game: Game, source: str) -> Game:
    """Return a form of the game whose self-play and matches begin there. No source is no change."""
    if not source:
        return game
    reference = Reference.parse(source)
    placed = _from_function(reference, game) if reference else _from_table(Path(source))
    entries = list(islice(placed, MAX_STARTS + 1))
    if not 0 < len(entries) <= MAX_STARTS:
        raise InputError(f"{source} must give 1 to {MAX_STARTS:,} positions to start from.")
    histories = list[History]()
    states = list[Any]()
    for where, entry in entries:
        try:
            batch = _position(game, entry)._batch
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        history = batch.histories[0]
        if batch.game.usual:
            states.append(batch.game.decoder.state(batch.game.initial(1)))
            history = -len(states), *history
        histories.append(history)
    return beginning_at(game, histories, states)


def _position(game: Game, entry: Any) -> Position:
    if not isinstance(entry, Position | str | list | tuple):
        raise InputError(f"{brief(entry)} is neither an `azero.Position` nor a list of moves.")
    position = entry if isinstance(entry, Position) else Position(game, entry)
    if position.game.spec.name != game.spec.name:
        raise InputError(f"It is of {position.game.spec.name}, and not of {game.spec.name}.")
    if position.to_play == OVER:
        raise InputError("The game is already over there.")
    return position


def _from_table(path: Path) -> Iterator[Placed]:
    for line, (moves,) in read_table(user_files.locate(path), ["moves"]):
        yield f"{path}, line {line}", moves


def _from_function(reference: Reference, game: Game) -> Iterator[Placed]:
    reference = reference._replace(name=reference.name or "starts")
    title = f"{reference.place}:{reference.name}"
    function = reference.find(object)
    try:
        for_this_game = partial(function, game)
        inspect.signature(for_this_game)
    except (TypeError, ValueError):
        raise InputError(f"{title} must be a function that takes the game.") from None
    found = make_with_options(for_this_game, title, reference.options, "function")
    if isinstance(found, str) or not isinstance(found, Iterable):
        raise InputError(f"{title} gives {brief(found)}. It must give a list of positions.")
    try:
        for number, entry in enumerate(found, 1):
            yield f"Position {number} of {title}", entry
    except Exception as error:  # of a generator
        raise InputError(f"{title} {error_location.raised(error)}.") from error
