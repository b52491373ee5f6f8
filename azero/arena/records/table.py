"""Games as rows of a CSV file."""

import re
from functools import cache, partial
from pathlib import Path

from azero.arena.match import Ending
from azero.core import tables
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import move_names


class CsvWriter:
    def __init__(self, game: Game) -> None:
        self._spec = game.spec
        self._move_names = cache(partial(move_names, game))
        seats = range(game.spec.players)
        columns = [f"{what} {seat}" for what in ("seat", "result") for seat in seats]
        self.header = tables.as_csv([["game", *columns, "moves", "ending"]])

    def record(self, number: int, sitting: list[str], ending: Ending) -> bytes:
        results = [float(f"{result:.6g}") for result in self._spec.in_units(ending.returns)]
        how = ending.conceded[1].kind if ending.conceded else "cut off" * ending.cut_off
        moves = " ".join(self._move_names(ending.history))
        return tables.as_csv([[number, *sitting, *results, moves, how]])


def has_header(start: bytes) -> bool:
    rows = (re.split(rb"[\t,;]", line) for line in start.lower().splitlines())
    return any({b"game", b"moves"} <= {cell.strip(b' "') for cell in row} for row in rows)


def saved_moves(path: Path, number: int) -> str:
    """Find the game by the column `game`, since a spreadsheet may have sorted the rows."""
    rows = tables.read_table(path, ["game", "moves"])
    found = [moves for _, (game, moves) in rows if game.strip() in (f"{number}", f"{number}.0")]
    if len(found) != 1:
        raise InputError(f"{path} has {len(found)} rows whose 'game' is {number}, and not one.")
    return found[0]
