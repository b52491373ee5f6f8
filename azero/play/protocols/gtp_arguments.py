"""The Go Text Protocol's arguments and fixed handicaps."""

import math
import re

from azero.authoring.notation import COLOURS

SYNTAX = "syntax error"


class CommandError(Exception):
    """Its message is the protocol's own, since programs compare it."""


def words_of(line: str) -> list[str]:
    return re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", "", line).partition("#")[0].split()


def seat_of(word: str) -> int:
    for seat, colour in enumerate(COLOURS):
        if word.lower() in (colour, colour[0]):
            return seat
    raise CommandError(SYNTAX)


def whole(word: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", word):
        raise CommandError(SYNTAX)
    return int(word)


def real(word: str) -> float:
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise CommandError(SYNTAX)
    return number


def handicap_cells(size: int, stones: int) -> list[int]:
    """Return the fixed placement, with as many of the stones as the board has places for."""
    near = 3 if size >= 13 else 2
    middle = size // 2
    far = size - 1 - near
    most = 0 if size < 7 else 9 if size % 2 and size > 7 else 4
    corners = [(far, near), (near, far), (near, near), (far, far)]  # (row from the top, column)
    sides = [(middle, near), (middle, far), (far, middle), (near, middle)]
    has_centre = (stones := min(stones, most)) > 4 and stones % 2
    places = (corners + sides)[: stones - has_centre] + [(middle, middle)] * has_centre
    return [row * size + column for row, column in places]
