"""An engine's process: lines in, lines out, a time limit, and a sure end."""

import os
import subprocess
import threading
import time
from collections import deque
from contextlib import ExitStack, suppress
from queue import Empty, Queue, SimpleQueue
from typing import IO

from azero.core.system import split_command
from azero.errors import InputError, Stopped
from azero.parallel.workers import ShouldStop
from azero.players.engines.lifetime import launch

_LAST_LINES = 8
_LONGEST_LINE = 65_536
_SHOWN_OF_A_LINE = 200
_UNREAD_LINES = 1000  # an engine that floods us has to wait
# In seconds:
_POLL = 0.05
_PATIENCE = 0.5


class EngineError(Exception):
    """The message says what the engine did, as in "crashed"."""


class EngineProcess(ExitStack):
    """Closing it kills the engine. Threads serve its pipes, so no call can block for ever."""

    def __init__(self, command: str, should_stop: ShouldStop) -> None:
        super().__init__()
        self._should_stop = should_stop
        self._last_words = deque[str](maxlen=_LAST_LINES)
        self._incoming = Queue[str | None](_UNREAD_LINES)
        self._outgoing = SimpleQueue[bytes]()
        self._is_closed = False
        self.allow(0)
        with ExitStack() as stack:
            self._process = self._launch(_split(command), stack)
            self.enter_context(stack.pop_all())
        self.callback(self._release_threads)
        self._errors = threading.Thread(target=self._listen, args=[self._process.stderr, False])
        output = threading.Thread(target=self._listen, args=[self._process.stdout, True])
        for thread in self._errors, output, threading.Thread(target=self._speak):
            thread.daemon = True
            thread.start()

    @property
    def last_words(self) -> str:
        """The last lines of both of its outputs."""
        lines = [f"> {line}" for line in self._last_words.copy()]
        return "\n".join(["Its last words:", *lines]) if lines else "It had said nothing."

    def allow(self, seconds: float) -> None:
        """Start the time within which the next answers must come."""
        self._allowed = seconds
        self._deadline = time.perf_counter() + seconds

    def send(self, text: str) -> None:
        self._outgoing.put(text.encode())

    def read_line(self) -> str:
        while not self._should_stop():
            if time.perf_counter() > self._deadline:
                raise EngineError(f"gave no answer for {self._allowed:g} seconds")
            try:
                line = self._incoming.get(timeout=_POLL)
            except Empty:
                continue
            if line is not None:
                return line
            status = self.wait()
            self._errors.join(_PATIENCE)
            raise EngineError("closed its output" if status is None else _ended(status))
        raise Stopped

    def wait(self) -> int | None:
        """Give it a moment to end by itself. Return its exit status, if it has."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_PATIENCE)
        return self._process.returncode

    @staticmethod
    def _launch(words: list[str], stack: ExitStack) -> "subprocess.Popen[bytes]":
        try:
            engine = launch(words, stack)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"Cannot run '{words[0]}': {cause}.{_hint(words[0])}") from None
        stack.callback(engine.wait)
        stack.callback(engine.kill)
        return engine

    def _release_threads(self) -> None:
        self._is_closed = True
        self._outgoing.put(b"")
        with suppress(Empty):
            while True:
                self._incoming.get_nowait()

    def _listen(self, stream: IO[bytes], is_output: bool) -> None:
        with stream:
            while not self._is_closed and (data := stream.readline(_LONGEST_LINE)):
                if line := data.decode(errors="replace").strip():
                    self._last_words.append(printable(line))
                if is_output:
                    self._incoming.put(line)
        if is_output and not self._is_closed:
            self._incoming.put(None)

    def _speak(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as stream:  # reading tells why it has gone
            while data := self._outgoing.get():
                stream.write(data)
                stream.flush()


def printable(text: str) -> str:
    """Make an engine's text safe and short enough for a terminal."""
    return "".join(char if char.isprintable() else " " for char in text[:_SHOWN_OF_A_LINE])


def _split(command: str) -> list[str]:
    try:
        words = split_command(command)
    except ValueError as error:
        raise InputError(f"Cannot split the command `{command}` into words: {error}.") from None
    if not words:
        raise InputError("An engine needs its command, as in 'gtp:gnugo --mode gtp'.")
    return words


def _hint(program: str) -> str:
    """Debian installs engines in a folder that is often not on the PATH."""
    path = f"/usr/games/{program}"
    return f" Did you mean {path}?" if os.path.isfile(path) else ""  # noqa: PTH113


def _ended(status: int) -> str:
    return f"crashed with signal {-status}" if status < 0 else f"exited with status {status}"
