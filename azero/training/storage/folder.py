"""Who may write in a run folder: one process, and only into a folder that is free or its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from azero.agent.agent import CHECKPOINTS_NAME, CONFIG_NAME, numbered
from azero.core import files
from azero.core.system import quote
from azero.errors import InputError, similar_path
from azero.training.storage.checkpoints import HELD_OUT_NAME

_LOCK_NAME = ".lock"
_BEFORE_THE_CONFIG = (
    _LOCK_NAME,
    CHECKPOINTS_NAME,
    numbered("iteration", 0),
    numbered("replay", 0),
    HELD_OUT_NAME,
    ".DS_Store",  # which macOS's Finder leaves in a folder that looks empty
)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however that happens."""
    try:
        held = filelock.FileLock(folder / _LOCK_NAME).acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"{folder} is in use: another process is training in it.") from None
    with held:
        for path in (*files.unfinished(folder), *files.unfinished(folder / CHECKPOINTS_NAME)):
            files.remove(path)
        yield


def require_run(folder: Path) -> None:
    if not (folder / CONFIG_NAME).is_file():
        raise InputError(
            f"{folder} is not a run folder: it has no {CONFIG_NAME}.{similar_path(folder)}"
        )


def refuse_used_folder(folder: Path) -> None:
    """What a start leaves behind if it is killed does not count."""
    if (folder / CONFIG_NAME).exists():
        raise InputError(
            f"{folder} already holds a run. Carry it on with "
            f"`azero resume {quote(str(folder))}`, or name another folder with --out."
        )
    if folder.is_file() or any(
        path.name not in _BEFORE_THE_CONFIG and not path.match(files.UNFINISHED)
        for path in folder.rglob("*")
    ):
        raise InputError(
            f"{folder} exists and holds no run to resume. Name a new or empty folder with --out."
        )
