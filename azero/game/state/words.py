"""Strings as numbers, which is how packed states and compiled rules hold them."""

import hashlib
from functools import cache

_words: dict[int, str] = {}


@cache
def word_number(word: str) -> int:
    """It is the same in every process, and small enough for a float to hold exactly."""
    digest = hashlib.sha256(word.encode(errors="replace")).digest()
    number = int.from_bytes(digest[:6])
    _words[number] = str.__str__(word)
    return number


def numbered_word(number: int) -> str:
    return _words[number]
