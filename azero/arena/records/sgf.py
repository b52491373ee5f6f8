"""Writes games in the Smart Game Format, version 4. The first seat is Black."""

import string

from sgfmill import sgf_grammar

from azero.arena.match import Ending
from azero.authoring import notation
from azero.core import files
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import PositionBatch

Node = dict[str, list[bytes]]

GAME_NUMBERS = {"go": 1, "othello": 2, "gomoku": 4, "hex": 11}  # the property GM
LETTERS = string.ascii_letters  # a point is its column's letter and its row's, from the top left


class Board:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.kind = game.rules.engine_game.lower()
        if self.kind not in GAME_NUMBERS:
            raise InputError(
                f"SGF holds games of Go, Othello, Hex and Gomoku, and {game.spec.name} is none of "
                "those. Use a .csv file, or set `engine_game` in its rules."
            )
        self.size = notation.square_board(game, "SGF", of_cells=True).rows


class SgfWriter(Board):
    """A file is a collection: one game after another."""

    header = b""

    def record(self, number: int, sitting: list[str], ending: Ending) -> bytes:
        position = PositionBatch.initial(self.game, 1)
        tree = sgf_grammar.Coarse_game_tree()
        tree.sequence.append(root := self._stones(position))
        off_board = notation.SWAP.encode() if self.kind == "hex" else b""
        for move in ending.history:
            is_on_board = move < self.size**2
            if is_on_board or self.kind in ("go", "hex"):  # Othello's programs infer a pass
                point = self._point(move) if is_on_board else off_board
                tree.sequence.append({"BW"[position.status.to_play[0]]: [point]})
            position = position.play(move)
        if ending.removed:
            position = notation.adjudicated(position)
            names = " ".join(map(self.game.names.move, ending.removed))
            comment = sgf_grammar.escape_text(f"Removed as dead: {names}".encode())
            tree.sequence[-1] |= {"MA": list(map(self._point, ending.removed)), "C": [comment]}
        facts = {"FF": 4, "CA": "UTF-8", "GM": GAME_NUMBERS[self.kind], "SZ": self.size}
        facts |= {"GN": number, "PB": sitting[0], "PW": sitting[1], "RE": _result(position, ending)}
        if "komi" in (options := self.game.rules.engine_options):
            facts |= {"KM": options["komi"], "RU": "Chinese"}
        for name, value in facts.items():
            root[name] = [sgf_grammar.escape_text(files.readable(str(value)).encode())]
        return bytes(sgf_grammar.serialise_game_tree(tree))

    def _stones(self, position: PositionBatch) -> Node:
        node = Node()
        for cell, piece in enumerate(notation.pieces(position)):
            if piece in (0, 1):
                node.setdefault(("AB", "AW")[piece], []).append(self._point(cell))
        return node

    def _point(self, cell: int) -> bytes:
        row, column = divmod(cell, self.size)
        return f"{LETTERS[column]}{row + 1 if self.kind == 'hex' else LETTERS[row]}".encode()


def _result(final: PositionBatch, ending: Ending) -> str:
    if ending.conceded:
        winner = "BW"[ending.returns.argmax()]
        return f"{winner}+{'F' if ending.conceded[1].kind == 'forfeit' else 'R'}"
    return "Void" if ending.cut_off else notation.result_text(final) or "?"
