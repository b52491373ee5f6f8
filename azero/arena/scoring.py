"""How often a player picks one of the best moves, in positions whose answers are known."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from azero.arena.match import can_use_threads
from azero.core.tables import read_table
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import History, PositionBatch
from azero.game.moves import legal_move, position_after, require_decision
from azero.game.spec import Mask
from azero.parallel.workers import WorkQueue, run_on_workers
from azero.players.base import MoveRequest, Player
from azero.players.whole_moves import whole_moves


@dataclass(frozen=True)
class Labelled:
    positions: PositionBatch
    best: list[set[History]]  # the right moves in each

    @classmethod
    def of_masks(cls, positions: PositionBatch, best: Iterable[Mask]) -> "Labelled":
        return cls(positions, [{(move,) for move in np.flatnonzero(row).tolist()} for row in best])


def accuracy(player: Player, labelled: Labelled, workers: int) -> float:
    count = len(labelled.best)

    def count_right(queue: WorkQueue) -> int:
        with player.start(queue.should_stop, False) as choose:
            right = 0
            while len(rows := queue.take(math.ceil(count / workers))):
                moves = whole_moves(choose, MoveRequest(labelled.positions[rows], rows, rows))
                right += sum(m in labelled.best[row] for row, m in zip(rows, moves, strict=True))
            return right

    threads = can_use_threads(labelled.positions.game, [player])
    return sum(run_on_workers(count_right, count, workers, threads=threads)) / count


def read_labelled(path: Path, game: Game) -> Labelled:
    positions = []
    labels = []
    for line, (moves, best) in read_table(path, ["moves", "best"]):
        try:
            position = position_after(game, moves)
            require_decision(position)
            labels.append({legal_move(position, name) for name in best.replace(",", " ").split()})
            if not labels[-1]:
                raise InputError("The column 'best' is empty.")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        positions.append(position)
    if not positions:
        raise InputError(f"{path} has no positions below its header.")
    return Labelled(PositionBatch.join(positions), labels)
