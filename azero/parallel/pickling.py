"""Pickles a job without some of its parts, which reach the worker in another way."""

import io
import pickle
from collections.abc import Sequence
from typing import Any

import cloudpickle


class SentOnce:
    """Marks a costly, unchanging object. A cluster gets it once, and workers keep it."""


class StaysInParent:
    """Marks a function that is not copied to a helper process. Its calls come back here."""


def split(job: object, kind: type) -> tuple[bytes, list[Any]]:
    """Return the pickled job without its parts of that kind, and those parts."""
    parts: dict[int, Any] = {}

    class Splitter(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: object) -> int | None:
            if not isinstance(part, kind):
                return None
            parts[id(part)] = part
            return list(parts).index(id(part))

    Splitter(stream := io.BytesIO()).dump(job)
    return stream.getvalue(), list(parts.values())


def join(rest: bytes, parts: Sequence[Any]) -> Any:
    class Joiner(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return parts[number]

    return Joiner(io.BytesIO(rest)).load()
