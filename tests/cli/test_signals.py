"""Real processes, stopped from outside."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

import azero
from azero.cli import main
from azero.parallel.threads import core_count
from tests.training.test_loop import metrics
from tests.training.test_resume import GAME, SETTINGS, outcome

if sys.platform == "win32":
    pytest.skip("sends POSIX signals", allow_module_level=True)


@contextmanager
def started(*arguments):
    """In a process group of its own, as from a terminal."""
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):  # macOS, if all are zombies
                os.killpg(process.pid, signal.SIGKILL)


def wait_for(process, words):
    assert any(words in line for line in process.stderr)


@pytest.mark.slow
def test_a_run_killed_again_and_again_ends_as_an_unbroken_one(tmp_path):
    settings, rng = SETTINGS | {"iterations": 12, "workers": 2}, random.Random(0)
    unbroken = azero.train(GAME, out=tmp_path / "unbroken", overrides=settings)
    command = ["train", GAME, "--out", folder := tmp_path / "killed"]
    command += [f"--set={key}={value}" for key, value in settings.items()]
    for _ in range(3):
        with started("-m", "azero", *command) as process:
            wait_for(process, "policy loss")
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
        command = ["resume", folder]
    assert outcome(azero.resume(folder)) == outcome(unbroken)


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
    ids=["Ctrl-C", "SIGTERM", "SIGKILL"],
)
def test_a_stop_leaves_no_process_and_says_how_to_carry_on(tmp_path, capsys, send, number):
    game, flags = "tests.toy_games:Nim", ["--minutes=5", "--workers=2", "--set=selfplay.games=8"]
    with started("-m", "azero", "train", game, "--out", tmp_path, *flags) as process:
        wait_for(process, "policy loss")
        assert len(psutil.Process(process.pid).children()) == (2 if core_count() > 1 else 0)
        assert main(["resume", str(tmp_path)]) == 2
        assert "another process is training in it" in capsys.readouterr().err
        send(process.pid, number)
        said = process.stderr.read()  # which ends only once the helpers have ended too
        status = process.wait()
    assert "Traceback" not in said
    if number != signal.SIGKILL:
        assert (status, said.count(f"azero resume {tmp_path}")) == (128 + number, 1)
    total = len(metrics(tmp_path)) + 1
    azero.resume(tmp_path, iterations=total)
    assert [line["iteration"] for line in metrics(tmp_path)] == list(range(1, total + 1))


def test_code_that_will_not_stop_is_ended(tmp_path):
    (tmp_path / "deaf.py").write_text(
        "import sys, time\nwhile True:\n    try:\n        print('ready', file=sys.stderr)\n"
        "        time.sleep(100)\n    except KeyboardInterrupt:\n        pass\n"
    )
    with started("-m", "azero", "check", tmp_path / "deaf.py") as process:
        wait_for(process, "ready")
        process.terminate()
        assert process.wait(60) == 143


def test_a_stop_inside_a_callback_from_c_is_not_lost(tmp_path):
    (tmp_path / "callback.py").write_text(
        "import ctypes, signal\n"
        "ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal.SIGINT))()\n"
    )
    with started("-m", "azero", "check", tmp_path / "callback.py") as process:
        assert (process.stderr.read(), process.wait()) == ("", 130)


def test_a_busy_helper_ends_with_its_parent():
    job = "lambda ask: (print('busy', flush=True), time.sleep(10**6))"
    program = f"import time; from azero.parallel.processes import *; run_in_helper({job}, print)"
    with started("-c", program) as process:
        wait_for(process, "busy")
        process.kill()
        process.communicate(timeout=60)
        assert process.returncode == -9
