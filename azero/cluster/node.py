"""What happens in a worker on a node of the cluster."""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from azero import luggage, pickling
from azero.processes import dismiss_helpers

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
def _unpack_if_new(bags: bytes) -> None:
    dismiss_helpers()  # which know the earlier copies
    contents, import_folders = pickle.loads(bags)
    luggage.unpack(contents, import_folders, scratch_folder())


def open_job(bags: bytes, rest: bytes, *shared: bytes) -> Any:
    _unpack_if_new(bags)
    return pickling.join(rest, list(map(_kept, shared)))


def task_functions() -> tuple[Callable[..., None], Callable[..., bytes], Callable[..., Any]]:
    """Nested functions travel whole, so these also run where azero is missing or different.

    Results are pickled here, because Ray would hand their arrays over read-only.
    """
    ours = installed_azero()

    def check() -> None:
        try:
            theirs = import_module("azero.cluster.node").installed_azero()
        except ImportError as error:
            theirs = f"no azero that can work in a cluster ({error})"
        if theirs != ours:
            address = import_module("ray.util").get_node_ip_address()
            raise ImportError(
                f"The node at {address} has {theirs}, and this machine has {ours}. "
                "Install the same on every node."
            )

    def open_checked(parcels: tuple[bytes, ...]) -> Any:
        check()
        return import_module("azero.cluster.node").open_job(*parcels)

    def call(argument: Any, *parcels: bytes) -> bytes:
        return pickle.dumps(open_checked(parcels)(argument))

    def stream(*parcels: bytes) -> Iterator[bytes]:
        for part in open_checked(parcels)():
            yield pickle.dumps(part)

    return check, call, stream
