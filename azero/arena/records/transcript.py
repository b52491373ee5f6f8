"""Othello transcripts, such as `f5d6c3`. They leave out passes."""

import re

from azero.authoring.notation import after_forced_pass
from azero.errors import InputError, brief
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.moves import legal_move
from azero.players.review import Played

_CELL = r"[a-z][0-9]{1,2}"
# Move numbers, a final count, passes and separators:
_IGNORED = re.compile(r"(?<![a-z0-9])(?:[0-9]+[.)]|[0-9]+ ?[-:] ?[0-9]+\s*$)|pass|pa|[-\s,;\"]")


def has_transcripts(game: Game) -> bool:
    return game.rules.engine_game.lower() == "othello"


def games_in(text: str) -> list[list[str]]:
    """A game may span lines. The next starts after a title, or with a cell that is taken."""
    games = [list[str]()]
    for number, line in enumerate(text.lower().splitlines(), 1):
        bare = _IGNORED.sub("", line)
        cells = re.findall(_CELL, bare)
        if "".join(cells) == bare:
            if cells and cells[0] in games[-1]:
                games.append([])
            games[-1] += cells
        elif re.match(_CELL, bare) or re.search(f"(?:{_CELL}){{2}}", bare):
            raise InputError(f"Line {number} mixes moves with other text: {brief(line)}.")
        else:
            games.append([])
    return list(filter(None, games))


def replay(game: Game, cells: list[str]) -> tuple[list[Played], PositionBatch]:
    """Return the moves, and the position after them."""
    position = PositionBatch.initial(game, 1)
    record = list[Played]()
    for cell in cells:
        record.append(Played(position, legal_move(position, cell)))
        position = after_forced_pass(position.play(*record[-1].actions))
    return record, position
