"""The replay buffer, which keeps the examples of recent iterations."""

import numpy as np

from azero.training.data.examples import Examples


class ReplayBuffer:
    """Holds the newest share of all that was played, up to a limit, in whole iterations."""

    def __init__(self, limit: int, window: float = 1.0) -> None:
        self.limit, self.window = limit, window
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

    def sample(self, count: int, rng: np.random.Generator) -> Examples:
        """Draw examples with replacement. They are grouped by iteration, so shuffle before use."""
        sizes = np.array([len(part) for part in self.parts.values()])
        draws = zip(self.parts.values(), rng.multinomial(count, sizes / sizes.sum()), strict=True)
        return Examples.join([part.take(rng.integers(len(part), size=n)) for part, n in draws])
