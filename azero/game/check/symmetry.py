"""Tests a symmetry on a twin of a game, which starts turned and gets every move turned."""

import numpy as np

from azero.game.base import CHANCE, OVER, Game, States
from azero.game.check.states import Look, turned_state

_MOST_CANDIDATES = 200  # of the states that chance may lead the twin to


class Twin:
    def __init__(self, game: Game, symmetry: int) -> None:
        self._game, (cells, moves, names) = game, game.spec.symmetries
        self._cells, self._moves, self.name = cells[symmetry], moves[symmetry], names[symmetry]
        spec, self._symmetry = game.spec, symmetry
        self._seen = [spec.symmetries.seen_by(spec.views, seat) for seat in range(spec.players)]
        self._states: States | None = game.initial(1)
        self.moves_tested = self._moves_made = 0

    def follow(self, look: Look) -> str | None:
        """Catch up with the game, where a player is to move or it is over. Says what differs."""
        if self._states is None:
            return None
        difference = self._settle(self._states, look)
        if difference and not self._moves_made:  # the start is not its own image
            layout, self._states = self._game.spec.layout, None
            guess = turned_state(self._game.initial(1), layout, self._cells) if layout else None
            if guess is not None and difference == "board":
                difference = self._settle(guess, look)
            return None if difference == "board" else difference
        self.moves_tested += bool(self._moves_made and self._states is not None)
        return difference

    def play(self, move: int) -> None:
        if self._states is not None:
            self._states = self._game.step(self._states, np.flatnonzero(self._moves == move))
            self._moves_made += 1

    def _settle(self, states: States, look: Look) -> str | None:
        """Outcomes may turn too, so any that leads to the right image will do."""
        pending, difference, self._states = [states], None, None
        for candidate in pending:  # grows while it is walked
            own = Look.at(self._game, candidate)
            if own.to_play == CHANCE:
                outcomes = np.flatnonzero(own.numbers)
                if len(pending) + len(outcomes) > _MOST_CANDIDATES:
                    return None
                pending += [self._game.step(candidate, one) for one in outcomes[:, None]]
            elif found := self._difference(own, look):
                difference = found if difference in (None, "board") else difference
            else:
                self._states = candidate
                return None
        return difference

    def _difference(self, own: Look, look: Look) -> str | None:
        if OVER in (own.to_play, look.to_play):
            same = own.to_play == look.to_play and np.allclose(own.numbers, look.numbers)
            return None if same else "result"
        cells, moves = (column[self._symmetry] for column in self._seen[look.to_play][:2])
        image = look.numbers.reshape(len(cells), -1)[cells]
        if not np.allclose(own.numbers.ravel(), image.ravel(), atol=1e-6):
            return "board"
        if own.to_play != look.to_play:
            return "player to move"
        return None if np.array_equal(own.legal, look.legal[moves]) else "set of legal moves"
