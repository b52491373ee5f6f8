"""A game as outside engines, board programs and game records see it. Positions come singly."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from azero.errors import InputError, RulesError
from azero.game import error_location
from azero.game.base import Game
from azero.game.batch import History, PositionBatch
from azero.game.layout import Cells, Layout
from azero.game.rules import Pieces
from azero.game.survey import survey

COLOURS = "black", "white"  # by seat
SWAP = "swap-pieces"


def require_engine_game(game: Game) -> None:
    has_chance = PositionBatch.initial(game, 1).rolling[0] or survey(game).mean_outcomes
    if game.spec.players != 2 or has_chance:
        raise InputError(
            f"Engines play games for two players without chance, and {game.spec.name} is not one."
        )


def require_single_actions(game: Game, needed_by: str) -> None:
    if game.spec.has_parts:
        raise InputError(f"{needed_by} has no way to write a path, as {game.spec.name} needs.")


def square_board(game: Game, needed_by: str, of_cells: bool = False) -> Layout:
    require_single_actions(game, needed_by)
    layout = game.spec.layout
    if not layout or layout.rows != layout.columns or (of_cells and not isinstance(layout, Cells)):
        raise InputError(
            f"{needed_by} needs a square board, such as `layout = azero.Cells(9, 9)`, and "
            f"{game.spec.name} has none."
        )
    return layout


def gomocup_size(game: Game) -> int:
    """Return the side of the board, if the Gomocup protocol can play this game."""
    if (layout := square_board(game, "The Gomocup protocol", of_cells=True)).extra:
        raise InputError(f"The Gomocup protocol has no pass, so it cannot play {game.spec.name}.")
    return layout.rows


def legal_moves_by_spelling(position: PositionBatch, spell: Callable[[int], str]) -> dict[str, int]:
    """Return the legal moves by their spelling in lower case."""
    return {spell(move).lower(): move for move in np.flatnonzero(position.status.legal[0]).tolist()}


def pass_move(game: Game) -> int | None:
    return game.names.actions.get("pass")


def after_forced_pass(position: PositionBatch) -> PositionBatch:
    """Records and engines of Othello leave out a pass that is the only legal move."""
    moves = np.flatnonzero(position.status.legal[0]).tolist()
    return position.play(moves[0]) if moves == [pass_move(position.game)] else position


def with_turn(position: PositionBatch, seat: int) -> PositionBatch:
    """Return the same board with that seat to play, unless the board itself ends the game."""
    for candidate in position, after_forced_pass(position):
        if candidate.status.to_play[0] == seat:
            return candidate
    return set_up(position, {}, seat)


def set_up(
    position: PositionBatch, changes: Mapping[int, int | None], to_play: int
) -> PositionBatch:
    """Put a seat's piece, or none, on some cells. The game starts anew from there."""
    game = position.game
    cells = pieces(position)
    board = [changes.get(cell, piece) for cell, piece in enumerate(cells)]
    if not cells or (state := _ask(game, "set_up", board, to_play)) is None:
        raise InputError(
            f"{game.spec.name} takes no set-up stones or moves out of turn. For those, its rules "
            "need the methods `pieces` and `set_up`."
        )
    return replace(PositionBatch.initial(game, 1), states=game.decoder.encode(state))


def adjudicated(position: PositionBatch) -> PositionBatch:
    """Return the position as people and engines count it."""
    game = position.game
    state = _ask(game, "remove_dead_stones", game.decoder.state(position.states))
    return position if state is None else replace(position, states=game.decoder.encode(state))


def removed_cells(position: PositionBatch, counted: PositionBatch) -> list[int]:
    """Return the cells whose stones `adjudicated` has taken away."""
    pairs = enumerate(zip(pieces(position), pieces(counted), strict=True))
    return [cell for cell, (before, after) in pairs if before in (0, 1) and after not in (0, 1)]


def after_swap(position: PositionBatch) -> tuple[History, PositionBatch]:
    """Hex's `swap-pieces`. Where the rules have no such move, it has no actions, and is set up."""
    game = position.game
    if (move := game.names.actions.get(SWAP)) is not None and position.status.legal[0, move]:
        return (move,), position.play(move)
    stones = {cell: piece for cell, piece in enumerate(pieces(position)) if piece in (0, 1)}
    if move is not None or list(stones.values()) != [0]:
        raise InputError("A swap must be the second move.")
    size = square_board(game, "A swap").rows
    (cell,) = stones
    row, column = divmod(cell, size)
    return (), set_up(position, {cell: None} | {column * size + row: 1}, 0)


def pieces(position: PositionBatch) -> Pieces:
    cells = _ask(position.game, "pieces", position.game.decoder.state(position.states))
    return [] if cells is None else list(cells)


def margin(position: PositionBatch) -> float | None:
    """Return the first seat's lead in points, in a game that counts them."""
    lead = _ask(position.game, "margin", position.game.decoder.state(position.states))
    return None if lead is None else float(lead)


def result_text(position: PositionBatch) -> str | None:
    """Write the count, or else the result, as GTP and SGF do: `B+3.5`, `W+` or `0`."""
    if (lead := margin(position)) is not None:
        return f"{'B' if lead > 0 else 'W'}+{abs(lead):g}" if lead else "0"
    black, white = position.status.returns[0]
    return None if position.live[0] else "0" if black == white else "B+" if black > white else "W+"


def _ask(game: Game, method: str, *arguments: Any) -> Any:
    try:
        return getattr(game.rules, method)(*arguments)
    except InputError:
        raise
    except Exception as error:
        raise RulesError(
            method, error_location.raised(error), "for an engine or a record"
        ) from error
