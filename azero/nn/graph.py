"""The symbolic graph that calling layers on tensors builds."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np

from azero.nn import initializers
from azero.nn.arrays import Array

Shape = tuple[Any, ...]  # sizes, with None for the batch

_name_counts: Counter[str] = Counter()


@dataclass(eq=False, frozen=True)
class Weight:
    """Its array changes in place and is never replaced, since kernels keep its address."""

    name: str
    value: Array = field(repr=False)
    trainable: bool = True


@dataclass(eq=False, frozen=True)
class Tensor:
    """A stand-in for a batch of arrays: the output of `layer` on `inputs`, or a model's input."""

    name: str
    shape: Shape
    dtype: str
    layer: Layer | None = field(default=None, repr=False)
    inputs: tuple[Tensor, ...] = field(default=(), repr=False)


def Input(shape: Sequence[int], *, dtype: str = "float32", name: str | None = None) -> Tensor:  # noqa: N802
    """A model's input. `shape` leaves out the batch. Layers take their precision from it."""
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"An input is float32 or float64, not {dtype}.")
    return Tensor(name or _new_name("InputLayer"), (None, *shape), np.dtype(dtype).name)


def _new_name(class_name: str) -> str:
    """Keras's scheme: conv2d, conv2d_1, ..."""
    stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", class_name).lower()
    count = _name_counts[stem]
    _name_counts[stem] += 1
    return f"{stem}_{count}" if count else stem


@dataclass(eq=False, kw_only=True)
class Layer:
    """One step of a network. It stores weights, and nothing about any one pass."""

    name: str = ""

    merges: ClassVar[bool] = False  # takes a list of inputs, not one

    def __post_init__(self) -> None:
        self.name = self.name or _new_name(type(self).__name__)
        self.weights: list[Weight] = []
        self._dtype: str | None = None

    def __call__(self, inputs: Tensor | Sequence[Tensor]) -> Tensor:
        tensors = (inputs,) if isinstance(inputs, Tensor) else tuple(inputs)
        if self.merges == (len(tensors) == 1):
            wanted = "a list of two or more tensors" if self.merges else "one tensor"
            raise ValueError(f"Layer '{self.name}' takes {wanted}, but got {len(tensors)}.")
        shape = self.one_or_all([tensor.shape for tensor in tensors])
        if self._dtype is None:
            self._dtype = tensors[0].dtype
            self.build(shape)
        return Tensor(self.name, self.compute_output_shape(shape), self._dtype, self, tensors)

    @property
    def is_built_in(self) -> bool:
        """A subclass from elsewhere may compute something else, so no kernel stands in for it."""
        return type(self).__module__.startswith("azero.nn.")

    def one_or_all(self, per_input: Sequence[Any]) -> Any:
        """The form in which this layer's methods take shapes and arrays."""
        return list(per_input) if self.merges else per_input[0]

    def add_weight(
        self,
        *,
        shape: tuple[int, ...],
        name: str,
        initializer: str | initializers.Initializer = "glorot_uniform",
        trainable: bool = True,
    ) -> Weight:
        value = np.array(initializers.resolve(initializer)(shape), self._dtype, order="C")
        self.weights.append(Weight(name, value, trainable))
        return self.weights[-1]

    def build(self, input_shape: Any) -> None:
        """Make the weights, on the first call."""

    def compute_output_shape(self, input_shape: Any) -> Shape:
        return tuple(input_shape)

    def forward(self, x: Any, training: bool) -> tuple[Array, Any]:
        """The output, and whatever `backward` will need."""
        raise NotImplementedError(f"Layer '{self.name}' has no forward method.")

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        """The gradient of the input, and of each trainable weight. Must not alter `dy`."""
        raise NotImplementedError(f"Layer '{self.name}' has no backward method.")

    def stages(self) -> list[Layer]:
        """The layers to run in turn for this one: an `activation=` is a layer of its own."""
        return [self]

    def get_config(self) -> dict[str, Any]:
        """The arguments that make this layer again, apart from its starting weights."""
        names = [entry.name for entry in fields(self) if not entry.name.endswith("_initializer")]
        return {name: getattr(self, name) for name in names}

    def mismatch(self, expected: object, shape: object) -> ValueError:
        return ValueError(f"Layer '{self.name}' expects {expected}, but got shape {shape}.")


def in_order(outputs: Sequence[Tensor]) -> list[Tensor]:
    """Every tensor that the outputs depend on, each after its inputs."""
    ordered: dict[Tensor, None] = {}
    pending = list(reversed(outputs))
    while pending:
        missing = [tensor for tensor in pending[-1].inputs if tensor not in ordered]
        if missing:
            pending.extend(reversed(missing))
        else:
            ordered[pending.pop()] = None
    return list(ordered)
