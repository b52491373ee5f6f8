"""Jobs as Ray tasks. Ray places them, carries their data, and starts the lost ones again."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any, TypeVar

import cloudpickle
import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from azero.errors import InputError, NodeError, Stopped
from azero.parallel import pickling
from azero.parallel.cluster.node import task_functions
from azero.parallel.user_files import UserFiles
from azero.parallel.workers import ShouldStop

Item = TypeVar("Item")
Result = TypeVar("Result")

_RETRIES = 5
_POLL_SECONDS = 0.1
_PARTS_KEPT = 32
_WHAT_TRAVELS = (
    "A file travels if its name stands in quotes in the game's own file, beside it, "
    "and that file is not the running script."
)


class RayCluster:
    def __init__(self) -> None:
        self._check, self._call, self._stream = map(ray.remote, task_functions())
        self._user_files = UserFiles()
        self._packed_files = None
        self._packing = Lock()
        # By content, so one version of the weights enters the object store once.
        self._put = lru_cache(_PARTS_KEPT)(ray.put)

    @property
    def cores(self) -> int:
        return sum(_cores_by_node().values())

    def check_nodes(self, seconds: float) -> None:
        """A node that is too slow to answer, or that joins later, is checked by its first task."""
        nodes = (node for node, cores in _cores_by_node().items() if cores)
        places = (NodeAffinitySchedulingStrategy(node, soft=True) for node in nodes)
        checks = [self._check.options(num_cpus=0, scheduling_strategy=on).remote() for on in places]
        with _translating_errors():
            ray.get(ray.wait(checks, num_returns=len(checks), timeout=seconds)[0] if checks else [])

    def each(
        self, job: Callable[[Item], Result], items: Sequence[Item], should_stop: ShouldStop
    ) -> Iterator[tuple[Item, Result]]:
        parts = self._pack(job)
        call = self._call.options(max_retries=_RETRIES)
        _warn_without(cores=1)
        pending = {call.remote(item, *parts): item for item in items}
        try:
            while pending:
                task = _first_ready(list(pending), should_stop)
                yield pending.pop(task), _result_of(task)
        finally:
            for task in pending:
                ray.cancel(task, force=True)

    def stream(
        self, job: Callable[[], Iterator[Result]], cores: int, should_stop: ShouldStop
    ) -> Iterator[Result]:
        _warn_without(cores)
        task = self._stream.options(num_cpus=cores, max_retries=0).remote(*self._pack(job))
        try:
            while (part := next(_first_ready([task], should_stop), None)) is not None:
                yield _result_of(part)
        finally:
            ray.cancel(task, force=True)

    def _pack(self, job: object) -> list[Any]:
        rest, shared = pickling.split(job, pickling.SentOnce)
        with self._packing:
            if (user_files := self._user_files).add_new() or self._packed_files is None:
                self._packed_files = ray.put(
                    pickle.dumps((user_files.contents, user_files.import_folders))
                )
            return [
                self._packed_files,
                ray.put(rest),
                *map(self._put, map(cloudpickle.dumps, shared)),
            ]


def _cores_by_node() -> dict[str, int]:
    alive = (node for node in ray.nodes() if node["Alive"])
    return {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in alive}


def _warn_without(cores: int) -> None:
    if max(_cores_by_node().values(), default=0) < cores:
        wanted = "a core" if cores == 1 else f"{cores} cores"
        logging.getLogger("azero").warning("No node has %s. Waiting for one to join.", wanted)


def _first_ready(tasks: list[Any], should_stop: ShouldStop) -> Any:
    while not should_stop():
        if ready := ray.wait(tasks, timeout=_POLL_SECONDS)[0]:
            return ready[0]
    raise Stopped


def _result_of(task: Any) -> Any:
    with _translating_errors():
        return pickle.loads(ray.get(task))


@contextmanager
def _translating_errors() -> Iterator[None]:
    try:
        yield
    except RayTaskError as error:
        if isinstance(error.cause, RayError):
            raise _lost(error.cause) from None
        if isinstance(error.cause, ModuleNotFoundError):
            raise NodeError(f"A node lacks the module {error.cause.name}. Install it.") from None
        if isinstance(error.cause, ImportError):
            raise NodeError(str(error.cause)) from None
        if "FileNotFoundError" in str(error.cause):
            raise InputError(f"On a node: {error.cause} {_WHAT_TRAVELS}") from None
        error.cause.add_note(f"On the cluster:\n{error}")
        raise error.cause from None
    except RayError as error:
        raise _lost(error) from None


def _lost(error: RayError) -> ChildProcessError:
    reason = str(error).strip().partition("\n")[0]
    return ChildProcessError(f"The cluster keeps losing a task. Ray says: {reason}")
