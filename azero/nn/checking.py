"""Checks a layer's `backward` against finite differences."""

from collections.abc import Sequence

import numpy as np

from azero.nn.arrays import Array
from azero.nn.feeding import Batch
from azero.nn.layer import Input, Layer, Weight, detached_copy
from azero.nn.layers.activation import Dropout
from azero.nn.plain import PlainPass
from azero.nn.program import Program

_BATCH, _STEP = 3, 1e-6
_PROBES = 64  # values tried in each array


def check_gradients(
    layer: Layer,
    *inputs: Sequence[int] | Array,
    training: bool = True,
    tolerance: float = 1e-6,
    seed: int = 0,
) -> float:
    """Returns the largest relative error, or raises an AssertionError that names the gradient.

    Each input is a shape without the batch, or an array. Integer arrays get no gradient. The check
    runs in float64 on a copy of the layer, or of the model.
    """
    rng = np.random.default_rng(seed)
    arrays = [x if isinstance(x, np.ndarray) else rng.normal(size=(_BATCH, *x)) for x in inputs]
    checked = [x.dtype.kind == "f" for x in arrays]
    arrays = [x.astype(float) for x in arrays]
    program = _in_float64(layer, arrays, rng)

    def forward() -> PlainPass:
        for step in program.steps:
            if isinstance(step.layer, Dropout):
                step.layer.rng = np.random.default_rng(seed)
        return PlainPass(program, Batch.whole(arrays), training)

    # Random, because under a plain sum some gradients are zero whatever the code does.
    upstream = [rng.normal(size=y.shape) for y in forward().outputs.arrays]
    gradients = forward().backward(upstream)
    subjects: list[tuple[int | Weight, str, Array]] = [
        *((slot, f"input {slot}", x) for slot, x in enumerate(arrays) if checked[slot]),
        *((w, f"weight '{w.path}'", w.value) for w in program.weights if w.has_gradient),
    ]
    worst = 0.0
    for key, name, array in subjects:
        places = rng.permutation(array.size)[:_PROBES]
        expected = np.zeros(len(places))
        for probe, place in enumerate(places):
            original = array.flat[place]
            for sign in (1, -1):
                array.flat[place] = original + sign * _STEP
                pairs = zip(forward().outputs.arrays, upstream, strict=True)
                expected[probe] += sign * sum(np.sum(y * dy) for y, dy in pairs) / (2 * _STEP)
            array.flat[place] = original
        found = np.ravel(gradients.get(key, np.zeros_like(array)))[places]
        error = float(np.abs(found - expected).max() / max(np.abs(expected).max(), 0.1))
        if not error <= tolerance:
            raise AssertionError(
                f"Layer '{layer.name}': the gradient of {name} differs from finite differences "
                f"by {error:.2g} of its size."
            )
        worst = max(worst, error)
    return worst


def _in_float64(layer: Layer, arrays: list[Array], rng: np.random.Generator) -> Program:
    if layer.graph:
        program = Program.from_graph(*layer.graph).copy()
    else:
        tensors = [Input(x.shape[1:], dtype="float64") for x in arrays]
        outputs = detached_copy(layer, [layer])(tensors if len(tensors) > 1 else tensors[0])
        program = Program.from_graph(tensors, outputs if isinstance(outputs, list) else [outputs])
    for weight in program.weights:  # off their starting values, where a 0 or a 1 hides mistakes
        weight._value = np.array(weight.numpy() + rng.uniform(0, 0.2, weight.shape), float)
    program.dtypes.update(dict.fromkeys(program.dtypes, "float64"))
    return program
