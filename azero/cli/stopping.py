"""Ctrl-C and SIGTERM end any command within a second or so, and it says how to carry on."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

_PATIENCE = 1.0  # seconds
_advice: list[str] = []


class Terminated(KeyboardInterrupt):
    pass


def exit_status(signal_number: int) -> int:
    return 128 + signal_number


def advise(text: str | None) -> None:
    """What to say if the command is cut short."""
    _advice[:] = [text] if text else []


def give_advice() -> None:
    with suppress(IndexError):  # once, whichever thread comes first
        print(_advice.pop(), file=sys.stderr, flush=True)


def watch_signals() -> None:
    """Python acts on a signal only between its own steps, and a kernel or the compiler may take
    long. So a thread ends the process if need be. That is as safe as a kill: files stay whole.
    """
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    signal.signal(signal.SIGTERM, _terminate)
    threading.Thread(target=_insist, args=[receiver], daemon=True).start()


def _terminate(*_details: object) -> NoReturn:
    raise Terminated


def _insist(receiver: socket.socket) -> NoReturn:
    while (number := receiver.recv(1)[0]) not in (signal.SIGINT, signal.SIGTERM):
        pass
    time.sleep(_PATIENCE)
    try:
        give_advice()
    finally:
        os._exit(exit_status(number))
