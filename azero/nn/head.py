"""An output with its loss: from a batch of outputs and targets to numbers and a gradient."""

from dataclasses import dataclass
from typing import NamedTuple

from azero.nn import losses
from azero.nn.arrays import Array, namespace
from azero.nn.losses import CategoricalCrossentropy, Loss, SparseCategoricalCrossentropy
from azero.nn.masking import LOWEST_LOGIT, fill

Padded = tuple[Array, Array | None]  # an array, and its mask if it was ragged


class Measure(NamedTuple):
    loss: Array  # summed over the rows, and still on the output's device
    right: Array  # the number of right answers
    rows: int  # the real ones
    gradient: Array  # of the mean loss, times the scale


@dataclass(frozen=True)
class Head:
    name: str
    loss: Loss
    scale: float
    has_accuracy: bool

    def measure(self, padded: Padded, given: Padded, sample_weights: Array | None) -> Measure:
        (output, mask), target = padded, self._checked_target(padded, given)
        xp, count = namespace(output), output.size // output.shape[-1]
        real_rows: Array = 1.0
        factors = None  # how much each row counts
        if mask is not None:
            filled = xp.mean(xp.astype(mask, output.dtype), axis=-1)
            real_rows = factors = xp.astype(filled > 0, output.dtype)
            count = max(1, int(xp.sum(real_rows)))
            if isinstance(self.loss, CategoricalCrossentropy):
                output = fill(output, mask, LOWEST_LOGIT if self.loss.from_logits else 0.0)
                output = fill(output, filled[..., None] > 0, 1.0)
            else:  # a mean along the last axis must not count the padding
                factors = real_rows / fill(filled, filled > 0, 1.0)
        terms, gradient = self.loss.terms(target, output)
        if sample_weights is not None:
            factors = self._per_row(sample_weights, terms) * (1.0 if factors is None else factors)
        if factors is not None:
            terms, gradient = terms * factors, gradient * factors[..., None]
        right: Array = 0.0
        if self.has_accuracy:
            hits = losses.accuracy(target, fill(output, mask, LOWEST_LOGIT), self.loss)
            right = xp.sum(hits * real_rows)
        return Measure(xp.sum(terms), right, count, gradient * (self.scale / count))

    def _checked_target(self, padded: Padded, given: Padded) -> Array:
        (output, mask), (target, target_mask) = padded, given
        xp, owner, shape = namespace(output), f"Output '{self.name}'", target.shape
        if isinstance(self.loss, SparseCategoricalCrossentropy):
            target_mask = None if target_mask is None else target_mask[..., None]
            target = fill(losses.one_hot(target, output, owner), target_mask)
        if target.shape != output.shape:
            raise ValueError(f"{owner} has shape {output.shape}, but its target has {shape}.")
        if mask is not None and xp.any((target != 0) & ~mask):
            raise ValueError(f"{owner} has a target that is longer than its example.")
        if target_mask is not None and xp.any(fill(~target_mask, mask, False)):
            raise ValueError(f"{owner} has a target that is shorter than its example.")
        return target

    def _per_row(self, weights: Array, terms: Array) -> Array:
        if weights.shape != terms.shape[: weights.ndim]:
            raise ValueError(
                f"Output '{self.name}' has losses of shape {terms.shape}, "
                f"but sample weights of {weights.shape}."
            )
        xp, shape = namespace(terms), (*weights.shape, *[1] * (terms.ndim - weights.ndim))
        return xp.reshape(xp.astype(weights, terms.dtype), shape)
