"""The user's own files, which are sent with a job to machines that have no copy of them."""

import os
import re
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from azero.core.limits import MAX_TEXT_BYTES

_NEVER_SENT = "azero", "azero_configs", "azero_games", "__main__", "__mp_main__"
_LIBRARIES = tuple(
    folder + os.sep for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages())
)
_IMPORTED_NAME = re.compile(rb"^[ \t]*(?:from|import) +(\w+)", re.MULTILINE)
_QUOTED_NAME = re.compile(rb"""["'](\w[\w ./-]{0,200}\.\w{1,12})["']""")
_JOINT = re.compile(rb"""["'] */ *["']""")  # as in "maps" / "island.txt"
_ROOT = (
    "AZERO_USER_FILES"  # of the copies; in the environment, so that helper processes know it too
)

_asked_for: set[Path] = set()


def locate(path: Path) -> Path:
    """Return where a user's file is on this machine, and mark it to be sent with jobs."""
    _asked_for.add(path)
    if _ROOT in os.environ and (copy := _under(Path(os.environ[_ROOT]), path)).exists():
        return copy
    return path


def is_library(module: str, file: str) -> bool:
    return module.partition(".")[0] in _NEVER_SENT or file.startswith(_LIBRARIES)


class UserFiles:
    """A file stays as it was first packed, so an edit cannot change the rules on a later node."""

    def __init__(self) -> None:
        self.contents: dict[Path, bytes] = {}
        self.import_folders: list[Path] = []
        self._seen: set[str | Path] = set()  # modules and packages

    def add_new(self) -> bool:
        """Add the files that have come into use, and return whether there were any."""
        count = len(self.contents)
        for folder, name in self._new_imports():
            self._add_module(folder, name)
        for path in list(_asked_for):
            self._add(path)
        return len(self.contents) > count

    def _new_imports(self) -> Iterator[tuple[Path, str]]:
        """Yield the folder on `sys.path` and the name of each new module that is not installed."""
        for name in sys.modules.keys() - self._seen:
            self._seen.add(name)
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if not isinstance(file, str) or not file.endswith(".py") or is_library(name, file):
                continue
            path = Path(file).absolute()
            depth = min(name.count(".") + (path.name == "__init__.py"), len(path.parents) - 1)
            folder = path.parents[depth]
            if not any(folder.glob("*.dist-info")):
                yield folder, path.relative_to(folder).parts[0].removesuffix(".py")

    def _add_module(self, folder: Path, name: str) -> None:
        """A package goes whole, since part of one would hide the rest on a node that has it."""
        if name in _NEVER_SENT or folder / name in self._seen:
            return
        self._seen.add(folder / name)
        inside = list((folder / name).rglob("*"))
        if any(path.name.endswith(tuple(EXTENSION_SUFFIXES)) for path in inside):
            return  # it is compiled, so each node must install it
        for path in (folder / f"{name}.py", *(path for path in inside if path.suffix == ".py")):
            self._add(path)
            if path in self.contents and folder not in self.import_folders:
                self.import_folders.append(folder)

    def _add(self, path: Path) -> None:
        if path in self.contents or not path.is_file() or path.stat().st_size > MAX_TEXT_BYTES:
            return
        self.contents[path] = content = path.read_bytes()
        if path.suffix.lower() != ".py":
            return
        if not path.with_name("__init__.py").exists() or path in _asked_for:
            for name in _IMPORTED_NAME.findall(content):  # a function may import it later
                self._add_module(path.parent, name.decode())
        for name in _QUOTED_NAME.findall(_JOINT.sub(b"/", content)):
            if ".." not in Path(name.decode()).parts:
                self._add(path.parent / name.decode())


def unpack(contents: dict[Path, bytes], import_folders: list[Path], into: Path) -> None:
    """Write the files on a node. Its own of the same name may be out of date, so the copy wins."""
    root = Path(tempfile.mkdtemp(prefix="azero-", dir=into))
    for path, content in contents.items():
        for copy in {_under(root, path), _under(root, path.resolve())}:  # links may differ here
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    if earlier := os.environ.get(_ROOT):
        sys.path[:] = [folder for folder in sys.path if not folder.startswith(earlier)]
    os.environ[_ROOT] = str(root)
    for folder in import_folders:
        place = sys.path.index(str(folder)) if str(folder) in sys.path else len(sys.path)
        sys.path.insert(place, str(_under(root, folder)))


def _under(root: Path, path: Path) -> Path:
    return root.joinpath(*path.absolute().parts[1:])
