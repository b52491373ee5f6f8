"""Tables that people open and save in spreadsheets."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from azero.core import files
from azero.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def as_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""

    def as_text(cell: object) -> object:
        is_formula = isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS)
        return f"'{cell}" if is_formula else cell

    csv.writer(text := io.StringIO()).writerows(map(as_text, row) for row in rows)
    return files.readable(text.getvalue()).encode()


def read_table(path: Path, columns: Sequence[str]) -> list[tuple[int, list[str]]]:
    """Return each row's line number and these columns. The header tells the separator."""
    text = files.read_text(path)
    for separator in "\t,;":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator)
        try:
            rows = [(reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}.") from None
        for index, (_, cells) in enumerate(rows):
            header = [cell.strip().lower() for cell in cells]
            if set(columns) <= set(header):
                return [_pick(path, header, columns, *row) for row in rows[index + 1 :]]
    names = " and ".join(f"'{name}'" for name in columns)
    raise InputError(f"{path} has no header with the column{'s' * (len(columns) > 1)} {names}.")


def _pick(
    path: Path, header: list[str], columns: Sequence[str], line: int, cells: list[str]
) -> tuple[int, list[str]]:
    for name in columns:
        if header.count(name) > 1:
            raise InputError(f"{path} has two columns named '{name}'.")
    if any(cell.strip() for cell in cells[len(header) :]):
        raise InputError(f"{path}, line {line}: there are more cells than the header has columns.")
    row = dict(zip(header, cells, strict=False))
    return line, [row.get(name, "").removeprefix("'") for name in columns]
