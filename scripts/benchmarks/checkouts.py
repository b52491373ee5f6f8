"""Runs a program on the code of another commit or folder, with this Python's packages."""

import io
import json
import os
import subprocess
import sys
import tarfile
from contextlib import suppress
from pathlib import Path
from typing import Any

HERE = Path(__file__).parents[2]


def checkout_of(name: str) -> Path:
    """Return the folder of that name, or else a copy of that commit."""
    if (Path(name) / "azero").is_dir():
        return Path(name)
    git = ["git", "-C", str(HERE)]
    command = [*git, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"]
    commit = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    if not commit:
        raise SystemExit(f"'{name}' is neither a checkout of azero nor one of its commits.")
    folder = HERE / "build" / "commits" / commit
    if not folder.exists():
        archive = subprocess.check_output([*git, "archive", commit])
        partial = folder.with_suffix(".partial")
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(partial, filter="data")
        partial.rename(folder)
    return folder


def run_in(checkout: Path, program: str, *arguments: object) -> dict[str, Any]:
    """The program prints one JSON object."""
    path = checkout.resolve() / "build" / "packages"  # stable, so that kernels compile only once
    path.mkdir(parents=True, exist_ok=True)
    for package in "azero", "azero_games", "azero_configs":
        with suppress(FileExistsError):
            (path / package).symlink_to(Path("../..", package.removeprefix("azero_")))
    command = [sys.executable, "-P", "-c", program, *map(str, arguments)]
    search_path = os.pathsep.join(filter(None, [str(path), os.environ.get("PYTHONPATH")]))
    output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": search_path})
    return dict(json.loads(output))
