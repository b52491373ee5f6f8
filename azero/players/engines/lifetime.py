"""Ties an engine, and all that it starts, to this process. They end even if this is killed."""

import ctypes
import subprocess
import sys
from contextlib import ExitStack
from subprocess import PIPE
from typing import Any

_PIPES: dict[str, Any] = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE}

if sys.platform == "win32":
    _EXTENDED_LIMITS = 9
    _KILL_ON_CLOSE = 0x2000

    def launch(words: list[str], stack: ExitStack) -> "subprocess.Popen[bytes]":
        """Windows ends the processes of a job when the last handle of the job closes."""
        api = ctypes.WinDLL("kernel32")
        stack.callback(api.CloseHandle, job := ctypes.c_void_p(api.CreateJobObjectW(None, None)))
        limits = (ctypes.c_uint32 * 36)()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits[4] = _KILL_ON_CLOSE
        api.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, ctypes.sizeof(limits))
        # A group of its own keeps Ctrl-C from it.
        engine = subprocess.Popen(
            words, creationflags=subprocess.CREATE_NEW_PROCESS_GROUP, **_PIPES
        )
        api.AssignProcessToJobObject(job, ctypes.c_void_p(engine._handle))  # type: ignore[attr-defined]
        return engine

else:
    _GUARD = "import os; os.read(0, 1); os.killpg(0, 9)"

    def launch(words: list[str], stack: ExitStack) -> "subprocess.Popen[bytes]":
        """A guard leads the engine's process group, and kills it when our pipe to it closes."""
        guard = subprocess.Popen([sys.executable, "-ISc", _GUARD], stdin=PIPE, process_group=0)
        return subprocess.Popen(words, process_group=stack.enter_context(guard).pid, **_PIPES)
