"""What happens in a worker on a node of the cluster."""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from azero.parallel import pickling, user_files
from azero.parallel.processes import dismiss_helpers

_kept = lru_cache(8)(pickle.loads)  # games and networks, ready to play


@cache
def installed_azero() -> str:
    """Two checkouts may have one version and play different games, so the code counts too."""
    digest = hashlib.sha256()
    for package in "azero", "azero_games":
        for path in sorted(Path(import_module(package).__path__[0]).rglob("*.py")):
            digest.update(path.read_text("utf-8").encode())
    try:
        return f"azero {version('azero')} (code {digest.hexdigest()[:8]})"
    except PackageNotFoundError:
        return "no azero"


def scratch_folder() -> Path:
    """Beside Ray's own files, since Ray ends a worker without letting it tidy up."""
    context = import_module("ray").get_runtime_context()
    return Path(context.get_temp_dir(), context.get_session_name())


@lru_cache(1)
def _unpack_if_new(packed_files: bytes) -> None:
    dismiss_helpers()  # which know the earlier copies
    contents, import_folders = pickle.loads(packed_files)
    user_files.unpack(contents, import_folders, scratch_folder())


def open_job(packed_files: bytes, rest: bytes, *shared: bytes) -> Any:
    _unpack_if_new(packed_files)
    return pickling.join(rest, list(map(_kept, shared)))


def task_functions() -> tuple[Callable[..., None], Callable[..., bytes], Callable[..., Any]]:
    """Nested functions travel whole, so these also run where azero is missing or different.

    Results are pickled here, because Ray would hand their arrays over read-only.
    """
    ours = installed_azero()

    def check() -> None:
        try:
            theirs = import_module("azero.parallel.cluster.node").installed_azero()
        except ImportError as error:
            theirs = f"no azero that can work in a cluster ({error})"
        if theirs != ours:
            address = import_module("ray.util").get_node_ip_address()
            raise ImportError(
                f"The node at {address} has {theirs}, and this machine has {ours}. "
                "Install the same on every node."
            )

    def open_checked(parts: tuple[bytes, ...]) -> Any:
        check()
        return import_module("azero.parallel.cluster.node").open_job(*parts)

    def call(argument: Any, *parts: bytes) -> bytes:
        return pickle.dumps(open_checked(parts)(argument))

    def stream(*parts: bytes) -> Iterator[bytes]:
        for part in open_checked(parts)():
            yield pickle.dumps(part)

    return check, call, stream
