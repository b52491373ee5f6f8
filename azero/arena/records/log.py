"""Saves the games of a tournament as they end."""

from contextlib import ExitStack
from pathlib import Path
from typing import Self

from azero.arena.match import Ending, seatings
from azero.arena.records import sgf, table
from azero.core import files
from azero.game.base import Game


class GameLog(ExitStack):
    """Each game is appended at once, so it outlasts a kill. Closing puts the games in order."""

    def __init__(self, path: Path, game: Game, names: list[str]) -> None:
        super().__init__()
        self._path = path
        self._game = game
        self._names = names
        is_sgf = path.suffix.lower() == ".sgf"
        self._writer = sgf.SgfWriter(game) if is_sgf else table.CsvWriter(game)
        self._games = dict[tuple[tuple[int, int], int], tuple[list[str], Ending]]()

    def __enter__(self) -> Self:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.touch(exist_ok=False)
        self.callback(self._finish)
        return self

    def add(self, pair: tuple[int, int], number: int, ending: Ending) -> None:
        seats = seatings(self._game)
        sitting = [self._names[pair[player]] for player in seats[number % len(seats)]]
        header = b"" if self._games else self._writer.header
        record = self._writer.record(len(self._games) + 1, sitting, ending)
        files.append(self._path, header + record, sync=False)
        self._games[pair, number] = sitting, ending

    def _finish(self) -> None:
        if not self._games:
            files.remove(self._path)
            return
        games = (self._games[key] for key in sorted(self._games))
        records = (self._writer.record(number, *game) for number, game in enumerate(games, 1))
        files.write(self._path, self._writer.header + b"".join(records))
