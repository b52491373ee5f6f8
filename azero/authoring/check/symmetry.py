"""Tests a symmetry on a second game, which gets every move of the first one transformed."""

import numpy as np

from azero.authoring.check.states import StateInfo, transformed_state
from azero.game.base import Game
from azero.game.spec import CHANCE, OVER, States

_MOST_CANDIDATES = 200  # of the states that chance may lead the second game to


class TransformedGame:
    def __init__(self, game: Game, symmetry: int) -> None:
        self._game = game
        cells, moves, names = game.spec.symmetries
        self._cells = cells[symmetry]
        self._moves = moves[symmetry]
        self.name = names[symmetry]
        spec = game.spec
        self._symmetry = symmetry
        self._seen = [spec.symmetries.seen_by(spec.views, seat) for seat in range(spec.players)]
        self._states: States | None = game.initial(1)
        self.moves_tested = self._moves_made = 0

    def follow(self, info: StateInfo) -> str | None:
        """Catch up with the game, where a player is to move or it is over. Return what differs."""
        if self._states is None:
            return None
        difference = self._settle(self._states, info)
        if difference and not self._moves_made:  # the start is not its own image
            guess = transformed_state(self._game, self._cells)
            self._states = None
            if guess is not None and difference == "board":
                difference = self._settle(guess, info)
            return None if difference == "board" else difference
        self.moves_tested += bool(self._moves_made and self._states is not None)
        return difference

    def play(self, move: int) -> None:
        if (states := self._states) is not None:
            self._states = None  # if the move fails, the two games can no longer be compared
            self._states = self._game.step(states, np.flatnonzero(self._moves == move))
            self._moves_made += 1

    def _settle(self, states: States, info: StateInfo) -> str | None:
        """A symmetry may change outcomes too, so any that leads to the right image will do."""
        pending = [states]
        difference = None
        self._states = None
        for candidate in pending:  # grows while it is walked
            own = StateInfo.at(self._game, candidate)
            if own.to_play == CHANCE:
                outcomes = np.flatnonzero(own.numbers)
                if len(pending) + len(outcomes) > _MOST_CANDIDATES:
                    return None
                pending += [self._game.step(candidate, one) for one in outcomes[:, None]]
            elif found := self._difference(own, info):
                difference = found if difference in (None, "board") else difference
            else:
                self._states = candidate
                return None
        return difference

    def _difference(self, own: StateInfo, info: StateInfo) -> str | None:
        if OVER in (own.to_play, info.to_play):
            same = own.to_play == info.to_play and np.allclose(own.numbers, info.numbers)
            return None if same else "result"
        cells, moves = (column[self._symmetry] for column in self._seen[info.to_play][:2])
        image = info.numbers.reshape(len(cells), -1)[cells]
        if not np.allclose(own.numbers.ravel(), image.ravel(), atol=1e-6):
            return "board"
        if own.to_play != info.to_play:
            return "player to move"
        return None if np.array_equal(own.legal, info.legal[moves]) else "set of legal moves"
