"""A model's outputs tied to their losses: from a batch to the losses and their gradients."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from azero.nn.arrays import Array, namespace
from azero.nn.graph import Weight
from azero.nn.layers.activation import applies
from azero.nn.losses import CategoricalCrossentropy, Loss
from azero.nn.program import Program
from azero.nn.tuned.training import TrainingPlan


class Objective:
    def __init__(
        self,
        program: Program,
        names: Sequence[str],
        losses: dict[str, Loss],
        scales: dict[str, float],
        threads: int,
    ) -> None:
        """`names` are those of the program's outputs. One that has no loss is not computed."""
        slots = dict(zip(names, program.outputs, strict=True))
        attached = {
            name: _attach(program, name, slots[name], loss) for name, loss in losses.items()
        }
        self.losses = {name: loss for name, (_, loss) in attached.items()}
        self._scales = scales
        self._program = program.computing([slot for slot, _ in attached.values()])
        # One plan for the usual batch size, and one for the last batch of an epoch.
        self._plan_for = lru_cache(2)(partial(TrainingPlan, self._program, threads))

    def gradients(
        self, inputs: list[Array], targets: list[Array]
    ) -> tuple[dict[str, float], dict[Weight, Array]]:
        """The next call may overwrite the gradients."""
        report = {"loss": 0.0}

        def differentiate(outputs: list[Array]) -> list[Array]:
            doutputs = []
            for name, target, output in zip(self.losses, targets, outputs, strict=True):
                terms, gradient = self.losses[name].terms(target, output)
                report[f"{name}_loss"] = mean = float(namespace(terms).mean(terms))
                report["loss"] += self._scales[name] * mean
                doutputs.append(gradient * (self._scales[name] / int(terms.size)))
            return doutputs

        if all(array.dtype == np.float32 for array in inputs):
            return report, self._plan_for(len(inputs[0]))(inputs, differentiate)
        outputs, saved = self._program.forward(inputs, training=True)
        gradients = self._program.backward(saved, differentiate(outputs))
        return report, {key: value for key, value in gradients.items() if isinstance(key, Weight)}


def _attach(program: Program, name: str, slot: int, loss: Loss) -> tuple[int, Loss]:
    """Cross-entropy on a softmax output moves to the logits behind it."""
    logits = _behind_softmax(program, slot)
    if logits is None:
        return slot, loss
    if _behind_softmax(program, logits) is not None:
        raise ValueError(f"Output '{name}' has softmax applied twice. Remove one.")
    if not isinstance(loss, CategoricalCrossentropy):
        return slot, loss
    if loss.from_logits:
        raise ValueError(
            f"Output '{name}' is a softmax, and its loss has from_logits=True, which would apply "
            "softmax twice. Remove one."
        )
    return logits, replace(loss, from_logits=True)


def _behind_softmax(program: Program, slot: int) -> int | None:
    step = program.producer(slot)
    return step.inputs[0] if step and applies(step.layer, "softmax") else None
