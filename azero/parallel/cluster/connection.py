"""Joins a running Ray cluster, or says quickly why not."""

import logging
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from azero.errors import InputError, import_extra
from azero.parallel.workers import Cluster

_SECONDS_TO_JOIN = 20
_SECONDS_TO_CHECK = 10
_ADDRESS = re.compile(r"auto|(?:[\w.-]+|\[[\da-f:.]+\]):\d{1,5}")
_HOW = "Give the HOST:PORT that `ray start --head` printed, or auto on a node."
_NOT_A_NODE = (
    "this machine is not one of its nodes. Join it with: ray start --address {} --num-cpus 0"
)
_REFUSED = 3  # the status of a trial that can say why
_TRIAL = f"""
import os, socket, sys
try:
    host, _, port = sys.argv[1].rpartition(":")
    if host:
        socket.create_connection((host.strip("[]"), int(port)), 10).close()
    import ray
    ray.init(sys.argv[1], log_to_driver=False)
except Exception as error:
    print(getattr(error, "strerror", None) or error, flush=True)
    os._exit({_REFUSED})
"""


@contextmanager
def connect(address: str | None) -> Iterator[Cluster | None]:
    """A program that has called `ray.init` itself keeps that connection."""
    if address is None:
        yield None
        return
    if not _ADDRESS.fullmatch(address := address.strip().lower()):
        raise InputError(f"'{address}' is not the address of a Ray cluster. {_HOW}")
    ray = import_extra("ray", "ray")
    from azero.parallel.cluster.tasks import RayCluster  # which imports Ray

    if is_ours := not ray.is_initialized():
        if reason := _why_not(address):
            raise InputError(f"Cannot join the Ray cluster at {address}: {reason}")
        with _keeping_sigterm():
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    try:
        cluster = RayCluster()
        cluster.check_nodes(_SECONDS_TO_CHECK)
        yield cluster
    finally:
        if is_ours:
            ray.shutdown()


def _why_not(address: str) -> str | None:
    """Another process tries first, since Ray may wait for many minutes, or abort."""
    command = [sys.executable, "-P", "-c", _TRIAL, address]
    try:
        trial = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS_TO_JOIN)
    except subprocess.TimeoutExpired:
        return f"no answer in {_SECONDS_TO_JOIN} seconds. {_HOW}"
    if trial.returncode == _REFUSED:
        return f"{' '.join(trial.stdout.split()).rstrip('.')}. {_HOW}"
    return _NOT_A_NODE.format(address) if trial.returncode else None


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """`ray.init` puts a handler of its own in place."""
    handler = signal.getsignal(signal.SIGTERM)
    yield
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)
