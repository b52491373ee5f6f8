"""Checks an exported Connect Four network, and lets it play on from some moves. It needs no azero.

python examples/play_onnx.py connect4.onnx 4 4 3
"""

import json
import sys

import numpy as np
import onnxruntime
from numpy.typing import NDArray

Cells = NDArray[np.int64]  # [row, column]: 1 for the mover, -1 for the other, 0 for empty


class Network:
    def __init__(self, path: str) -> None:
        self.session = onnxruntime.InferenceSession(path)
        self.about = json.loads(self.session.get_modelmeta().custom_metadata_map["azero"])

    def run(self, board: object) -> list[NDArray[np.float32]]:
        """The logits and the value of one position."""
        batch = {self.about["input"]["name"]: np.array([board], np.float32)}
        return [output[0] for output in self.session.run(["logits", "value"], batch)]

    def largest_error(self) -> float:
        return max(
            float(np.abs(output - sample[name]).max())
            for sample in self.about["samples"]
            for name, output in zip(("logits", "value"), self.run(sample["board"]), strict=True)
        )

    def play_on(self, moves: list[str]) -> list[str]:
        names, made = self.about["moves"], list[str]()
        cells: Cells = np.zeros(self.about["input"]["shape"][1:3], np.int64)
        while not cells.all() and not has_four(cells == -1):
            # The planes, as `about["input"]["planes"]` gives them: mover, other, empty.
            logits, _ = self.run(np.stack([cells == 1, cells == -1, cells == 0], axis=-1))
            best = int(np.where(cells[0] == 0, logits, -np.inf).argmax())
            column = names.index(moves[len(made)]) if len(made) < len(moves) else best
            cells[np.count_nonzero(cells[:, column] == 0) - 1, column] = 1
            cells = -cells
            made.append(names[column])
        return made


def has_four(stones: NDArray[np.bool_]) -> bool:
    padded = np.pad(stones, 3)
    return any(
        np.all([np.roll(padded, (i * down, i * right), (0, 1)) for i in range(4)], axis=0).any()
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1))
    )


if __name__ == "__main__":
    network = Network(sys.argv[1])
    print(f"The samples agree within {network.largest_error():.1e}")
    print(*network.play_on(sys.argv[2:]))
