"""A user's game in three files. The tests copy it to a folder that the nodes cannot see."""

import os
import time
from pathlib import Path

import numpy as np

import azero

STONES = int((Path(__file__).parent / "stones.txt").read_text())
NODE, MARKS = os.environ.get("NODE"), Path(os.environ.get("MARKS", "."))


class Watched(azero.Rules):
    """Take one to three stones. While the mark `hold` exists, the first two nodes stall."""

    actions, max_moves, players = 3, STONES, 2
    moves_made = 0

    def start(self):
        return STONES, 0

    def to_play(self, state):
        return state[1]

    def legal(self, state):
        return list(range(min(3, state[0])))

    def play(self, state, move):
        from sums import after_taking

        if NODE:
            self.leave_marks()
        return after_taking(state[0], move), 1 - state[1]

    def result(self, state):
        return None if state[0] else (1, -1) if state[1] else (-1, 1)

    def observe(self, state):
        return np.eye(STONES + 1)[state[0]]

    def leave_marks(self):
        self.moves_made += 1
        if self.moves_made == 1:
            (MARKS / f"{NODE}-played-{os.getpid()}-{id(self)}").touch()
        while self.moves_made == 300 and NODE in "ab" and (MARKS / "hold").exists():
            (MARKS / f"{NODE}-stalled").touch()
            time.sleep(0.05)
