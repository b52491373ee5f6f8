"""The plain path: a program run layer by layer, by the layers' own methods."""

from collections.abc import Sequence
from typing import Any

from azero.nn import masking
from azero.nn.arrays import Array, is_sparse, namespace
from azero.nn.feeding import Batch
from azero.nn.layer import Layer, Weight
from azero.nn.layers.linear import Dense
from azero.nn.program import Program


def checked_backward(layer: Layer, saved: Any, dy: Array, shapes: Sequence[Any]) -> list[Array]:
    """Return the gradients of the inputs and then of the weights, with their shapes checked."""
    dx, dweights = layer.backward(saved, dy)
    gradients = [*(dx if layer.merges else [dx]), *dweights]
    if not layer.is_built_in:
        expected = [*shapes, *(weight.shape for weight in layer.weights if weight.has_gradient)]
        if (found := [getattr(gradient, "shape", ()) for gradient in gradients]) != expected:
            raise ValueError(
                f"Layer '{layer.name}' must return gradients of shapes {expected}, for its inputs "
                f"and then its weights, but returned {found}."
            )
    return gradients


class PlainPass:
    """Runs forward when it is made, where the weights are. `backward` may follow, once.

    With `forward_only` it may not, and each array is freed as soon as nothing needs it.
    """

    def __init__(
        self, program: Program, batch: Batch, training: bool, *, forward_only: bool = False
    ) -> None:
        batch = batch.on(program.device)
        if program.has_unknown_sizes:
            program.for_shapes([array.shape for array in batch.arrays])
        values = dict(zip(program.inputs, batch.arrays, strict=True))
        masks = dict(zip(program.inputs, batch.masks, strict=True))
        self._program, self._saved = program, []
        last_readers = {slot: step for step in program.steps for slot in step.inputs}
        for step in program.steps:
            layer, dtype = step.layer, program.dtypes[step.output]
            xs = [_for_layer(layer, values[slot], dtype) for slot in step.inputs]
            given = [masks[slot] for slot in step.inputs]
            layer = layer if all(m is None for m in given) else masking.Masked(layer, given)
            is_training = training and not step.inference
            values[step.output], saved = layer.forward(step.layer.one_or_all(xs), is_training)
            masks[step.output] = layer.mask if isinstance(layer, masking.Masked) else None
            if not forward_only:
                self._saved.append((layer, saved, [x.shape for x in xs]))
            for slot in {*step.inputs} - {*program.outputs}:
                if last_readers[slot] is step:
                    del values[slot]
        self.outputs = Batch(
            [values[s] for s in program.outputs], [masks[s] for s in program.outputs]
        )

    def backward(self, doutputs: Sequence[Array]) -> dict[int | Weight, Array]:
        """Return the gradient of each input slot and of each weight."""
        gradients: dict[int | Weight, Array] = {}

        def accumulate(keys: Sequence[int | Weight], parts: Sequence[Array]) -> None:
            for key, part in zip(keys, parts, strict=True):
                gradients[key] = gradients[key] + part if key in gradients else part

        accumulate(self._program.outputs, doutputs)
        for step in reversed(self._program.steps):
            layer, saved, shapes = self._saved.pop()
            weights = [weight for weight in step.layer.weights if weight.has_gradient]
            parts = checked_backward(layer, saved, gradients.pop(step.output), shapes)
            accumulate([*step.inputs, *weights], parts)
        return gradients


def _for_layer(layer: Layer, x: Array, dtype: str) -> Array:
    if is_sparse(x):
        return x.astype(dtype, copy=False) if type(layer) is Dense else x.toarray().astype(dtype)
    xp = namespace(x)
    return xp.astype(x, getattr(xp, dtype), copy=False)
