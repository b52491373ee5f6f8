"""Who may write in a run folder: one process, and only into a folder that is free or its own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from azero.agent.agent import CHECKPOINTS_NAME, MODEL_NAME, numbered
from azero.core import files
from azero.core.system import quote
from azero.errors import InputError, similar_path
from azero.formats.run_config import CONFIG_NAME
from azero.training.evaluation.opening import OPENING_NAME
from azero.training.storage.checkpoints import HELD_OUT_NAME
from azero.training.storage.metrics_log import METRICS_NAME

_LOCK_NAME = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however that happens."""
    lock = folder / _LOCK_NAME
    if not _is_empty_or_missing(lock):  # taking it would empty it
        raise InputError(f"{lock} is not a file that azero wrote. Move it away.")
    try:
        held = filelock.FileLock(lock).acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"{folder} is in use: another process is training in it.") from None
    with held:
        for path in _unfinished(folder):
            files.remove(path)
        yield


def _is_empty_or_missing(path: Path) -> bool:
    return not path.is_symlink() and (not path.exists() or not path.stat().st_size)


def _unfinished(folder: Path) -> list[Path]:
    """Return what a kill has left of the run's own files."""
    found = files.unfinished(folder / CHECKPOINTS_NAME, "*.safetensors")
    for name in CONFIG_NAME, METRICS_NAME, MODEL_NAME, OPENING_NAME:
        found += files.unfinished(folder, name)
    return found


def require_run(folder: Path) -> None:
    """Many programs have a `config.toml`, so that alone does not make a run."""
    if not (folder / CONFIG_NAME).is_file():
        raise InputError(
            f"{folder} is not a run folder: it has no {CONFIG_NAME}.{similar_path(folder)}"
        )
    if not files.read_toml(folder / CONFIG_NAME).keys() >= {"format_version", "game", "selfplay"}:
        raise InputError(f"{folder} is not a run folder: azero did not write its {CONFIG_NAME}.")


def refuse_used_folder(folder: Path) -> None:
    """What a start leaves behind if it is killed does not count."""
    checkpoints = folder / CHECKPOINTS_NAME
    if (folder / CONFIG_NAME).exists() and checkpoints.is_dir():
        raise InputError(
            f"{folder} already holds a run. Carry it on with "
            f"`azero resume {quote(str(folder))}`, or name another folder with --out."
        )
    harmless = {
        *_unfinished(folder),
        folder / _LOCK_NAME,
        checkpoints,
        checkpoints / numbered("iteration", 0),
        checkpoints / numbered("replay", 0),
        checkpoints / HELD_OUT_NAME,
    }
    # macOS's Finder leaves a file in a folder that looks empty.
    contents = (path for path in folder.rglob("*") if path.name != ".DS_Store")
    if folder.is_file() or not harmless.issuperset(contents):
        raise InputError(
            f"{folder} exists and holds no run to resume. Name a new or empty folder with --out."
        )
