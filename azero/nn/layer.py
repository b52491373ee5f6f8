"""The base of every layer, its weights, the tensors that it is called on, and the input layer."""

import copy
import inspect
import operator
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np

from azero.nn import initializers
from azero.nn.arrays import CPU, Array, Device, Shape, all_to_numpy, device_of, overwrite, to_numpy

Value = TypeVar("Value")

_PRECISIONS = "float32", "float64"

_name_counts: Counter[str] = Counter()
_names_in_use: set[str] = set()


@dataclass(eq=False, frozen=True)
class Call:
    """One use of a layer."""

    layer: "Layer"
    inputs: tuple["Tensor", ...]
    inference: bool = False  # a nested model that was called with training=False


@dataclass(eq=False, frozen=True)
class Tensor:
    """A symbolic batch of arrays, from which models are built."""

    name: str
    shape: Shape
    dtype: str
    call: Call = field(repr=False)
    index: int = field(default=0, repr=False)  # among the call's outputs


class Weight:
    def __init__(self, name: str, value: Array, trainable: bool = True, scope: str = "") -> None:
        self.name, self.path = name, f"{scope}/{name}" if scope else name
        self.has_gradient = trainable  # false for statistics; freezing does not change it
        self.trainable, self._value = trainable, value

    @property
    def value(self) -> Array:
        """It changes in place, since kernels keep its address. Only `move_to` replaces it."""
        return self._value

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._value.shape)

    def numpy(self) -> Array:
        return np.array(to_numpy(self._value))

    def move_to(self, device: Device) -> None:
        self._value = device.put(self._value)

    def assign(self, value: Any) -> None:
        self.check_shape(value)
        overwrite(self._value, value)

    def check_shape(self, value: Any, what: str = "the new value") -> None:
        if (shape := np.shape(value)) != self.shape:
            raise ValueError(
                f"Weight '{self.path}' has shape {self.shape}, but {what} has {shape}."
            )

    def __repr__(self) -> str:
        return f"<Weight {self.path} {self.shape}>"


def device_of_all(weights: Sequence[Weight]) -> Device:
    device = device_of(weights[0].value) if weights else CPU
    for weight in weights:
        if device_of(weight.value) != device:
            raise ValueError(
                f"'{weights[0].path}' and '{weight.path}' are on different devices. "
                "Call `to` on the whole model."
            )
    return device


class Layer:
    """One step of a network. It stores weights, and nothing about any one pass.

    A subclass writes `forward` and `backward`, and `build` if it has weights.
    """

    merges: bool | None = None  # takes a list of inputs; if None, its first call decides
    supports_masking = False  # treats each row along the last axis by itself
    graph: tuple[list[Tensor], list[Tensor]] | None = None  # a model's inputs and outputs
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **named: Any) -> Self:
        layer = super().__new__(cls)
        layer._arguments = arguments, named
        return layer

    def __init__(
        self,
        *,
        name: str | None = None,
        trainable: bool = True,
        dtype: Any = None,
        input_shape: Sequence[int | None] | None = None,
    ) -> None:
        if name and "/" in name:
            raise ValueError(f"The name '{name}' has a '/', which separates the names of a path.")
        self.name = name or _new_name(type(self).__name__)
        _names_in_use.add(self.name)
        self.dtype = None if dtype is None else np.dtype(dtype).name  # else that of its input
        if self.dtype not in (None, *_PRECISIONS):
            raise ValueError(
                f"Layer '{self.name}' computes in float32 or float64, not {self.dtype}."
            )
        self.declared_shape = input_shape  # lets it start a Sequential
        self.built, self._trainable = False, trainable
        self._weights: list[Weight] = []
        self._results: list[Any] = []

    def __call__(self, inputs: Tensor | Sequence[Tensor]) -> Tensor:
        tensors = self._checked_tensors(inputs)
        shape = self.one_or_all([tensor.shape for tensor in tensors])
        if not self.built:
            self.dtype = self.dtype or _PRECISIONS[any(t.dtype == "float64" for t in tensors)]
            self.build(shape)
            self.built = True
        output = Tensor(
            self.name, self.compute_output_shape(shape), str(self.dtype), Call(self, tensors)
        )
        self._results.append(output)
        return output

    def _checked_tensors(self, inputs: Any) -> tuple[Tensor, ...]:
        tensors = tuple(inputs) if isinstance(inputs, list | tuple) else (inputs,)
        if not tensors or not all(isinstance(tensor, Tensor) for tensor in tensors):
            raise TypeError(
                f"Layer '{self.name}' takes tensors that come from nn.Input. "
                "To run it on arrays, put it in a Model."
            )
        if self.merges is None:
            self.merges = len(tensors) > 1 and not self.is_built_in
        if len(tensors) > 1 and not self.merges:
            raise ValueError(f"Layer '{self.name}' takes one tensor, but got {len(tensors)}.")
        return tensors

    def build(self, input_shape: Any) -> None:
        """Make the weights, on the first call."""

    def forward(self, x: Any, training: bool) -> tuple[Array, Any]:
        """Return the output, and whatever `backward` will need. Do not alter `x`."""
        raise NotImplementedError(f"Layer '{self.name}' has no forward method.")

    def backward(self, saved: Any, dy: Array) -> tuple[Any, list[Array]]:
        """Return the gradient of the input, and of each weight that has one. Do not alter `dy`."""
        raise NotImplementedError(f"Layer '{self.name}' has no backward method.")

    def compute_output_shape(self, input_shape: Any) -> Shape:
        """Unless overridden, runs `forward` at two sizes to see which of the output's vary."""

        def output_shape(unknown: int) -> Shape:
            shapes = input_shape if self.merges else [input_shape]
            arrays = [np.ones([size or unknown for size in shape], self.dtype) for shape in shapes]
            arrays = list(map(device_of_all(self.weights).put, arrays))
            with np.errstate(all="ignore"):
                return tuple(self.forward(self.one_or_all(arrays), False)[0].shape)

        sizes = zip(output_shape(12), output_shape(24), strict=True)
        return tuple(small if small == large else None for small, large in sizes)

    def add_weight(
        self,
        shape: Sequence[int] = (),
        initializer: str | initializers.Initializer = "glorot_uniform",
        *,
        trainable: bool = True,
        name: str | None = None,
    ) -> Weight:
        name = name or f"weight_{len(self._weights)}"
        if not all(shape) or min(shape, default=1) < 1:
            raise ValueError(
                f"Layer '{self.name}' needs known, positive sizes for its {name}, "
                f"not {tuple(shape)}."
            )
        if any(weight.name == name for weight in self._weights):
            raise ValueError(f"Layer '{self.name}' has two weights named '{name}'.")
        values = initializers.resolve(initializer)(tuple(shape))
        weight = Weight(
            name, np.array(values, self.dtype or "float32", order="C"), trainable, self.name
        )
        weight.trainable = trainable and self._trainable
        self._weights.append(weight)
        return weight

    @property
    def weights(self) -> list[Weight]:
        return list(self._weights)

    @property
    def trainable_weights(self) -> list[Weight]:
        return [weight for weight in self.weights if weight.trainable]

    @property
    def non_trainable_weights(self) -> list[Weight]:
        return [weight for weight in self.weights if not weight.trainable]

    @property
    def trainable(self) -> bool:
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self._trainable = value
        for weight in self._weights:
            weight.trainable = value and weight.has_gradient
        for layer in self.sublayers():
            layer.trainable = value

    def count_params(self) -> int:
        return sum(int(weight.value.size) for weight in self.weights)

    def get_weights(self) -> list[Array]:
        return list(map(np.array, all_to_numpy([weight.value for weight in self.weights])))

    def set_weights(self, values: Sequence[Array]) -> None:
        weights = self.weights
        if len(values) != len(weights):
            raise ValueError(f"'{self.name}' has {len(weights)} weights, but got {len(values)}.")
        for weight, value in zip(weights, values, strict=True):
            weight.check_shape(value)  # all of them, before any changes
        for weight, value in zip(weights, values, strict=True):
            weight.assign(value)

    @property
    def output(self) -> Any:
        if len(self._results) != 1:
            raise ValueError(
                f"Layer '{self.name}' has {len(self._results)} outputs, one for each call, not one."
            )
        return self._results[0]

    def get_config(self) -> dict[str, Any]:
        """Return the arguments that make this layer again, apart from its starting weights."""
        arguments, named = self._arguments
        given = dict(zip(_parameters(type(self).__init__), arguments, strict=False)) | named
        dropped = "name", "trainable", "dtype", "input_shape"
        return {
            k: v for k, v in given.items() if k not in dropped and not k.endswith("_initializer")
        }

    def sublayers(self) -> list["Layer"]:
        return []

    def stages(self) -> list["Layer"]:
        """Return the layers to run for this one, since an `activation=` is a layer of its own."""
        return [self]

    @property
    def is_built_in(self) -> bool:
        """A subclass from elsewhere may compute something else, so no kernel stands in for it."""
        return type(self).__module__.startswith("azero.nn.")

    def one_or_all(self, per_input: Sequence[Any]) -> Any:
        """Return the list for a layer that takes several inputs, and otherwise its one entry."""
        return list(per_input) if self.merges else per_input[0]

    def mismatch(self, expected: object, shape: object) -> ValueError:
        return ValueError(f"Layer '{self.name}' expects {expected}, but got shape {shape}.")

    def axis_of(self, axis: int, shape: Shape) -> int:
        """Check an axis, and return it counted from the front."""
        if not (isinstance(axis, int | np.integer) and 0 < abs(axis) < len(shape)):
            raise self.mismatch(f"{axis} to be one axis, other than the batch", shape)
        return axis % len(shape)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class InputLayer(Layer):
    def __init__(
        self, shape: Sequence[int | None], *, dtype: Any = None, name: str | None = None
    ) -> None:
        super().__init__(name=name)
        kind = np.dtype(dtype or "float32")
        if kind.name not in _PRECISIONS and kind.kind not in "biu":
            raise ValueError(f"An input holds float32, float64 or integers, not {kind.name}.")
        if any(size is not None and size < 1 for size in shape):
            raise ValueError(
                f"Input '{self.name}' needs positive sizes or None, not {tuple(shape)}."
            )
        sizes = (None if size is None else operator.index(size) for size in shape)
        self._results.append(Tensor(self.name, (None, *sizes), kind.name, Call(self, ())))


def Input(  # noqa: N802
    shape: Sequence[int | None], *, dtype: Any = None, name: str | None = None
) -> Tensor:
    """A model's input. `shape` leaves out the batch. Layers take their precision from it."""
    tensor: Tensor = InputLayer(shape, dtype=dtype, name=name).output
    return tensor


def detached_copy(value: Value, layers: Sequence[Layer]) -> Value:
    """Return a deep copy that leaves out the graphs that these layers are part of."""
    return copy.deepcopy(value, {id(layer._results): [] for layer in layers})


@cache
def _parameters(method: Callable[..., None]) -> list[str]:
    return list(inspect.signature(method).parameters)[1:]


def _new_name(class_name: str) -> str:
    """Name a layer as Keras does: conv2d, conv2d_1, and so on."""
    stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", class_name).lower()
    while (name := f"{stem}_{_name_counts[stem]}" if _name_counts[stem] else stem) in _names_in_use:
        _name_counts[stem] += 1
    return name
