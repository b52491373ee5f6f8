"""How well the model plays against a person."""

from typing import NamedTuple

from azero.errors import InputError, suggestion
from azero.limits import MAX_SECONDS_A_MOVE, MAX_SERVED_SIMS


class Level(NamedTuple):
    sims: int
    seconds: float | None = None  # whichever runs out first ends the search
    slips: float = 0.0  # the share of random moves: even the raw policy beats most people


LEVELS = {
    "beginner": Level(0, slips=0.5),
    "easy": Level(0, slips=0.2),
    "medium": Level(0, slips=0.05),
    "hard": Level(100),
    "expert": Level(1000),
    "full": Level(MAX_SERVED_SIMS, seconds=3.0),
}
DEFAULT_LEVEL, ANALYSIS_LEVEL = "hard", "expert"


def choose_level(name: str, sims: int | None, seconds: float | None, most_sims: int) -> Level:
    """Simulations or seconds replace the level of that name."""
    if name.lower() not in LEVELS:
        raise InputError(f"Unknown level '{name}'. {suggestion(name, LEVELS)}")
    if sims is not None and not 0 <= sims <= most_sims:
        raise InputError(f"The simulations must be from 0 to {most_sims}, not {sims}.")
    if seconds is not None and not 0 < seconds <= MAX_SECONDS_A_MOVE:
        raise InputError(f"The seconds must be above 0, and {MAX_SECONDS_A_MOVE} at most.")
    if sims is None and seconds is None:
        return LEVELS[name.lower()]
    return Level(most_sims if sims is None else sims, seconds)
