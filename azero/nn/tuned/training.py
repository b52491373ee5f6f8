"""Forward and backward passes for one batch size, with the batch split over threads."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from azero.nn.arrays import Array
from azero.nn.head import Head
from azero.nn.kernels import channelwise, memory
from azero.nn.kernels.lockstep import Lockstep
from azero.nn.kernels.memory import Floats
from azero.nn.layer import Weight
from azero.nn.program import Program
from azero.nn.tuned.losses import TunedLosses
from azero.nn.tuned.recorder import Recorder, Team
from azero.nn.tuned.steps import can_share_batch, record_forward

SMALLEST_SHARD = 16  # examples; with fewer, a thread costs more than it gives

Differentiate = Callable[[list[Array]], list[Array]]  # from the outputs to their gradients


class TrainingPlan:
    """Threads pool their batch statistics, so their number changes nothing but rounding."""

    def __init__(
        self, program: Program, threads: int, batch: int, heads: Sequence[Head], approximate: bool
    ) -> None:
        """With `heads`, whose losses must have kernels, a pass needs no `Differentiate`."""
        if not all(can_share_batch(step, program) for step in program.steps):
            threads = 1
        self._team = Team(
            max(1, min(threads, batch // SMALLEST_SHARD)), batch, approximate=approximate
        )
        self._inputs, self._outputs, self._doutputs = (
            [memory.zeros(batch, *program.shapes[slot][1:]) for slot in slots]
            for slots in (program.inputs, program.outputs, program.outputs)
        )
        self.losses = TunedLosses(heads, self._outputs, self._team.size) if heads else None
        self._pending: list[Differentiate] = []
        recorders = [
            self._record(program, thread, slice(*bounds))
            for thread, bounds in enumerate(self._shares(batch))
        ]
        for recorder in recorders:
            self._record_sums(recorder)
        self._threads = Lockstep([r.stages for r in recorders], [r.boards for r in recorders])

    def _shares(self, total: int) -> list[tuple[int, int]]:
        threads = self._team.size
        return list(pairwise(total * thread // threads for thread in range(threads + 1)))

    def _record(self, program: Program, thread: int, rows: slice) -> Recorder:
        recorder = Recorder(rows.stop - rows.start, True, self._team, thread, rows.start)
        inputs, outputs, doutputs = (
            [array[rows] for array in arrays]
            for arrays in (self._inputs, self._outputs, self._doutputs)
        )
        record_backward = record_forward(recorder, program, inputs, outputs)
        if self.losses:
            self.losses.record(recorder, self._doutputs)
        else:
            recorder.wait()
            if thread == 0:  # for the whole batch, so that threads never queue for the GIL
                recorder.tape.python(_loss_step(self._pending, self._outputs, self._doutputs))
            recorder.wait()
        record_backward(doutputs)
        recorder.wait()
        return recorder

    def _record_sums(self, recorder: Recorder) -> None:
        """Each thread adds up its stretch of every weight's gradient, into the first part."""
        for total, *others in self._team.gradient_parts.values():
            stretch = slice(*self._shares(total.size)[recorder.thread])
            target = total.ravel()[stretch]
            for part in others:
                recorder.call(channelwise.accumulate, len(target), part.ravel()[stretch], target)

    def __call__(
        self, arrays: list[Array], differentiate: Differentiate | None = None
    ) -> dict[Weight, Floats]:
        for staged, array in zip(self._inputs, arrays, strict=True):
            staged[...] = array
        for prepare in self._team.before_each_pass:
            prepare()
        self._pending[:] = [differentiate] if differentiate else []
        self._threads.run()
        return {weight: parts[0] for weight, parts in self._team.gradient_parts.items()}


def _loss_step(
    pending: list[Differentiate], outputs: list[Floats], doutputs: list[Floats]
) -> Callable[[int], None]:
    def run(_count: int) -> None:
        for staged, gradient in zip(doutputs, pending.pop()(outputs), strict=True):
            staged[...] = gradient

    return run
