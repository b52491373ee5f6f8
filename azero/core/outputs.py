"""The one rule for what a command writes: it replaces its own earlier output, and nothing else."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from azero.core import files
from azero.errors import InputError

_LABEL = "azero checksums:"
_CHECKSUMS = re.compile(rf"{_LABEL}(?: [0-9a-f]{{12}})+".encode())


class Output(NamedTuple):
    """A page, an export or a ranking, which the same command can make again.

    Its first file ends with a checksum of each, so an edit shows wherever they are moved.
    """

    paths: Sequence[Path]
    comment: Callable[[str], bytes]  # puts text in a form that readers of the first file skip
    signature: bytes  # a pattern for the start of a first file that has no checksums

    def require_replaceable(self) -> None:
        own = self._unchanged()
        for path in self.paths:
            if os.path.lexists(path) and path not in own:
                raise InputError(
                    f"{path} exists, and azero did not write it as it is, so it is not replaced. "
                    "Move it away, or write somewhere else."
                )

    def write(self, *contents: bytes) -> None:
        self.require_replaceable()
        self.paths[0].parent.mkdir(parents=True, exist_ok=True)
        ending = self.comment(" ".join([_LABEL, *map(_checksum, contents)]))
        for path, content in zip(self.paths, [contents[0] + ending, *contents[1:]], strict=True):
            files.write(path, content)

    def _unchanged(self) -> list[Path]:
        found = {path: files.read_bytes(path) for path in self.paths if path.is_file()}
        first = self.paths[0]
        if first not in found:
            return []
        lists = _CHECKSUMS.findall(found[first])
        if not lists:
            return list(found) if re.match(self.signature, found[first], re.DOTALL) else []
        text = lists[-1].decode()
        found[first] = found[first].removesuffix(self.comment(text))
        return [path for path, content in found.items() if _checksum(content) in text.split()]


def require_new(path: Path, flag: str) -> None:
    """Games and rules cannot be made again, so even azero's own are never replaced."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is not overwritten. Name another with {flag}.")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
