"""Results go to standard output, and progress to standard error."""

import json
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from numba.core import event
from tqdm import tqdm


def show(options: Namespace, result: dict[str, Any], lines: Sequence[str]) -> None:
    print(json.dumps(result) if options.json else "\n".join(lines))


def note(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def table(rows: Sequence[Sequence[object]], text_columns: int = 1) -> list[str]:
    """Columns after the first few hold numbers, and are aligned to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<" if column < text_columns else ">" for column in range(len(widths))]
    return [
        "  ".join(
            f"{c:{side}{width}}" for c, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in cells
    ]


@contextmanager
def counting_games(total: int) -> Iterator[Callable[[int], None]]:
    """A progress bar that any thread may advance."""
    lock = threading.Lock()
    with tqdm(total=total, unit="game", leave=False, disable=None, delay=1) as bar:

        def advance(count: int) -> None:
            with lock:
                bar.update(count)

        yield advance


class _CompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, _event: object) -> None:
        if not self.said:
            self.said = True
            note("Compiling kernels for this CPU. This takes up to a minute, and only once.")

    def on_end(self, _event: object) -> None:
        pass


def compile_notice() -> Any:
    return event.install_listener("numba:compile", _CompileNotice())
