"""The errors for anything that the user can put right."""

import re
import reprlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

Value = TypeVar("Value")


class InputError(ValueError):
    """A wrong name, value or file. The command line prints the message and exits with 2."""


class DamagedError(InputError):
    """A file is not as it was written."""


class OtherRulesError(InputError):
    """A file was made for another game, or for rules that have changed since."""


class DeclarationError(InputError):
    """A game's rules lack a method, or state a fact wrongly."""

    rules: Any = None  # once they are known

    def __init__(self, member: str, message: str) -> None:
        super().__init__(member, message)
        self.member = member
        self.message = message

    def __str__(self) -> str:
        return self.message


class NodeError(InputError):
    """A node of the cluster cannot run any job until something is installed there."""


class Terminated(KeyboardInterrupt):
    """The process got SIGTERM."""


class Stopped(Exception):  # noqa: N818
    """The caller's time ran out, or it was interrupted."""


class RulesError(Exception):
    """A user's game or player raised an exception, or gave an impossible answer."""

    position: Any = None  # of a compiled game, until the moves that lead to it are known
    move: int | None = None  # that failed there
    rules: Any = None  # if they failed to load
    details = ""  # a traceback, or an engine's last words

    def __init__(self, method: str, wrong: str, place: str) -> None:
        super().__init__(method, wrong, place)
        self.method = method
        self.wrong = wrong
        self.place = place

    @property
    def kind(self) -> tuple[str, str]:
        """What one fault has in common wherever it shows. Its details are in brackets."""
        return self.method, self.wrong.partition("(")[0]

    def __str__(self) -> str:
        return f"`{self.method}` {self.wrong} {self.place}.\n{self.details}".rstrip()


class Obstacle(NamedTuple):
    """The first line that keeps rules from being compiled. Its sentences have no full stop."""

    reason: str
    advice: str
    file: str = ""
    line: int = 0
    text: str = ""  # of that line


class ForfeitError(RulesError):
    """A player has forfeited where play cannot go on without it."""


def brief(value: object) -> str:
    return " ".join(reprlib.repr(value).split())


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest known word, or else all of them."""
    names = {name.lower(): name for name in sorted(known)}
    word = word.lower()
    in_a_table = [name for name in names if name.endswith(f".{word}")]
    if near := in_a_table or get_close_matches(word, names, n=1):
        return f"Did you mean {' or '.join(repr(names[name]) for name in near)}?"
    return f"Choose from: {', '.join(names.values()) or 'nothing'}."


def look_up(what: str, name: object, known: Mapping[str, Value]) -> Value:
    if not isinstance(name, str) or name not in known:
        raise InputError(f"Unknown {what} '{name}'. {suggestion(str(name), known)}")
    return known[name]


def similar_path(path: Path) -> str:
    """Return a sentence that offers a path like this missing one, or an empty text."""
    with suppress(OSError, ValueError):  # it may be no path at all
        for folder in () if path.exists() else (path.parent, "runs" / path.parent):
            names = {entry.name.lower(): entry for entry in sorted(folder.glob("*"))}
            if near := get_close_matches(path.name.lower(), names, n=1, cutoff=0.75):
                return f" Did you mean {names[near[0]]}?"
    return ""


def import_extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        missing = str(error.name).partition(".")[0]
        command = f"pip install '.[{extra}]'"
        raise InputError(f"This needs {missing}. In azero's folder, run: {command}") from None


def is_out_of_memory(error: Exception) -> bool:
    """CuPy's pool, CUDA and cuBLAS each have their own way to say so."""
    return isinstance(error, MemoryError) or bool(re.search("MemoryAlloc|ALLOC_FAIL", str(error)))


def gpu_trouble(error: Exception) -> str | None:
    """Return the message for an error of CuPy's, and None for any other error."""
    if not type(error).__module__.startswith("cupy"):
        return None
    if not is_out_of_memory(error):
        return f"The GPU has failed: {error}"
    return (
        f"The GPU is full ({str(error).rstrip('.')}). Lower 'training.batch_size', "
        "'selfplay.parallel' or the network's size, or end other programs that use the GPU."
    )
