"""Sends an OpenSpiel game to a worker, where its name may not be registered."""

import io
import pickle
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import cloudpickle


@dataclass
class Picklable:
    game: Any

    def __reduce__(self) -> tuple[Any, ...]:
        _Pickler(stream := io.BytesIO()).dump(self.game)
        return pickle.loads, (stream.getvalue(),)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A class from a script or a notebook goes whole, with parts that OpenSpiel cannot pickle."""

    def reducer_override(self, part: Any) -> Any:
        pyspiel = import_module("pyspiel")
        if part is type(pyspiel.Game):
            return type, (pyspiel.Game,)
        if isinstance(part, pyspiel.GameInfo):
            return _info, ({name: getattr(part, name) for name in dir(part) if name[0] != "_"},)
        if isinstance(part, pyspiel.Game):
            if type(part).__module__.startswith("pyspiel"):
                return _named, (str(part),)
            return type(part), (part.get_parameters(),)
        return super().reducer_override(part)


def _named(name: str) -> Any:
    return import_module("pyspiel").load_game(name)


def _info(facts: dict[str, Any]) -> Any:
    return import_module("pyspiel").GameInfo(**facts)
