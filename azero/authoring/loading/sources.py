"""Finds a user's class, from `FILE.py:Class` or `module:Class`."""

import os
import re
import sys
from collections.abc import Sequence
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from azero.authoring.loading import modules
from azero.errors import InputError, suggestion
from azero.game import error_location
from azero.parallel import user_files

_FILE = re.compile(r"([^\0]+?\.py)(?::\s*([\w.<>]*))?\s*(\(.*)?", re.IGNORECASE | re.DOTALL)
_MODULE = re.compile(r"([\w.]+):\s*([\w.<>]+)\s*(\(.*)?", re.DOTALL)

_NOT_IN_THIS_PROGRAM = (
    "{0} was defined in a notebook or at a prompt, and this program has not defined it. In the "
    'notebook, run its cell first. Or save the cell as rules.py, and put "rules.py:{0}" in place '
    'of "__main__:{0}" in the config, with the file beside it.'
)

loading: list[str] = []  # the files and modules that are being run just now


class Reference(NamedTuple):
    place: str  # the full path of a file, or a module
    name: str
    options: str

    @classmethod
    def parse(cls, text: str, folder: Path = Path()) -> "Reference | None":
        """A file is looked for from `folder`."""
        if found := _FILE.fullmatch(text):
            place, name, options = found.groups("")
            path = folder / os.path.expanduser(place)  # noqa: PTH111 (pathlib's fails on ~nobody)
            return cls(os.path.realpath(path), name, options)
        return cls(*found.groups("")) if (found := _MODULE.fullmatch(text)) else None

    @classmethod
    def to(cls, kind: type, options: str) -> "Reference":
        """Refer to a class by its file if that can be run alone, which works from any folder."""
        module = sys.modules.get(kind.__module__)
        file = "" if "." in kind.__module__ else getattr(module, "__file__", "")
        place = str(Path(file).resolve()) if file and file.endswith(".py") else kind.__module__
        return cls(place, kind.__name__, options)

    def __str__(self) -> str:
        return f"{self.place}{':' if self.name else ''}{self.name}{self.options}"

    def find(self, *bases: type) -> Any:
        """Return the named object, or with no name the file's only subclass of those."""
        module = self.module()
        if not self.name:
            games = _defined_in(module, bases)
            if len(games) == 1:
                return getattr(module, games[0])
            hint = suggestion("", games or _defined_in(module, [object]))
            raise InputError(f"Name the game's class, as in {self.place}:Class. {hint}")
        try:
            return reduce(getattr, self.name.split("."), module)
        except AttributeError:
            if self.place == "__main__":
                raise InputError(_NOT_IN_THIS_PROGRAM.format(self.name)) from None
            hint = suggestion(self.name, _defined_in(module))
            raise InputError(f"{self.place} has no '{self.name}'. {hint}") from None

    def renamed(self, base: type) -> "Reference":
        """If the name is gone, refer to the only subclass of `base` that there is now."""
        module = self.module()
        if self.place == "__main__" or hasattr(module, self.name.partition(".")[0]):
            return self
        games = _defined_in(module, [base])
        return self._replace(name=games[0]) if self.name and len(games) == 1 else self

    def module(self) -> ModuleType:
        file = user_files.locate(Path(self.place)) if self.place.lower().endswith(".py") else None
        loading.append(self.place)
        try:
            with modules.importing_from(file.parent if file else Path.cwd()):
                return modules.run_file(file) if file else import_module(self.place)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"Loading {self.place} {error_location.raised(error)}.") from error
        finally:
            loading.pop()


def _defined_in(module: ModuleType, bases: Sequence[type] = ()) -> list[str]:
    """List the module's own subclasses of those. With none given, list all that can be called."""
    return [
        name
        for name, value in vars(module).items()
        if callable(value)
        and getattr(value, "__module__", "") == module.__name__
        and (not bases or (isinstance(value, type) and issubclass(value, tuple(bases))))
    ]
