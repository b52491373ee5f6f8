import os
import shutil
import subprocess
import sys
from pathlib import Path

import azero

PROGRAM = "from azero.core.seeds import derive_all; print(derive_all(1, [2]))"


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()  # even root cannot make a folder in a file
    environments = os.environ, os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache")}
    usual, homeless = (
        subprocess.run([sys.executable, "-c", PROGRAM], env=env, capture_output=True, check=True)
        for env in environments
    )
    assert homeless.stdout == usual.stdout
    assert homeless.stderr.count(b"Set NUMBA_CACHE_DIR") == 1


def test_a_change_to_an_imported_constant_gives_the_kernels_a_new_cache(tmp_path):
    package = shutil.copytree(Path(azero.__file__).parent, tmp_path / "azero")
    program = "from azero.mcts import phases; print(phases.expand._cache.cache_path)"

    def folder():
        return subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)

    before, base = folder(), package / "game/spec.py"
    base.write_text(base.read_text().replace("CHANCE = -2", "CHANCE = -3"))
    assert folder() != before
