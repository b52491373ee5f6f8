"""One game from a file of any kind that we read."""

import codecs
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from azero.arena.records import table, transcript
from azero.arena.records.sgf_reading import SgfReader
from azero.core import files
from azero.core.limits import MAX_RECORD_BYTES, MAX_TEXT_BYTES
from azero.errors import InputError
from azero.game.base import Game
from azero.game.batch import PositionBatch
from azero.game.moves import legal_move, split_moves
from azero.players.review import Played


def read_game(path: Path, game: Game, number: int, warn: Callable[[str], object]) -> list[Played]:
    with files.reading(path, MAX_TEXT_BYTES) as file:
        start = file.read(65_536).removeprefix(codecs.BOM_UTF8)
    is_table = table.has_header(start)
    if re.search(rb"^[ \t]*\(\s*;", start, re.M) or (
        path.suffix.lower() == ".sgf" and not is_table
    ):
        reader = SgfReader(game)
        data = files.read_bytes(path, MAX_RECORD_BYTES)
        with _naming(path):
            return reader.read(data, number, warn)
    if transcript.has_transcripts(game) and not is_table:
        text = files.read_text(path, MAX_RECORD_BYTES)
        with _naming(path):
            if number > len(games := transcript.games_in(text)):
                raise InputError(
                    f"It has {len(games)} transcripts such as f5d6c3, so no game {number}."
                )
            return transcript.replay(game, games[number - 1])[0]
    position = PositionBatch.initial(game, 1)
    record = list[Played]()
    for name in split_moves(position, table.saved_moves(path, number)):
        record.append(Played(position, legal_move(position, name)))
        position = position.play(*record[-1].actions)
    return record


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None
