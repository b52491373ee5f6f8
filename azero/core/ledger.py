"""What azero remembers for this user: the runs that it has made for them.

It is kept in the user's own state folder, so nothing that a stranger sends can change it.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import platformdirs

from azero.core import files


def remember(run_id: str, entry: Any) -> None:
    path = _path(run_id)
    path.parent.mkdir(parents=True, exist_ok=True)
    files.write(path, json.dumps(entry).encode())


def recall(run_id: str) -> Any:
    """Return the entry, or None if there is none."""
    try:
        return json.loads(_path(run_id).read_bytes())
    except (OSError, ValueError):
        return None


def _path(run_id: str) -> Path:
    name = hashlib.sha256(ascii(run_id).encode()).hexdigest()[:32]
    return platformdirs.user_state_path("azero") / "runs" / f"{name}.json"
