"""Reads the main line of a game in the Smart Game Format, as real programs and servers write it."""

import re
from collections.abc import Callable, Iterator
from itertools import product

from azero.arena.records.sgf import GAME_NUMBERS, LETTERS, Board, Node
from azero.arena.records.sgf_parsing import main_line
from azero.authoring import notation
from azero.errors import InputError, brief
from azero.game.batch import PositionBatch
from azero.players.review import Played

_USUAL_SIZES = {"go": 19, "othello": 8, "gomoku": 15, "hex": 11}  # where a file has no SZ
_SET_UP = {"AB": 0, "AW": 1, "AE": None}
_SWAPS = "swap", notation.SWAP, "swap-sides"


class SgfReader(Board):
    def read(self, data: bytes, number: int, warn: Callable[[str], object]) -> list[Played]:
        """Follow one game's main line, which takes the first of any variations."""
        nodes = main_line(data, number)
        self._check_root(nodes[0], warn)
        colours = [colour for node in nodes for colour in "BW" if colour in node]
        seats = self._seats(nodes[0], colours)
        position = PositionBatch.initial(self.game, 1)
        record = list[Played]()
        for node in nodes:
            position = self._set_up(position, node)
            for colour in sorted(node.keys() & seats.keys()):
                if (text := _text(node[colour][0])).lower() in ("resign", "forfeit"):
                    return record
                if not record:
                    self._require_handicap(nodes[0], position, colours)
                position = notation.with_turn(position, seats[colour])
                if self.kind == "hex" and text.lower() in _SWAPS:
                    # If only the players change places, the same colour moves again.
                    moves_again = colours[len(record) + 1 :][:1] == [colour]
                    keeps_board = text.lower() == "swap-sides" or moves_again
                    actions, after = (
                        ((), position) if keeps_board else notation.after_swap(position)
                    )
                elif (move := self._move(text)) is not None and position.status.legal[0, move]:
                    actions = (move,)
                    after = position.play(move)
                else:
                    raise InputError(
                        f"Move {len(record) + 1}, {colour}[{text[:20]}], is not legal in "
                        f"{self.game.spec.name}."
                    )
                record.append(Played(position, actions))
                position = after
        return record

    def _seats(self, root: Node, colours: list[str]) -> dict[str, int]:
        """In Little Golem's Hex, which has no GM, White moves first and joins top and bottom."""
        is_theirs = "littlegolem" in _value(root, "SO").lower() or not _value(root, "GM")
        is_reversed = self.kind == "hex" and is_theirs and colours[:1] == ["W"] and "AB" not in root
        return {"W": 0, "B": 1} if is_reversed else {"B": 0, "W": 1}

    def _require_handicap(self, root: Node, position: PositionBatch, colours: list[str]) -> None:
        """Free handicap stones may also be written as moves."""
        stones = _value(root, "HA")
        if not re.fullmatch(r"[2-9]|[1-9][0-9]", stones) or self.kind != "go":
            return
        if 0 not in notation.pieces(position) and colours[:2] != ["B", "B"]:
            raise InputError(
                f"It has a handicap of {stones}, but does not say where those stones stand. "
                "Add them with the property AB."
            )

    def _check_root(self, root: Node, warn: Callable[[str], object]) -> None:
        name = self.game.spec.name
        size = self.size
        kind, sides, komi = (_value(root, key) for key in ("GM", "SZ", "KM"))
        if kind.lower() not in ("", self.kind, str(GAME_NUMBERS[self.kind])):
            raise InputError(f"It has GM[{kind[:20]}], which is another game than {name}.")
        if (sides := sides or str(_USUAL_SIZES[self.kind])) not in (f"{size}", f"{size}:{size}"):
            raise InputError(f"Its board has size {sides[:20]}, and {name} has size {size}.")
        own = self.game.rules.engine_options.get("komi")
        is_number = re.fullmatch(r"[+-]?\d+(\.\d*)?", komi := komi.replace(",", "."))
        if own is not None and is_number and (points := _in_points(float(komi))) != own:
            warn(f"The game had komi {points:g}, and these values are for komi {own}.")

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
        row = int(point[3]) - 1 if point[3] else LETTERS.index(letters[1])
        column = LETTERS.index(letters[0])
        return row * self.size + column if 0 <= row < self.size > column else None


def _in_points(komi: float) -> float:
    """Fox writes hundredths. Chinese servers count stones, of which each is worth two points."""
    komi = komi / 100 if komi >= 200 and komi % 25 == 0 else komi
    return 2 * komi if komi in (2.75, 3.25, 3.75) else komi


def _value(node: Node, name: str) -> str:
    return _text(node.get(name, [b""])[0])


def _text(value: bytes) -> str:
    """The values that we read are ASCII. Others are only quoted in a message."""
    return re.sub(r"[^!-~]", "", value.decode("latin-1"))
