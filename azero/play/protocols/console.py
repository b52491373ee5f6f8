"""Lines from and to the program that runs us."""

import os
import threading
from queue import Queue
from typing import IO

_LONGEST_LINE = 65_536
_UNREAD_LINES = 1000


class Console:
    """A thread reads ahead, so that an analysis can tell when the next command has come."""

    def __init__(self, source: int, sink: IO[bytes]) -> None:
        self._lines = Queue[str | None](_UNREAD_LINES)
        self._sink = sink
        # Python cannot exit while a thread waits on `sys.stdin` itself.
        stream = os.fdopen(source, encoding="utf-8-sig", errors="replace", closefd=False)
        threading.Thread(target=self._listen, args=[stream], daemon=True).start()

    def read_line(self) -> str | None:
        """Return None at the end of the input."""
        return self._lines.get()

    def has_input(self) -> bool:
        return not self._lines.empty()

    def write(self, text: str) -> None:
        self._sink.write(text.encode(errors="replace"))
        self._sink.flush()

    def _listen(self, stream: IO[str]) -> None:
        try:
            while line := stream.readline(_LONGEST_LINE):
                self._lines.put(line)
        finally:
            self._lines.put(None)
