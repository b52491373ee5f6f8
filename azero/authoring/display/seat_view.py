"""What a person in one seat sees of a game with hidden information, while it goes on.

Only `visible` and `visible_move` get the true state. Whatever they do not give stays unseen.
"""

import textwrap
from copy import deepcopy
from typing import Any

import numpy as np

from azero.authoring.display.move_list import MoveList
from azero.authoring.display.scene import UNSHOWN, Option, Piece, Renderer
from azero.core.seeds import derive_all
from azero.errors import RulesError
from azero.game.base import Game
from azero.game.batch import PositionBatch, place
from azero.game.declaration import has_method
from azero.game.hidden import is_hidden
from azero.game.moves import choices, legal_moves
from azero.game.rules import BaseRules

UNSEEN = "?"

_STEPS_SHOWN = 60


class SeatRenderer(Renderer):
    def __init__(self, game: Game, seat: int) -> None:
        super().__init__(game)
        self.seat = seat

    def last_move(self, before: MoveList, after: MoveList) -> str:
        """Return what the seat has seen of the move or the roll between the two."""
        if before.to_play == self.seat:
            return after.moves[-1]
        position = before.position
        actions = after.position.histories[0][len(position.histories[0]) :]
        if position.rolling[0]:
            (move,) = self.game.decoder.outcomes(position.states[0], list(actions))
        else:
            move = legal_moves(position)[actions]
        given = self._true_state(position), move, self.seat
        seen = self._call("visible_move", position, _as_text_or_flag, *given)
        return after.moves[-1] if seen is True else seen or UNSEEN

    def options(self, record: MoveList) -> list[Option]:
        return super().options(record) if record.to_play == self.seat else []

    def must_pass(self, position: PositionBatch) -> bool:
        return self._is_own_turn(position) and super().must_pass(position)

    def _is_own_turn(self, position: PositionBatch) -> bool:
        return bool(position.status.to_play[0] == self.seat)

    def _true_state(self, position: PositionBatch) -> Any:
        return super()._state(position)

    def _visible(self, position: PositionBatch) -> Any:
        """It gets a copy, so that it may strike the secrets out in place and return that."""
        state = deepcopy(self._true_state(position))
        seen = self._call("visible", position, lambda seen: seen, state, self.seat)
        if seen is None and has_method(self.game.rules, BaseRules, "visible"):
            wrong = "gives None (return a text, or the state without its secrets)"
            raise RulesError("visible", wrong, place(self.game, position.histories[0]))
        return seen

    def _state(self, position: PositionBatch) -> Any:
        seen = self._visible(position)
        return UNSHOWN if seen is None or isinstance(seen, str) else seen

    def _bare(self, position: PositionBatch) -> str:
        seen = self._visible(position)
        if seen is not None:
            return seen if isinstance(seen, str) else super()._bare(position)
        return _observation(position) if self._is_own_turn(position) else ""

    def _pieces(self, record: MoveList) -> list[Piece | None] | None:
        return self._ask("pieces", record.position, self._checked) if self.layout else None

    def _last_cells(self, record: MoveList, pieces: list[Piece | None] | None) -> list[int]:
        return []


def show_random_games(game: Game, seed: int) -> None:
    """Show a few to every seat, which raises any fault of the methods for that."""
    renderers = [SeatRenderer(game, seat) for seat in range(game.spec.players)]
    record = MoveList.start(game)
    for step in range(_STEPS_SHOWN):
        if not record.position.live[0]:
            record = MoveList.start(game)
        names = list(choices(record.position))
        after = record.play(names[int(derive_all(seed, step)[0]) % len(names)])
        for renderer in renderers:
            renderer.scene(record)
            renderer.options(record)
            renderer.last_move(record, after)
        record = after


def missing_methods(game: Game) -> str | None:
    """Tell the author how a person could see more than the bare observation."""
    if not is_hidden(game) or has_method(game.rules, BaseRules, "visible"):
        return None
    return (
        "A person sees only the observation, and none of the others' moves. To show more, give the "
        "rules `visible(self, state, seat)` and `visible_move(self, state, move, seat)`."
    )


def _as_text_or_flag(seen: Any) -> Any:
    if not isinstance(seen, str | bool | np.bool_):
        raise ValueError("it is neither True, a text nor None")
    return seen if isinstance(seen, str) else bool(seen)


def _observation(position: PositionBatch) -> str:
    (board,) = position.observe()
    names = position.game.rules.planes
    if board.ndim == 1 and not names:
        return textwrap.fill(" ".join(["You observe:", *(f"{number:.3g}" for number in board)]))
    if board.ndim == 1:
        return "\n".join(
            f"{name}: {own:.3g}" for name, own in zip(names, board, strict=True) if own
        )
    lines = []
    for plane in range(board.shape[-1] - len(position.game.spec.added_planes)):
        lines.append(f"{names[plane]}:" if names else f"plane {plane}:")
        lines += [" ".join(f"{number:4.3g}" for number in row) for row in board[..., plane]]
    return "\n".join(lines)
