"""Games in the Smart Game Format, version 4. The first seat is Black."""

import re
import string
from collections.abc import Callable, Iterator
from itertools import product

from sgfmill import sgf_grammar

from azero.arena.match import Ending
from azero.authoring import notation
from azero.core import files
from azero.errors import InputError, brief
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.players.review import Played

Node = dict[str, list[bytes]]

_GAME_NUMBERS = {"go": 1, "othello": 2, "gomoku": 4, "hex": 11}  # the property GM
_USUAL_SIZES = {"go": 19, "othello": 8, "gomoku": 15, "hex": 11}  # where a file has no SZ
_SEATS = {"B": 0, "W": 1}
_SET_UP = {"AB": 0, "AW": 1, "AE": None}
_LETTERS = string.ascii_letters  # a point is its column's letter and its row's, from the top left


class _Board:
    def __init__(self, game: Game) -> None:
        self.game = game
        self.kind = game.rules.engine_game.lower()
        if self.kind not in _GAME_NUMBERS:
            raise InputError(
                f"SGF holds games of Go, Othello, Hex and Gomoku, and {game.spec.name} is none of "
                "those. Use a .csv file, or set `engine_game` in its rules."
            )
        self.size = notation.square_board(game, "SGF", of_cells=True).rows


class SgfWriter(_Board):
    """A file is a collection: one game after another."""

    header = b""

    def record(self, number: int, sitting: list[str], ending: Ending) -> bytes:
        position = PositionBatch.initial(self.game, 1)
        tree = sgf_grammar.Coarse_game_tree()
        tree.sequence.append(root := self._stones(position))
        for move in ending.history:
            is_on_board = move < self.size**2
            if is_on_board or self.kind == "go":  # Othello's programs infer a pass
                point = self._point(move) if is_on_board else b""
                tree.sequence.append({"BW"[position.status.to_play[0]]: [point]})
            position = position.play(move)
        facts = {"FF": 4, "CA": "UTF-8", "GM": _GAME_NUMBERS[self.kind], "SZ": self.size}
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
        return f"{_LETTERS[column]}{row + 1 if self.kind == 'hex' else _LETTERS[row]}".encode()


def _result(final: PositionBatch, ending: Ending) -> str:
    if ending.conceded:
        winner = "BW"[ending.returns.argmax()]
        return f"{winner}+{'F' if ending.conceded[1].kind == 'forfeit' else 'R'}"
    return "Void" if ending.cut_off else notation.result_text(final) or "?"


class SgfReader(_Board):
    def read(self, data: bytes, number: int, warn: Callable[[str], object]) -> list[Played]:
        """Follow one game's main line, which takes the first of any variations."""
        try:
            trees = sgf_grammar.parse_sgf_collection(data)
        except ValueError as error:
            raise InputError(f"It is not valid SGF: {str(error).rpartition(': ')[2]}.") from None
        if number > len(trees):
            raise InputError(f"It has no game {number}: the last is {len(trees)}.")
        nodes = list(sgf_grammar.main_sequence_iter(trees[number - 1]))
        self._check_root(nodes[0], warn)
        position = PositionBatch.initial(self.game, 1)
        record = list[Played]()
        for node in nodes:
            position = self._set_up(position, node)
            for colour in sorted(node.keys() & _SEATS.keys()):
                if (text := _text(node[colour][0])).lower() in ("resign", "forfeit"):
                    return record
                position = notation.with_turn(position, _SEATS[colour])
                move = self._move(text)
                if move is None or not position.status.legal[0, move]:
                    raise InputError(
                        f"Move {len(record) + 1}, {colour}[{text[:20]}], is not legal in "
                        f"{self.game.spec.name}."
                    )
                record.append(Played(position, (move,)))
                position = position.play(move)
        return record

    def _check_root(self, root: Node, warn: Callable[[str], object]) -> None:
        name = self.game.spec.name
        size = self.size
        kind, sides, komi = (_text(root.get(key, [b""])[0]) for key in ("GM", "SZ", "KM"))
        if kind.lower() not in ("", self.kind, str(_GAME_NUMBERS[self.kind])):
            raise InputError(f"It has GM[{kind[:20]}], which is another game than {name}.")
        if (sides := sides or str(_USUAL_SIZES[self.kind])) not in (f"{size}", f"{size}:{size}"):
            raise InputError(f"Its board has size {sides[:20]}, and {name} has size {size}.")
        own = self.game.rules.engine_options.get("komi")
        is_number = re.fullmatch(r"[+-]?\d+(\.\d*)?", komi := komi.replace(",", "."))
        if own is not None and is_number and float(komi) != own:
            warn(f"The game had komi {float(komi):g}, and these values are for komi {own}.")

    def _set_up(self, position: PositionBatch, node: Node) -> PositionBatch:
        """The next move says whose turn it is, so PL is not needed."""
        changes = {
            cell: seat
            for name, seat in _SET_UP.items()
            for value in node.get(name, ())
            for cell in self._cells(_text(value))
        }
        before = dict(enumerate(notation.pieces(position))) if changes else {}
        return (
            position if changes.items() <= before.items() else notation.set_up(position, changes, 0)
        )

    def _cells(self, text: str) -> Iterator[int]:
        """`aa:cc` is a rectangle."""
        corners = [self._cell(point) for point in text.split(":") if text]
        places = [divmod(cell, self.size) for cell in corners if cell is not None]
        if len(places) < len(corners):
            raise InputError(f"It sets up a stone on {brief(text)}, which is not on the board.")
        if places:
            rows, columns = (range(min(axis), max(axis) + 1) for axis in zip(*places, strict=True))
            yield from (row * self.size + column for row, column in product(rows, columns))

    def _move(self, text: str) -> int | None:
        is_pass = text.lower() in ("", "pass", "pa") or (text == "tt" and self.size < 20)
        return notation.pass_move(self.game) if is_pass else self._cell(text)

    def _cell(self, text: str) -> int | None:
        """Programs for Hex and Othello write the row as a number. For Go, that is ambiguous."""
        if not (point := re.fullmatch(r"([a-z])(?:([a-z])|([0-9]{1,2}))", text, re.I | re.A)):
            return None
        if point[3] and self.kind not in ("hex", "othello"):
            return None
        letters = point[0].lower() if self.size <= 26 else point[0]
        row = int(point[3]) - 1 if point[3] else _LETTERS.index(letters[1])
        column = _LETTERS.index(letters[0])
        return row * self.size + column if 0 <= row < self.size > column else None


def _text(value: bytes) -> str:
    """The values that we read are ASCII. Others are only quoted in a message."""
    return re.sub(r"[^!-~]", "", value.decode("latin-1"))
