"""The user's own files, which travel with a job to machines that have no copy of them."""

import os
import re
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from azero import files
from azero.limits import MAX_TEXT_BYTES

_STAY_BEHIND = "azero", "azero_configs", "azero_games", "__main__", "__mp_main__"
_LIBRARIES = tuple(
    folder + os.sep for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages())
)
_QUOTED_NAME = re.compile(rb"""["']([\w][\w ./-]{0,200}\.\w{1,12})["']""")

_asked_for: set[Path] = set()
_copies: dict[str, Path] = {}  # on a worker, by the path of the original


def locate(path: Path) -> Path:
    """Where a user's file is on this machine. Asking for it makes it travel."""
    _asked_for.add(path)
    return _copies.get(os.path.realpath(path), path)


class Luggage:
    """A file stays as it was first packed, so an edit cannot change the rules on a later node."""

    def __init__(self) -> None:
        self.contents: dict[Path, bytes] = {}
        self.import_folders: list[Path] = []
        self._seen: set[object] = set()

    def top_up(self) -> None:
        for path, folder in self._new_modules():
            self._add(path)
            if folder not in self.import_folders:
                self.import_folders.append(folder)
        for path in list(_asked_for):
            self._add(path)

    def _new_modules(self) -> Iterator[tuple[Path, Path]]:
        """Those that no installer put in place, each with the folder that it is imported from."""
        for name in sys.modules.keys() - self._seen:
            self._seen.add(name)
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if not (isinstance(file, str) and file.lower().endswith(".py")):
                continue
            path = Path(file).absolute()
            depth = name.count(".") + (path.name == "__init__.py")
            folder = path.parents[min(depth, len(path.parents) - 1)]
            if not (name.partition(".")[0] in _STAY_BEHIND or _is_installed(path, folder)):
                yield path, folder

    def _add(self, path: Path) -> None:
        if path in self.contents or not path.is_file():
            return
        self.contents[path] = content = files.read_bytes(path, MAX_TEXT_BYTES)
        for name in _QUOTED_NAME.findall(content) if path.suffix.lower() == ".py" else ():
            if ".." not in (beside := path.parent / name.decode()).parts:
                self._add(beside)


def _is_installed(path: Path, import_folder: Path) -> bool:
    return str(path).startswith(_LIBRARIES) or any(import_folder.glob("*.dist-info"))


def unpack(contents: dict[Path, bytes], import_folders: list[Path], into: Path) -> None:
    """On a worker. A node's own file of the same name may be out of date, so the copy wins."""
    root = Path(tempfile.mkdtemp(prefix="azero-", dir=into))

    def copy_of(path: Path) -> Path:
        return root.joinpath(*path.parts[1:])

    for path, content in contents.items():
        copy_of(path).parent.mkdir(parents=True, exist_ok=True)
        copy_of(path).write_bytes(content)
        _copies.setdefault(os.path.realpath(path), copy_of(path))
    for folder in import_folders:
        place = sys.path.index(str(folder)) if str(folder) in sys.path else len(sys.path)
        sys.path.insert(place, str(copy_of(folder)))
