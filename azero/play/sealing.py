"""Lets a page hold a game's secrets without being able to read them.

The others' moves and the rolls go to the page as seals: keyed hashes of the game so far. The server
opens one by trying each move that is possible there, so it still has to keep no game.
"""

import hmac
import json
import re
import secrets
from collections.abc import Sequence

from azero.authoring.display.move_list import IllegalMoveError, MoveList
from azero.game.base import Game
from azero.game.moves import choices

_DIGITS = 16
_SEAL = re.compile(rf"~[0-9a-f]{{{_DIGITS}}}")


def new_key() -> bytes:
    return secrets.token_bytes(32)


def is_seal(move: str) -> bool:
    return bool(_SEAL.fullmatch(move))


class SealedGame:
    """One game, as one seat plays it. With another seat or seed, the luck and the seals differ."""

    def __init__(self, game: Game, key: bytes, seat: int, seed: int, moves: Sequence[str]) -> None:
        self._hash = hmac.new(key, json.dumps([seat, seed]).encode(), "sha256")
        self.seed = int.from_bytes(self._hash.digest()[:7])  # of the rolls, and the model's draws
        self.records = [MoveList.start(game)]
        has_secrets = False  # a game may begin with moves that the person has set up
        for move in moves:
            record = self.records[-1]
            has_secrets |= is_seal(move)
            is_own_move = record.to_play == seat and not is_seal(move)
            name = self._opened(record, move) if has_secrets and not is_own_move else move
            self.records.append(record.play(name))
            self._hash.update(json.dumps(self.records[-1].moves[-1]).encode())

    def seal(self, name: str) -> str:
        """Return the seal of that name as the next move."""
        own = self._hash.copy()
        own.update(json.dumps(name).encode())
        return f"~{own.hexdigest()[:_DIGITS]}"

    def _opened(self, record: MoveList, seal: str) -> str:
        """The refusal is the same whether a move is legal or not, since that may be a secret."""
        for name in choices(record.position):
            if self.seal(name) == seal:
                return name
        made = len(record.moves)
        raise IllegalMoveError(
            f"Move {made + 1} is a secret that this server has not dealt to this seat. A game with "
            "secrets lasts only as long as its server.",
            made,
        )
