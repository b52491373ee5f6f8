"""What Windows and macOS do differently from Linux."""

import ctypes
import os
import re
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")

PROGRAM = os.environ.get("AZERO_PROGRAM", "azero")  # what the user types to run us
IS_WINDOWS = sys.platform == "win32"
_PAUSES = [0.01 * 2**attempt for attempt in range(9)]  # 5 seconds in all
# Windows's numbers for a handle and a console mode.
_STANDARD_OUTPUT = -11
_ESCAPE_SEQUENCES = 4


def quote(word: str) -> str:
    """Write a word of a command for the user's shell, which on Windows is PowerShell or cmd.

    Those two share only double quotes. Where they would not keep the text, PowerShell's are used.
    """
    if not IS_WINDOWS:
        return shlex.quote(word)
    if re.fullmatch(r"\w[\w@+=:./\\-]*", word, re.ASCII):
        return word
    if not re.search(r'[$`%!"\u201c-\u201e]', word):
        return f'"{word}"'
    return "'" + re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def split_command(command: str) -> list[str]:
    """Split it as a POSIX shell would, except that on Windows a backslash is part of a path."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    lexer.escape = "" if IS_WINDOWS else "\\"
    return list(lexer)


def take_standard_input() -> int:
    """Return a descriptor of the input that nobody else has, so that a thread may wait on it.

    On Windows, loading a library such as numpy hangs while a thread waits on the standard one.
    """
    private = os.dup(0)
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    return private


def when_unlocked(operation: Callable[[], Result]) -> Result:
    """Windows does not replace or delete a file that a reader or a virus scanner has open."""
    for pause in _PAUSES if IS_WINDOWS else ():
        with suppress(PermissionError):
            return operation()
        time.sleep(pause)
    return operation()


def flush_to_disk(descriptor: int) -> None:
    """On macOS, `fsync` stops at the drive's cache. Some of its network drives do no more."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def shows_colour() -> bool:
    """A Windows console has to be asked to, and an old one refuses."""
    if not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return False
    if sys.platform == "win32":
        api = ctypes.WinDLL("kernel32")
        mode = ctypes.c_uint32()
        console = ctypes.c_void_p(api.GetStdHandle(_STANDARD_OUTPUT))
        is_console = api.GetConsoleMode(console, ctypes.byref(mode))
        return bool(is_console and api.SetConsoleMode(console, mode.value | _ESCAPE_SEQUENCES))
    return True
