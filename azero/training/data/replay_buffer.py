"""The replay buffer, which keeps the examples of recent iterations."""

from collections.abc import Iterator

import numpy as np

from azero.game.spec import Integers
from azero.training.data.examples import Examples


class ReplayBuffer:
    """Holds the newest share of all that was played, up to a limit, in whole iterations."""

    def __init__(self, limit: int, window: float = 1.0) -> None:
        self.limit = limit
        self.window = window
        self.parts: dict[int, Examples] = {}  # by iteration, oldest first
        self.total_added = 0

    def __len__(self) -> int:
        return sum(map(len, self.parts.values()))

    def add(self, iteration: int, examples: Examples) -> None:
        self.parts[iteration] = examples
        self.total_added += len(examples)
        while len(self.parts) > 1:
            oldest = next(iter(self.parts))
            without = len(self) - len(self.parts[oldest])
            if len(self) <= self.limit and without < self.window * self.total_added:
                break
            del self.parts[oldest]

    def sample(
        self, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Examples, Integers, Integers]]:
        """Draw with replacement. Yield each part, its rows, and their places in the draw."""
        firsts = np.cumsum([0, *map(len, self.parts.values())])
        drawn = np.sort(rng.integers(firsts[-1], size=count))
        places = rng.permutation(count)
        bounds = np.searchsorted(drawn, firsts).tolist()
        for part, first, start, end in zip(
            self.parts.values(), firsts, bounds, bounds[1:], strict=False
        ):
            if start < end:
                yield part, drawn[start:end] - first, places[start:end]
