"""The bases in which SOAP runs Adam: along each axis, those of the gradients' covariance."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from azero.nn.arrays import Array, Shape, borrowed, matching, namespace
from azero.nn.ties import Ties

LONGEST_AXIS = 128
AXES = range(3)
_STEPS_BETWEEN_REFRESHES = 32, 128  # at first, and later, when they change more slowly
_LATER = 2048  # steps
_COVARIANCE_STEP = 0.2


def axes_of(shape: Shape) -> tuple[int, ...]:
    """Return a kernel's taps, inputs and outputs, or nothing if the weight gets no bases."""
    axes = math.prod(shape[:-2]), *shape[-2:]
    return axes if len(shape) >= 2 and max(axes) <= LONGEST_AXIS else ()


def first_state(weight: Array) -> dict[str, Array]:
    identities = [np.eye(side) for side in axes_of(weight.shape)]
    bases = {f"basis{axis}": own for axis, own in enumerate(identities)}
    covariances = {f"covariance{axis}": 0 * own for axis, own in enumerate(identities)}
    return {name: matching(weight, own) for name, own in (bases | covariances).items()}


def are_due(steps: int) -> bool:
    """A refresh takes about as long as a step."""
    return steps % _STEPS_BETWEEN_REFRESHES[steps > _LATER] == 0 or steps.bit_count() == 1


def turned(array: Array, bases: Sequence[Array], back: bool = False) -> Array:
    """Multiply each axis by its matrix, or by the transpose."""
    xp = namespace(array)
    result = xp.reshape(array, tuple(basis.shape[0] for basis in bases) or array.shape)
    for basis in bases:
        result = xp.tensordot(result, basis, axes=((0,), (int(back),)))
    return xp.reshape(result, array.shape)


def refresh(samples: Sequence[tuple[dict[str, Array], Array, Ties | None]]) -> None:
    """Count each gradient in, find new bases, and carry Adam's averages over to them."""
    arrays = [array for state, gradient, _ in samples for array in (gradient, *state.values())]
    # Once woken, the threads of BLAS would spin on the cores that the next steps need.
    with borrowed(arrays) as on_host, _thread_pools().limit(limits=1, user_api="blas"):
        remaining = iter(on_host)
        for state, _, ties in samples:
            gradient = next(remaining)
            if ties:
                ties.average(gradient)
            _refresh({name: next(remaining) for name in state}, gradient)


_thread_pools = cache(ThreadpoolController)


def _refresh(state: dict[str, Array], gradient: Array) -> None:
    sample = gradient.reshape(axes_of(gradient.shape)).astype(np.float64)
    if not np.isfinite(sample).all():  # which will show in the weights
        return
    changes = []
    for axis in AXES:
        rows = np.moveaxis(sample, axis, 0).reshape(sample.shape[axis], -1)
        covariance = state[f"covariance{axis}"]
        covariance = covariance + _COVARIANCE_STEP * (rows @ rows.T - covariance)
        basis = np.linalg.eigh(covariance).eigenvectors
        changes.append(state[f"basis{axis}"].T @ basis)
        state[f"covariance{axis}"][...] = covariance
        state[f"basis{axis}"][...] = basis
    state["momentum"][...] = turned(state["momentum"], changes)
    state["velocity"][...] = turned(state["velocity"], [change**2 for change in changes])
