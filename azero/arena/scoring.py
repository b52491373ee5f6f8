"""How often a player picks one of the best moves, in positions whose answers are known."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from azero.arena.match import can_use_threads
from azero.core.tables import read_table
from azero.errors import InputError
from azero.game.base import Game, Mask
from azero.game.positions import Positions, legal_move, position_after, require_decision
from azero.parallel.workers import WorkQueue, run_on_workers
from azero.players.base import Concession, MoveRequest, Player


@dataclass(frozen=True)
class Labelled:
    positions: Positions
    best: Mask  # [B, A]


def accuracy(player: Player, labelled: Labelled, workers: int) -> float:
    count = len(labelled.best)

    def count_right(queue: WorkQueue) -> int:
        with player.start(queue.should_stop, False) as choose:
            right = 0
            while len(rows := queue.take(math.ceil(count / workers))):
                answers = choose(MoveRequest(labelled.positions[rows], rows, rows))
                for best, answer in zip(labelled.best[rows], answers, strict=True):
                    right += not isinstance(answer, Concession) and bool(best[answer])
            return right

    threads = can_use_threads(labelled.positions.game, [player])
    return sum(run_on_workers(count_right, count, workers, threads=threads)) / count


def read_labelled(path: Path, game: Game) -> Labelled:
    positions, labels = [], []
    for line, (moves, best) in read_table(path, ["moves", "best"]):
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
