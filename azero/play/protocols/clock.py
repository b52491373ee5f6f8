"""How long to think, under main time with Canadian overtime."""

from dataclasses import dataclass

_USED = 0.8  # of a move's share of the time, since a search may run over a little
_LAG = 0.03  # seconds that a move may spend on its way
_SHORTEST = 0.001


def with_margin(seconds: float) -> float:
    return max(_SHORTEST, _USED * seconds - _LAG)


@dataclass
class Clock:
    """One player's. After the main time, each `period` must do for `period_moves` moves."""

    left: float
    period: float = 0
    period_moves: int = 0
    moves_due: int = 0  # within `left`; it is 0 during the main time

    def seconds_for_move(self, most_moves_left: int) -> float:
        if self.moves_due:
            return with_margin(self.left / self.moves_due)
        overtime = self.period / self.period_moves if self.period_moves else 0
        return with_margin(self.left / most_moves_left + overtime)

    def charge(self, seconds: float) -> None:
        """Count a move, since a program need not tell us the time that is left."""
        self.left -= seconds
        if not self.moves_due and self.left < 0 and self.period_moves:
            self.left += self.period
            self.moves_due = self.period_moves
        if self.moves_due == 1:
            self.left = self.period
            self.moves_due = self.period_moves
        elif self.moves_due:
            self.moves_due -= 1
