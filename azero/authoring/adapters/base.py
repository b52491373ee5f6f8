"""What the rules of every game from another project have."""

from collections.abc import Iterable

from azero.game.base import Game
from azero.game.rules import Rules
from azero.game.spec import States


class AdaptedRules(Rules):
    """Their observations are not the user's to shape."""

    def audit(self, game: Game, finished: list[States]) -> Iterable[str]:
        """Look at some finished games for that project's usual faults. Raise, or give warnings."""
        return ()
