"""A model's policy for the first move, as plain data, which a report draws without the rules."""

from pathlib import Path

import msgspec

from azero.agent.agent import Agent
from azero.core import files
from azero.core.limits import MAX_CONFIG_BYTES
from azero.errors import DamagedError
from azero.game.batch import move_names
from azero.game.layout import Cells, Columns
from azero.game.openings import sample_start
from azero.players.analysis import analyze_position
from azero.players.search import model_player

OPENING_NAME = "opening.json"

_MOVES_KEPT = 10
_NEGLIGIBLE = 0.005


class Board(msgspec.Struct):
    columns: list[str]
    rows: list[str]
    priors: list[list[float]]  # [row, column]


class Opening(msgspec.Struct):
    after: list[str]  # one sample of any chance at the start
    priors: dict[str, float]  # of the likeliest moves, highest first
    board: Board | None  # if it can show each move that matters in a cell of its own
    format_version: int = files.FORMAT_VERSION


def opening_of(agent: Agent) -> Opening:
    game = agent.game
    start = sample_start(agent.game)
    moves = analyze_position(model_player(agent, 0), start).moves
    moves = sorted(moves, key=lambda move: -move.prior)
    likeliest = {move.move: move.prior for move in moves[:_MOVES_KEPT]}
    opening = Opening(move_names(game, start.histories[0]), likeliest, None)
    if not isinstance(layout := game.spec.layout, Cells | Columns):
        return opening
    priors = {game.names.actions[move.move.lower()]: move.prior for move in moves}
    if any(action >= layout.grid_moves and priors[action] > _NEGLIGIBLE for action in priors):
        return opening
    rows = layout.row_names if isinstance(layout, Cells) else [""]
    grid = [
        [priors.get(row * layout.columns + column, 0.0) for column in range(layout.columns)]
        for row in range(len(rows))
    ]
    opening.board = Board(layout.column_names, rows, grid)
    return opening


def save_opening(agent: Agent, folder: Path) -> None:
    files.write(folder / OPENING_NAME, msgspec.json.encode(opening_of(agent)))


def read_opening(folder: Path) -> Opening:
    path = folder / OPENING_NAME
    try:
        opening = msgspec.json.decode(files.read_bytes(path, MAX_CONFIG_BYTES), type=Opening)
    except msgspec.DecodeError:
        raise DamagedError(f"{path} is damaged.") from None
    files.check_version(path, opening.format_version)
    board = opening.board
    widths = board and [len(board.columns)] * len(board.rows)
    if not opening.priors or (board and (not widths or list(map(len, board.priors)) != widths)):
        raise DamagedError(f"{path} is damaged.")
    return opening
