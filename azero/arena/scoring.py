"""How often a player picks one of the best moves, in positions whose answers are known."""

import csv
import io
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from azero import files
from azero.agent.players import Player
from azero.errors import InputError
from azero.game.base import Game, Mask
from azero.game.positions import Positions, legal_move, position_after, require_decision
from azero.workers import Desk, share_out

_COLUMNS = "moves", "best"


@dataclass(frozen=True)
class Labelled:
    positions: Positions
    best: Mask  # [B, A]


def accuracy(player: Player, labelled: Labelled, workers: int) -> float:
    count = len(labelled.best)

    def count_right(desk: Desk) -> int:
        choose, right = player.start(desk.should_stop), 0
        while len(rows := desk.take(math.ceil(count / workers))):
            right += int(labelled.best[rows, choose(labelled.positions[rows], rows)].sum())
        return right

    threads = labelled.positions.game.is_compiled
    return sum(share_out(count_right, count, workers, threads=threads)) / count


def read_labelled(path: Path, game: Game) -> Labelled:
    positions, labels = [], []
    for line, moves, best in _read_table(path):
        try:
            position = position_after(game, moves)
            require_decision(position)
            labels.append([legal_move(position, name) for name in best.replace(",", " ").split()])
            if not labels[-1]:
                raise InputError("The column 'best' is empty.")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        positions.append(position)
    if not positions:
        raise InputError(f"{path} has no positions below its header.")
    mask = np.zeros((len(labels), game.spec.actions), np.bool_)
    for row, actions in enumerate(labels):
        mask[row, actions] = True
    return Labelled(Positions.join(positions), mask)


def _read_table(path: Path) -> list[tuple[int, str, str]]:
    """The line number, moves and best moves of each row. The header tells which separator it is."""
    text = files.read_text(path)
    for separator in "\t,;":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator)
        try:
            rows = [(reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}.") from None
        for index, (_, cells) in enumerate(rows):
            header = [cell.strip().lower() for cell in cells]
            if set(_COLUMNS) <= set(header):
                return [_pick(path, header, *row) for row in rows[index + 1 :]]
    raise InputError(f"{path} has no header with the columns 'moves' and 'best'.")


def _pick(path: Path, header: list[str], line: int, cells: list[str]) -> tuple[int, str, str]:
    for name in _COLUMNS:
        if header.count(name) > 1:
            raise InputError(f"{path} has two columns named '{name}'.")
    if any(cell.strip() for cell in cells[len(header) :]):
        raise InputError(f"{path}, line {line}: there are more cells than the header has columns.")
    row = dict(zip(header, cells, strict=False))
    return line, row.get("moves", ""), row.get("best", "")
