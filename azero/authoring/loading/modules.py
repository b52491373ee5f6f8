"""Runs a user's file, and the modules beside it that it imports.

A designer edits them all day. So each load uses today's text, from the file's own folder, while a
run in progress keeps the text that it began with.
"""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source, module_from_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from azero.core import files
from azero.core.limits import MAX_TEXT_BYTES
from azero.parallel import user_files

Snapshot = dict[Path, bytes]  # the text of each file


class _Source(NamedTuple):
    folder: Path  # from which it was imported
    path: Path
    text: bytes


_FILE_PREFIX = "azero_file_"
_snapshots = ContextVar[tuple[Snapshot, ...]]("snapshots", default=())
_sources: dict[str, _Source] = {}  # by the name of the module


@contextmanager
def keeping(snapshot: Snapshot) -> Iterator[None]:
    """In this block, files are run as the snapshot has them. Any others are added to it."""
    token = _snapshots.set((*_snapshots.get(), snapshot))
    try:
        yield
    finally:
        _snapshots.reset(token)


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """In this block, the folder's modules go before those of any other project."""
    if str(folder) not in sys.path:  # last, so that the user's files shadow no library
        sys.path.append(str(folder))
    _forget_outdated(folder)
    finder = _Finder(folder)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


def run_file(path: Path) -> ModuleType:
    """Run a file once for each version of its text."""
    main = sys.modules["__main__"]
    if Path(getattr(main, "__file__", None) or "").resolve() == path:
        return main
    source = _Source(path.parent, path, _text_of(path))
    name = _FILE_PREFIX + hashlib.sha256(bytes(path) + source.text).hexdigest()[:16]
    if name not in sys.modules:
        loader = _Loader(name, source)
        module = sys.modules[name] = module_from_spec(ModuleSpec(name, loader))
        module.__file__ = str(path)
        try:
            loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def home_of(kind: type) -> tuple[Path, Snapshot]:
    """Return the folder from which a class was imported, and the text of its module."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    if not file.endswith(".py") or user_files.is_library(kind.__module__, file):
        return Path.cwd(), {}
    path = Path(file).absolute()
    depth = kind.__module__.count(".") + (path.name == "__init__.py")
    return path.parents[depth], {path: _text_of(path)} if path.is_file() else {}


def _text_of(path: Path) -> bytes:
    snapshots = _snapshots.get()
    kept = [snapshot[path] for snapshot in snapshots if path in snapshot]
    text = kept[0] if kept else files.read_bytes(path, MAX_TEXT_BYTES)
    for snapshot in snapshots:
        snapshot.setdefault(path, text)
    return text


def _forget_outdated(folder: Path) -> None:
    """Python keeps a module by its name, even if its file has changed or is another project's."""
    outdated = set[Path]()
    for name, source in _sources.items():
        own = folder / source.path.relative_to(source.folder)
        is_imported = not name.startswith(_FILE_PREFIX)
        if is_imported and own.is_file() and (own, _text_of(own)) != (source.path, source.text):
            outdated.add(source.folder)
    for name in [name for name, source in _sources.items() if source.folder in outdated]:
        del _sources[name]
        sys.modules.pop(name, None)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, source: _Source) -> None:
        super().__init__(name, str(source.path))
        self._source = source

    def get_code(self, fullname: str) -> CodeType:
        _sources[fullname] = self._source
        return compile(self._source.text, self.path, "exec", dont_inherit=True)

    def get_source(self, fullname: str) -> str:
        return decode_source(self._source.text)


class _Finder(NamedTuple):
    folder: Path

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        place = self.folder.joinpath(*name.split(".")[:-1])
        own = PathFinder.find_spec(name, [str(place)])
        if not (own and own.origin and isinstance(own.loader, SourceFileLoader)):
            return None
        usual = PathFinder.find_spec(name, path)
        if not (usual and usual.origin) or user_files.is_library(name, usual.origin):
            return None
        file = Path(own.origin)
        own.loader = _Loader(name, _Source(self.folder, file, _text_of(file)))
        return own
