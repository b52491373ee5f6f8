import gc
import os

import array_api_strict
import pytest

import azero
from azero.authoring.loading.registry import load_game
from azero.nn import devices
from azero.nn.arrays import Device
from azero.training.settings.facts import Machine

CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
# So that threads really race, and the commands that a test starts have two workers.
ON_REAL_CORES = "test_cores.py", "test_signals.py", "test_system.py", "test_tuned.py"


@pytest.fixture(autouse=True, scope="session")
def own_ledger(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """numba and the imports leave millions of objects, which each full collection would visit."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True, scope="module")
def own_core(request):
    """Training threads spin while they wait, which would take time from another test process."""
    if CORES and (worker := os.environ.get("PYTEST_XDIST_WORKER")):
        own = [CORES[int(worker.removeprefix("gw")) % len(CORES)]]
        os.sched_setaffinity(0, CORES if request.path.name in ON_REAL_CORES else own)


@pytest.fixture(autouse=True, scope="module")
def every_worker(request):
    """A run gets the workers that its test asks for, even on one core."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.name not in ON_REAL_CORES:
            patch.setattr(Machine, "usable", lambda machine, workers: workers)
        yield


@pytest.fixture(autouse=True)
def short_closing_matches(monkeypatch):
    monkeypatch.setattr("azero.cli.training._LADDER_SECONDS", (0.3, 0.3))


@pytest.fixture
def stand_in(monkeypatch):
    """Makes "cuda" a device that follows the Array API to the letter, and refuses hidden copies."""
    device = Device(array_api_strict, array_api_strict.Device("device1"))
    monkeypatch.setattr(devices, "_find_gpu", lambda: device)
    devices._checked_gpu.cache_clear()
    yield device
    devices._checked_gpu.cache_clear()


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def cuda(request):
    return request.getfixturevalue(request.param.replace("-", "_"))


@pytest.fixture
def gpu():
    try:
        devices._find_gpu()
    except azero.InputError as error:
        pytest.skip(f"no GPU to test on. {error}")
    return devices.resolve("cuda")


@pytest.fixture(scope="session")
def tictactoe():
    return load_game("tictactoe")


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """Tic-tac-toe. Tests must not change the folder."""
    return azero.train("tictactoe", out=tmp_path_factory.mktemp("run"), iterations=12, workers=1)
