"""The named levels of play. This file imports no numba, so that `--help` can list them quickly."""

from typing import NamedTuple

from azero.core.limits import MAX_SECONDS_A_MOVE, MAX_SERVED_SIMS
from azero.errors import InputError, look_up


class Level(NamedTuple):
    sims: int
    seconds: float | None = None  # whichever runs out first ends the search
    regret: float = 0.0  # the share of its chance of winning that a move gives up, on average
    temperature: float = 1.0  # of the priors, among the moves that it then draws from
    policy_temperature: float = 1.0  # in place of all those, where information is hidden


LEVELS = {
    "beginner": Level(24, regret=0.16, temperature=6.0, policy_temperature=8.0),
    "easy": Level(32, regret=0.085, temperature=5.0, policy_temperature=4.0),
    "medium": Level(48, regret=0.022, temperature=3.0, policy_temperature=2.0),
    "hard": Level(100),
    "expert": Level(400),
    "full": Level(MAX_SERVED_SIMS, seconds=3.0),
}
DEFAULT_LEVEL = "hard"
ANALYSIS_SIMS = 1000


def choose_level(name: str, sims: int | None, seconds: float | None, most_sims: int) -> Level:
    """Return the level of that name, unless simulations or seconds replace it."""
    named = look_up("level", name.lower(), LEVELS)
    if sims is not None and not 0 <= sims <= most_sims:
        raise InputError(f"The simulations must be from 0 to {most_sims}, not {sims}.")
    if seconds is not None and not 0 < seconds <= MAX_SECONDS_A_MOVE:
        raise InputError(f"The seconds must be above 0, and {MAX_SECONDS_A_MOVE} at most.")
    if sims is None and seconds is None:
        return named
    return Level(most_sims if sims is None else sims, seconds)
