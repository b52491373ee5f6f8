"""A model's outputs tied to their losses: from a batch to the losses and their gradients."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from azero.nn.context import Context, Exchange
from azero.nn.graph import Weight
from azero.nn.layers.activation import applies
from azero.nn.losses import CategoricalCrossentropy, Loss
from azero.nn.plain import Array, namespace
from azero.nn.program import Program, is_norm
from azero.nn.tuned import ops_for
from azero.threads import side_by_side

SMALLEST_SHARD = 32  # examples; with fewer, a thread costs more than it gives

Gradients = dict[Weight, Array]


class Objective:
    def __init__(
        self, program: Program, names: Sequence[str], losses: dict[str, Loss], scales: dict[str, float]
    ) -> None:
        """`names` are those of the program's outputs. An output that has no loss is not computed."""
        slots = dict(zip(names, program.outputs, strict=True))
        attached = {name: _attach(program, name, slots[name], loss) for name, loss in losses.items()}
        self.losses = {name: loss for name, (_, loss) in attached.items()}
        self.scales = scales
        self._program = program.computing([slot for slot, _ in attached.values()]).fused(is_norm)

    def gradients(
        self, inputs: list[Array], targets: list[Array], threads: int
    ) -> tuple[dict[str, float], Gradients]:
        """Threads share the batch, and its statistics, so that only rounding depends on them."""
        batch = inputs[0].shape[0]
        count = max(1, min(threads, batch // SMALLEST_SHARD))
        bounds = list(pairwise(batch * shard // count for shard in range(count + 1)))
        exchange, ops = Exchange(count), ops_for(inputs[0])

        def run(shard: int) -> tuple[dict[str, float], Gradients]:
            start, end = bounds[shard]
            total = partial(exchange.total, shard)
            context = Context(True, ops, (end - start) / batch, shard == 0, total)
            rows = slice(start, end), ...
            return self._shard([x[rows] for x in inputs], [y[rows] for y in targets], context)

        (losses, gradients), *others = side_by_side(run, range(count), exchange.abort)
        for more_losses, more_gradients in others:
            losses = {name: loss + more_losses[name] for name, loss in losses.items()}
            gradients = {key: value + more_gradients[key] for key, value in gradients.items()}
        return {"loss": self.total(losses), **{f"{k}_loss": v for k, v in losses.items()}}, gradients

    def total(self, losses: dict[str, float]) -> float:
        return sum(self.scales[name] * loss for name, loss in losses.items())

    def _shard(
        self, inputs: list[Array], targets: list[Array], context: Context
    ) -> tuple[dict[str, float], Gradients]:
        outputs, saved = self._program.forward(inputs, context)
        losses, doutputs = {}, []
        for (name, loss), target, output in zip(self.losses.items(), targets, outputs, strict=True):
            terms, gradient = loss.terms(target, output)
            share = context.share / int(terms.size)
            losses[name] = float(namespace(terms).sum(terms)) * share
            doutputs.append(gradient * (self.scales[name] * share))
        gradients = self._program.backward(saved, doutputs, context)
        return losses, {key: value for key, value in gradients.items() if isinstance(key, Weight)}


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
