"""Helper processes, for work that holds the GIL. They stay warm from one job to the next.

A job runs in the helper and asks its questions of a function in the parent. multiprocessing's
`spawn` would run the user's main script again, and cannot send a class from a notebook. loky's
jobs cannot ask their parent, and its resource trackers import from the current folder.
"""

import atexit
import gc
import logging
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar, cast

import cloudpickle

from azero.core.system import take_standard_input
from azero.parallel import pickling

Result = TypeVar("Result")
Ask = Callable[..., Any]
Request = tuple[bytes, list[Ask]]  # a job, and its parts that stay with the parent

_QUESTION, _CALL, _RESULT, _ERROR = range(4)
_START = (
    "import signal, sys; "
    "signal.signal(signal.SIGINT, signal.SIG_IGN); "  # the parent decides what Ctrl-C stops
    "sys.path[:] = sys.argv[1:]; "
    "from azero.parallel.processes import serve; serve()"
)
_ATTEMPTS = 3
_idle: SimpleQueue["subprocess.Popen[bytes]"] = SimpleQueue()


def run_in_helper(job: Callable[[Ask], Result], answer: Ask) -> Result:
    """Return `job(ask)` from a helper, where `ask` calls `answer` here. Start over if it dies."""
    return cast(Result, run_request(as_request(job), answer, lambda: None))


def as_request(job: Callable[[Ask], Any]) -> Request:
    """Pickle a job once, for any number of helpers."""
    return pickling.split(job, pickling.StaysInParent)


def run_request(request: Request, answer: Ask, before_retry: Callable[[], object]) -> Any:
    try:
        helper = _idle.get_nowait()
    except Empty:
        helper = _new_helper()
    for _ in range(_ATTEMPTS - 1):
        try:
            return _attempt(helper, request, answer)
        except ChildProcessError as error:
            logging.getLogger("azero").warning("%s A new one does its work again.", error)
        before_retry()
        helper = _new_helper()
    return _attempt(helper, request, answer)


def _new_helper() -> "subprocess.Popen[bytes]":
    # Without -P, a `signal.py` in the current folder would be run.
    command = [sys.executable, "-P", "-c", _START, *sys.path]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _attempt(helper: "subprocess.Popen[bytes]", request: Request, answer: Ask) -> Any:
    job, served = request
    try:
        kind, content = _exchange(helper, (sys.path, os.getcwd(), job, len(served)))  # noqa: PTH109
        while kind in (_QUESTION, _CALL):
            reply = answer(*content) if kind == _QUESTION else served[content[0]](*content[1:])
            kind, content = _exchange(helper, reply)
    except BaseException:
        _dismiss(helper)
        raise
    _idle.put(helper)
    if kind == _ERROR:
        raise content
    return content


def _exchange(helper: "subprocess.Popen[bytes]", message: Any) -> Any:
    assert helper.stdin and helper.stdout
    _send(helper.stdin, message)
    try:
        return pickle.load(helper.stdout)
    except (EOFError, pickle.UnpicklingError):
        raise ChildProcessError(f"A worker process died, with status {helper.wait()}.") from None


def _send(stream: IO[bytes], message: Any) -> None:
    """If the other end has gone, the next read tells. Windows reports that as EINVAL."""
    data = cloudpickle.dumps(message)
    with suppress(OSError):
        stream.write(data)
        stream.flush()


def _dismiss(helper: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError), helper:
        helper.kill()


@atexit.register
def dismiss_helpers() -> None:
    while not _idle.empty():
        _dismiss(_idle.get())


def serve() -> None:
    """Run the jobs that arrive. A helper ends when the parent does, even in the middle of a job."""
    incoming = os.fdopen(take_standard_input(), "rb")
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's game prints must not get into the messages
    gc.set_threshold(20_000)  # at the usual 700, a search's many states set off needless passes
    messages = SimpleQueue[Any]()

    def listen() -> None:
        try:
            while True:
                messages.put(pickle.load(incoming))
        finally:
            os._exit(0)

    def exchange(message: Any) -> Any:
        _send(outgoing, message)
        return messages.get()

    def ask(kind: int, *words: Any) -> Any:
        return exchange((kind, words))

    threading.Thread(target=listen, daemon=True).start()
    sys.path[:], folder, job, served = messages.get()
    while True:
        try:
            os.chdir(folder)
            stand_ins = [partial(ask, _CALL, number) for number in range(served)]
            reply = _RESULT, pickling.join(job, stand_ins)(partial(ask, _QUESTION))
        except Exception as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            reply = _ERROR, error
        sys.path[:], folder, job, served = exchange(reply)
