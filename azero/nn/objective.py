"""A model's outputs tied to their losses: from a batch to the losses and their gradients."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from azero.nn import feeding
from azero.nn.arrays import CPU, Array, Device, Shape
from azero.nn.cuda.steps import suits_graphs
from azero.nn.cuda.training import GpuTrainingPlan, fits_kernels, losses_suit_graphs
from azero.nn.feeding import Batch, Port
from azero.nn.head import Head
from azero.nn.layer import Weight
from azero.nn.layers.activation import Activation, applies
from azero.nn.layers.reshaping import Reshape
from azero.nn.losses import CategoricalCrossentropy, SparseCategoricalCrossentropy
from azero.nn.plain import PlainPass
from azero.nn.program import Program
from azero.nn.tuned.losses import have_kernels
from azero.nn.tuned.steps import suits_kernels
from azero.nn.tuned.training import TrainingPlan

Report = dict[str, float]
Tally = NDArray[np.float64]  # [head, (loss, right answers, rows)]; those of batches add up


class Examples(NamedTuple):
    inputs: Batch
    targets: Batch  # one for each head
    sample_weights: list[Array | None]

    def rows(self, rows: Any) -> "Examples":
        weights = [None if each is None else each[rows] for each in self.sample_weights]
        return Examples(self.inputs.rows(rows), self.targets.rows(rows), weights)

    @property
    def have_plain_targets(self) -> bool:
        """Whether no target is ragged, and any sample weights are one for each example."""
        return self.targets.is_dense and all(w is None or w.ndim == 1 for w in self.sample_weights)

    def with_targets_on(self, device: Device) -> "Examples":
        weights = [None if each is None else device.put(each) for each in self.sample_weights]
        return Examples(self.inputs, self.targets.on(device), weights)


class Objective:
    def __init__(
        self,
        program: Program,
        ports: Sequence[Port],
        heads: list[Head],
        threads: int,
        approximate: bool,
    ) -> None:
        """`ports` are the program's outputs. One that has no head is not computed."""
        slots = {port.name: slot for port, slot in zip(ports, program.outputs, strict=True)}
        attached = [_attach(program, slots[head.name], head) for head in heads]
        self._heads = [head for _, head in attached]
        self.program = program.computing([slot for slot, _ in attached])
        sparse = [h.name for h in heads if isinstance(h.loss, SparseCategoricalCrossentropy)]
        self._ports = [
            Port(p.name, p.shape[:-1], "int64") if p.name in sparse else p for p in ports
        ]
        self._weights = self.program.weights
        # A plan for the usual batch, one for the last of an epoch, and some for other image sizes.
        plans = 8 if program.has_unknown_sizes else 2
        make_plan = partial(_make_plan, self.program, self._heads, threads, approximate)
        self._plan_for = lru_cache(plans)(make_plan)
        self._settle()

    def _settle(self) -> None:
        """Plans hold the addresses of the weights, so they go when the weights move."""
        self._arrays = [weight.value for weight in self._weights]
        self._device = self.program.device
        self._suits_kernels = suits_kernels(self.program) or suits_graphs(self.program)
        are_tuned = have_kernels if self._device == CPU else losses_suit_graphs
        self._tunes_losses = are_tuned(self._heads) and not self.program.has_unknown_sizes
        self._plan_for.cache_clear()

    def examples(self, inputs: Batch, y: Any, sample_weight: Any) -> Examples:
        given, names = feeding.data_by_name(y, self._ports, "target"), [h.name for h in self._heads]
        for name in names:
            if name not in given:
                raise ValueError(f"Output '{name}' has a loss but got no target.")
        for name in given.keys() - set(names):
            raise ValueError(f"Output '{name}' got a target but has no loss.")
        targets = feeding.make_batch([p for p in self._ports if p.name in names], given, "Output")
        if not isinstance(sample_weight, dict) and not _is_list_of_arrays(sample_weight):
            sample_weight = dict.fromkeys(names, sample_weight)
        weights = feeding.by_name(
            sample_weight, [port.name for port in self._ports], "sample weight"
        )
        weights = {name: np.array(each, float, ndmin=1) for name, each in weights.items()}
        feeding.check_sizes(
            ["the input", *names, *(f"sample_weight of {name}" for name in weights)],
            [inputs.arrays[0], *targets.arrays, *weights.values()],
        )
        if not inputs.size:
            raise ValueError("Cannot measure a loss on an empty batch.")
        return Examples(inputs, targets, [weights.get(name) for name in names])

    def gradients(self, examples: Examples) -> tuple[Tally, dict[Weight, Array]]:
        """Return the losses and the weights' gradients, which the next call may overwrite."""
        tally = np.zeros((len(self._heads), 3))
        gradients: dict[Any, Array]

        def differentiate(outputs: Batch) -> list[Array]:
            tally[:], doutputs = self.measure(examples.with_targets_on(self._device), outputs)
            return doutputs

        if any(w.value is not a for w, a in zip(self._weights, self._arrays, strict=True)):
            self._settle()
        inputs, plan = examples.inputs, None
        if self._suits_kernels and inputs.is_dense:
            frozen = tuple(step.layer.trainable for step in self.program.steps)
            shapes = tuple(array.shape for array in inputs.arrays)
            plan = self._plan_for(
                shapes, self._tunes_losses and examples.have_plain_targets, frozen
            )
        if plan and plan.losses:
            plan.losses.set_targets(examples.targets.arrays, examples.sample_weights)
            gradients, tally = plan(inputs.arrays), plan.losses.tally()
        elif plan:
            gradients = plan(inputs.arrays, lambda arrays: differentiate(Batch.whole(arrays)))
        else:
            forward = PlainPass(self.program, inputs, training=True)
            gradients = forward.backward(differentiate(forward.outputs))
        return tally, {weight: gradients[weight] for weight in self._weights if weight.trainable}

    def measure(self, examples: Examples, outputs: Batch) -> tuple[Tally, list[Array]]:
        """Return the losses, and the gradient of their total with respect to each output."""
        sums, doutputs = [], []
        padded = (zip(*batch, strict=True) for batch in (outputs, examples.targets))
        for head, *arrays in zip(self._heads, *padded, examples.sample_weights, strict=True):
            measure = head.measure(*arrays)
            sums.append((float(measure.loss), float(measure.right), measure.rows))
            doutputs.append(measure.gradient)
        return np.array(sums), doutputs

    def report(self, tally: Tally) -> Report:
        """Return the losses and metrics under Keras's names."""
        report, accuracies, several = {"loss": 0.0}, {}, len(self._ports) > 1
        for head, (loss, right, rows) in zip(self._heads, tally.tolist(), strict=True):
            report["loss"] += head.scale * loss / rows
            if several:
                report[f"{head.name}_loss"] = loss / rows
            if head.has_accuracy:
                accuracies[f"{head.name}_accuracy" if several else "accuracy"] = right / rows
        return report | accuracies


def _make_plan(
    program: Program,
    heads: list[Head],
    threads: int,
    approximate: bool,
    shapes: tuple[Shape, ...],
    tunes_losses: bool,
    _frozen: object,
) -> TrainingPlan | GpuTrainingPlan | None:
    program, batch = program.for_shapes(shapes), shapes[0][0]
    tuned = heads if tunes_losses else []
    if program.device == CPU:
        return TrainingPlan(program, threads, batch, tuned, approximate)
    return GpuTrainingPlan(program, batch, tuned) if fits_kernels(program, batch) else None


def _is_list_of_arrays(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(each is None or np.ndim(each) for each in value)


def _attach(program: Program, slot: int, head: Head) -> tuple[int, Head]:
    """Cross-entropy on a softmax output moves to the logits behind it."""
    logits, loss = _behind_softmax(program, slot), head.loss
    if logits is None:
        return slot, head
    if _behind_softmax(program, logits) is not None:
        raise ValueError(f"Output '{head.name}' has softmax applied twice. Remove one.")
    if not isinstance(loss, CategoricalCrossentropy):
        return slot, head
    if loss.from_logits:
        raise ValueError(
            f"Output '{head.name}' is a softmax, and its loss has from_logits=True, which would "
            "apply softmax twice. Remove one."
        )
    last, rank = program.producer(slot), len(program.shapes[slot])
    assert last
    if (
        isinstance(last.layer, Activation)
        and last.inputs == (logits,)
        and last.layer.axis % rank == rank - 1
    ):
        return logits, replace(head, loss=replace(loss, from_logits=True))
    return slot, head


def _behind_softmax(program: Program, slot: int) -> int | None:
    step = program.producer(slot)
    while step and (isinstance(step.layer, Reshape) or applies(step.layer, "linear")):
        step = program.producer(step.inputs[0])
    return step.inputs[0] if step and applies(step.layer, "softmax") else None
