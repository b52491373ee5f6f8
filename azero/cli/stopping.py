"""Ctrl-C and SIGTERM end any command within a second or so, and it says how to carry on."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from azero.errors import Terminated

_PATIENCE = 1.0  # seconds
_advice: list[str] = []
_ending = {signal.SIGINT, signal.SIGTERM}


def exit_status(stop: BaseException) -> int:
    return 128 + (signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT)


def advise(text: str | None) -> None:
    """Set what to say if the command is cut short."""
    _advice[:] = [text] if text else []


def give_advice() -> None:
    with suppress(IndexError):  # once, whichever thread comes first
        print(_advice.pop(), file=sys.stderr, flush=True)


def survive_ctrl_c() -> None:
    """From now on, the command itself decides what Ctrl-C ends."""
    _ending.discard(signal.SIGINT)


def watch_signals() -> None:
    """Python acts on a signal only between its own steps, and a kernel or the compiler may take
    long. So a thread ends the process if need be. That is as safe as a kill: files stay whole.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    signal.signal(signal.SIGTERM, _terminate)
    sys.unraisablehook = _end_if_swallowed
    threading.Thread(target=_insist, args=[receiver], daemon=True).start()


def _terminate(*_details: object) -> NoReturn:
    raise Terminated


def _end_if_swallowed(event: "sys.UnraisableHookArgs") -> None:
    """A stop that lands in one of the compiler's callbacks is dropped, and leaves it broken."""
    if isinstance(event.exc_value, KeyboardInterrupt):
        _end(exit_status(event.exc_value))
    sys.__unraisablehook__(event)


def _insist(receiver: socket.socket) -> NoReturn:
    while (number := receiver.recv(1)[0]) not in _ending:
        pass
    time.sleep(_PATIENCE)
    _end(128 + number)


def _end(status: int) -> NoReturn:
    try:
        give_advice()
    finally:
        os._exit(status)
