import os

import pytest

import azero
from azero.game.registry import load_game

CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


@pytest.fixture(autouse=True, scope="module")
def own_core(request):
    """Training threads spin at barriers, and crawl if another test process takes one's core.

    The tests of the kernels keep every core, so that their threads really race.
    """
    if CORES and (worker := os.environ.get("PYTEST_XDIST_WORKER")):
        own = [CORES[int(worker.removeprefix("gw")) % len(CORES)]]
        os.sched_setaffinity(0, CORES if request.path.name == "test_tuned.py" else own)


@pytest.fixture(scope="session")
def tictactoe():
    return load_game("tictactoe")


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """Tic-tac-toe. Tests must not change the folder."""
    return azero.train("tictactoe", out=tmp_path_factory.mktemp("run"), iterations=12, workers=1)
