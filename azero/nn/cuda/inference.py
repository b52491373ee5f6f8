"""Inference on a GPU. Each thread launches graphs of its own from a tape, without the GIL."""

import ctypes
import sys
import threading
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from azero.core.jit import intrinsic, kernel
from azero.nn.arrays import Array, end_to_end, split_like
from azero.nn.cuda.graphs import Graphs
from azero.nn.cuda.kernels import copier
from azero.nn.cuda.steps import with_kernels
from azero.nn.cuda.transfers import Staged, fetch, pinned_zeros
from azero.nn.feeding import Batch
from azero.nn.kernels.simd import Pointer
from azero.nn.kernels.tape import PerBoard, Recording, Tape
from azero.nn.plain import PlainPass
from azero.nn.program import Program
from azero.nn.window import Window

_NUMBERS_IN_A_LAYER = 1 << 23  # at once
_SIZES = 32, 128, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096  # a batch is filled up to one
_KEPT_ARCHITECTURES = 3  # by a thread


class GpuInferencePlan:
    """Networks that differ only in their weights share their graphs, which are slow to record."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._architecture = _architecture(program)
        self._weights = _all_weights(program)
        import_module("cupy").cuda.get_current_stream().synchronize()  # others read the weights

    def recording(self) -> Recording:
        """Return this thread's. It has these weights until the thread asks another plan."""
        return self._runner().recording

    def __call__(self, arrays: list[Array]) -> list[Array]:
        runner = self._runner()
        try:
            return runner.recording.run(arrays)
        except RuntimeError:
            raise import_module("cupy").cuda.driver.CUDADriverError(int(runner.status[0])) from None

    def _runner(self) -> "_Runner":
        runners = _thread.runners
        runner = runners.pop(self._architecture, None) or _Runner(self._program)
        runners[self._architecture] = runner
        if len(runners) > _KEPT_ARCHITECTURES:
            del runners[next(iter(runners))]
        if runner.loaded is not self._weights:
            runner.load(self._weights)
        return runner


class _Runner:
    """A stream, a copy of the weights, and a graph for each size of batch."""

    def __init__(self, program: Program) -> None:
        cuda = import_module("cupy").cuda
        self.loaded: Array | None = None
        self.status = np.zeros(1, np.int64)  # the driver's last answer
        self._stream = cuda.Stream(non_blocking=True)
        self._graphs = Graphs()
        capacity = min(_SIZES[-1], max(1, _NUMBERS_IN_A_LAYER // program.widest))
        with self._stream:
            own = program.copy()
            self._inputs = [Staged.zeros(capacity, *own.shapes[s][1:]) for s in own.inputs]
            self._weights = _all_weights(own)
            values = [weight.value for weight in own.weights]
            parts = split_like(self._weights, values)
            self._scatter = copier(list(zip(parts, values, strict=True)))
        self._outputs = [pinned_zeros(capacity, *own.shapes[s][1:]) for s in own.outputs]
        self._own = own  # whose weights the graphs read
        self._folding, self._program = self._graphs.capture(lambda: with_kernels(own, False))
        # The largest comes first, since the others then fit in its memory.
        sizes = [capacity, *(size for size in reversed(_SIZES) if size < capacity)]
        self._by_size = {size: self._capture(size) for size in sizes}
        hosts = [staged.host for staged in self._inputs]
        self.recording = Recording(self._tape(), capacity, hosts, self._outputs)

    def _capture(self, size: int) -> Any:
        def forward() -> None:
            batch = Batch.whole([staged.sent(size) for staged in self._inputs])
            outputs = PlainPass(self._program, batch, False, forward_only=True).outputs
            for output, host in zip(outputs.arrays, self._outputs, strict=True):
                fetch(output, host)

        return self._graphs.capture(forward)[0]

    def _tape(self) -> Tape:
        sizes = np.array(sorted(self._by_size))
        padded = sizes[np.searchsorted(sizes, np.arange(sizes[-1] + 1))]  # by number of boards
        graphs = np.array([self._by_size[size].graphExec for size in padded.tolist()], np.int64)
        tape = Tape()
        for staged in self._inputs:
            tape.call(_clear_padding, PerBoard(1), padded, staged.host[0].size, staged.host)
        stream = self._stream.ptr
        tape.call(_launch_and_wait, PerBoard(1), graphs, stream, _driver_calls(), self.status)
        return tape

    def load(self, weights: Array) -> None:
        self.loaded = None
        with self._stream:
            self._weights[...] = weights
            self._scatter()
            self._folding.launch()
        self._stream.synchronize()
        self.loaded = weights


class _Thread(threading.local):
    def __init__(self) -> None:
        self.runners = dict[object, _Runner]()  # the last used comes last


_thread = _Thread()


def _all_weights(program: Program) -> Array:
    return end_to_end([weight.value for weight in program.weights])


def _architecture(program: Program) -> object:
    """Return all that decides a program's graphs."""
    numbers = {weight: number for number, weight in enumerate(program.weights)}
    steps = []
    for step in program.steps:
        facts = [(name, fact) for name, fact in vars(step.layer).items() if name != "name"]
        settings = tuple(fact for fact in facts if isinstance(fact[1], float | int | str | Window))
        weights = tuple(numbers[weight] for weight in step.layer.weights)
        steps.append((type(step.layer), settings, weights, step.inputs, step.output))
    return tuple(steps), tuple(program.shapes.items()), tuple(program.outputs)


@cache
def _driver_calls() -> tuple[int, ...]:
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    functions = driver.cuGraphLaunch, driver.cuStreamSynchronize
    return tuple(ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions)


@intrinsic
def _call_driver(_: Any, address: Any, handles: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        given = [builder.extract_value(values[1], place) for place in range(len(handles))]
        kind = ir.FunctionType(ir.IntType(32), [handle.type for handle in given])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), given)

    return types.int32(address, handles), emit


@kernel
def _clear_padding(boards: int, padded: Pointer, width: int, inputs: Pointer) -> None:
    """A huge number that an earlier batch has left would spoil the scale of its neighbours."""
    for place in range(boards * width, padded[boards] * width):
        inputs[place] = 0


@kernel
def _launch_and_wait(
    boards: int, graphs: Pointer, stream: int, calls: tuple[int, ...], status: Pointer
) -> None:
    """The driver waits by spinning. To be woken would take longer than most batches."""
    launch, wait = calls
    status[0] = _call_driver(launch, (graphs[boards], stream)) or _call_driver(wait, (stream,))
    if status[0]:
        raise RuntimeError
