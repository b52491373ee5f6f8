"""The one rule for what a command writes: it replaces its own earlier output, and nothing else."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from azero.core import files, ledger
from azero.errors import InputError

_KIND = "outputs"


class Output(NamedTuple):
    """A page, an export or a ranking, which the same command can make again."""

    path: Path
    signature: bytes  # a pattern that azero's files of this kind begin with

    def require_replaceable(self) -> None:
        """The ledger tells whether a file has been edited. One from elsewhere goes by its start."""
        if not os.path.lexists(self.path):
            return
        if self.path.is_file():
            content = files.read_bytes(self.path)
            written = ledger.recall(_KIND, self._key)
            if written == _digest(content):
                return
            if written is None and re.match(self.signature, content, re.DOTALL):
                return
        raise InputError(
            f"{self.path} exists, and azero did not write it as it is, so it is not replaced. "
            "Move it away, or write somewhere else."
        )

    def write(self, content: bytes) -> None:
        self.require_replaceable()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        files.write(self.path, content)
        with suppress(OSError):  # without a state folder, the signature has to do
            ledger.remember(_KIND, self._key, _digest(content))

    @property
    def _key(self) -> str:
        return str(self.path.parent.resolve() / self.path.name)


def require_new(path: Path, flag: str) -> None:
    """Games and rules cannot be made again, so even azero's own are never replaced."""
    if os.path.lexists(path):
        raise InputError(f"{path} exists, and is not overwritten. Name another with {flag}.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
