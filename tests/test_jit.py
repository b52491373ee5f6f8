import os
import subprocess
import sys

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
