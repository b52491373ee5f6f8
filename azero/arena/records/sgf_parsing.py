"""From the bytes of an SGF file to the nodes of one game."""

import codecs
import re
from itertools import pairwise

from sgfmill import sgf_grammar

from azero.arena.records.sgf import Node
from azero.errors import InputError

_CHARSET = re.compile(rb"(?<![A-Za-z])CA\s*\[\s*([\w-]{1,40})\s*\]")
# Programs that name the first write the second, which has more characters.
_SUPERSETS = {"shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}
_SWALLOWED_MOVE = re.compile(rb"[\x80-\xff]\\\][\s()]*;\s*[BW]\s*\[[\w-]*$")


def main_line(data: bytes, number: int) -> list[Node]:
    """In some encodings, a character's second byte may be a backslash or a bracket.

    Most programs leave such a byte alone, and some escape it.
    """
    try:
        return _nodes(_as_utf8(data), number)
    except InputError as error:
        try:
            return _nodes(data, number)
        except InputError:
            raise error from None


def _as_utf8(data: bytes) -> bytes:
    """Each game of a collection may have its own CA."""
    charsets = list(_CHARSET.finditer(data))
    if not charsets:
        return data
    starts = [0, *(max(0, data.rfind(b"(;", 0, each.start())) for each in charsets[1:]), len(data)]
    parts = []
    for charset, (start, end) in zip(charsets, pairwise(starts), strict=True):
        try:
            name = codecs.lookup(charset[1].decode()).name
            text = data[start:end].decode(_SUPERSETS.get(name, name), "replace")
        except (LookupError, UnicodeError):
            text = data[start:end].decode("latin-1")
        parts.append(text.encode(errors="replace"))
    return b"".join(parts)


def _nodes(data: bytes, number: int) -> list[Node]:
    try:
        trees = sgf_grammar.parse_sgf_collection(data)
    except ValueError as error:
        raise InputError(f"It is not valid SGF: {str(error).rpartition(': ')[2]}.") from None
    if number > len(trees):
        raise InputError(f"It has no game {number}: the last is {len(trees)}.")
    nodes = list(sgf_grammar.main_sequence_iter(trees[number - 1]))
    texts = (value for node in nodes for values in node.values() for value in values)
    if any(map(_SWALLOWED_MOVE.search, texts)):
        raise InputError(
            "A text in it runs on into the next move, so its encoding is not what its property CA "
            "says. Name the encoding there, as in CA[Shift_JIS], or save the file as UTF-8."
        )
    return nodes
