"""The error for anything that the user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A wrong name, value or file. The command line prints the message and exits with 2."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else all of them."""
    names, word = sorted(set(known)), word.lower()
    in_a_table = [name for name in names if name.endswith(f".{word}")]
    if near := in_a_table or get_close_matches(word, names, n=1):
        return f"Did you mean '{near[0]}'?"
    return f"Choose from: {', '.join(names) or 'nothing'}."
