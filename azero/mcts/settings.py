"""The `[search]` table."""

import math
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from azero.core.limits import MAX_SIMS
from azero.core.settings import Settings
from azero.game.scales import ResultScale

_MOST_CANDIDATES = 16  # unless they are set
# Short Gumbel searches teach a very sharp policy, whose unlikely moves a long search must try too.
_LONG_PUCT = {"kind": "puct", "temperature": 2.5, "exploration": 1.0, "leaves": 4}

# The same for every game: in training, and for a search by itself.
DEFAULTS = {
    "kind": "gumbel",
    "solver": True,
    "temperature": 1.0,
    "candidates": 0,
    "leaves": 1,
    "exploration": 1.5,
    "noise": 0.25,
    "dirichlet_alpha": 0.0,
    "sampled_moves": 12,
}


def defaults_by_chance(has_chance: bool) -> dict[str, float]:
    """A few rolls give only a rough value. With 100 simulations, Gumbel is still the stronger."""
    return {"value_scale": 0.1 if has_chance else 0.5, "puct_from": 0 if has_chance else 400}


class SearchSettings(Settings, frozen=True):
    kind: Literal["gumbel", "puct", "alphazero"]
    sims: Annotated[int, Meta(ge=0, le=MAX_SIMS)]
    solver: bool
    result_centre: Annotated[float, Meta(ge=-1, le=1)]
    result_factor: Annotated[float, Meta(ge=1, le=1e45)]
    temperature: Annotated[float, Meta(ge=0.01, le=100)]  # divides the network's logits
    # Gumbel
    candidates: Annotated[int, Meta(ge=0, le=1024)]  # 0 follows the simulations
    value_scale: Annotated[float, Meta(gt=0, le=100)]
    puct_from: Annotated[int, Meta(ge=0, le=MAX_SIMS)]  # a player's simulations; 0 is never
    # PUCT, ours and the paper's
    leaves: Annotated[int, Meta(ge=1, le=1024)]  # in flight in each tree
    exploration: Annotated[float, Meta(gt=0, le=100)]
    noise: Annotated[float, Meta(ge=0, le=1)]
    dirichlet_alpha: Annotated[float, Meta(ge=0, le=1000)]  # 0 follows the legal moves
    sampled_moves: Annotated[int, Meta(ge=0, le=10_000)]

    @property
    def scale(self) -> ResultScale:
        return ResultScale(self.result_centre, self.result_factor)

    def for_player(self, sims: int) -> "SearchSettings":
        """Return how a trained model searches with that many simulations."""
        is_long = self.kind == "gumbel" and 0 < self.puct_from <= sims
        return replace(self, sims=sims, **(_LONG_PUCT if is_long else {}))

    def candidates_for(self, sims: int) -> int:
        return max(2, self.candidates or min(round(math.sqrt(sims)), _MOST_CANDIDATES))
