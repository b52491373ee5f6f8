"""Results go to standard output, and progress to standard error."""

import json
import sys
import threading
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba.core import event
from tqdm import tqdm

from azero.core import files
from azero.core.outputs import Output
from azero.errors import InputError

_PAGE_SIGNATURE = rb"<!doctype html>.{,300}default-src 'none'.{,50}<title>azero: "

# Where Python does not fork, tqdm's own lock starts a process, which complains after any stop.
tqdm.set_lock(threading.RLock())


def show(
    options: Namespace, result: dict[str, Any], lines: Sequence[str], warnings: Sequence[str] = ()
) -> None:
    """Any warnings are part of the result, so that they go wherever it is saved."""
    if options.json:
        print(json.dumps(result | ({"warnings": warnings} if warnings else {})))
    else:
        print("\n".join([*lines, *warned(warnings)]))


def warned(warnings: Iterable[str]) -> list[str]:
    return [f"Warning: {warning}" for warning in warnings]


def note(text: str) -> None:
    tqdm.write(text, file=sys.stderr)


def number(value: float) -> str:
    """Format a result or a value, in units of any size."""
    return f"{value:+.3g}" if 0 < abs(value) < 0.01 else f"{value:+z.3f}"


def table(rows: Sequence[Sequence[object]], text_columns: int = 1) -> list[str]:
    """Columns after the first few hold numbers, and are aligned to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = ["<" if column < text_columns else ">" for column in range(len(widths))]
    form = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
    return [form.format(*row).rstrip() for row in cells]


def page_output(path: Path) -> Output:
    """Return where a page goes, or refuse the place before any work is done."""
    if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an .html file, not {path}.")
    output = Output([path], lambda text: f"<!-- {text} -->\n".encode(), _PAGE_SIGNATURE)
    output.require_replaceable()
    return output


def write_page(output: Output, page: str) -> None:
    output.write(files.readable(page).encode())


@contextmanager
def counting_games(total: int | None) -> Iterator[Callable[[int], object]]:
    with tqdm(total=total, unit="game", leave=False, disable=None, delay=1) as bar:
        yield bar.update


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._said = set[str]()

    def on_start(self, started: Any) -> None:
        """A user's `FastRules` compile at each start, in a second or two, and get no notice."""
        module = started.data["dispatcher"].__module__
        text = "Compiling kernels for this CPU. This takes up to a minute, and only once."
        if module.startswith("azero.game.translation"):
            text = "Compiling the rules. This takes a few seconds, and only after an edit."
        if text not in self._said and module.startswith(("azero.", "azero_games.")):
            self._said.add(text)
            note(text)

    def on_end(self, _event: object) -> None:
        pass


def compile_notice() -> Any:
    return event.install_listener("numba:compile", _CompileNotice())
