"""What a further output of a network learns."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from azero.errors import InputError, brief


@dataclass(frozen=True)
class Target:
    """`function` takes a finished game, and gives a row for each of its positions.

    `per_move` says whether an output as long as the policy turns with the board as that does.
    """

    function: Callable[[Any], ArrayLike]
    loss: Any = "mse"
    weight: float = 1.0
    per_move: bool | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"A target needs a function, not {brief(self.function)}.")
        if not (isinstance(self.weight, int | float) and 0 <= self.weight < math.inf):
            raise InputError(f"A target's weight must be 0 or more, not {brief(self.weight)}.")
