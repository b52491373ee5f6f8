"""A graph of layers as one layer: its structure, its weights, and inference."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from azero.errors import suggestion
from azero.nn import devices, feeding
from azero.nn.arrays import CPU, Array, Device, fits, is_sparse
from azero.nn.feeding import Batch, Port
from azero.nn.graph import layers_between
from azero.nn.layer import Call, InputLayer, Layer, Tensor, Weight
from azero.nn.plain import PlainPass
from azero.nn.program import Program
from azero.nn.tuned.freezing import Frozen

Tensors = Tensor | Sequence[Tensor] | Mapping[str, Tensor]

_PREDICTED_AT_ONCE = 256


class Network(Layer):
    merges, is_nested = True, False

    def connect(self, inputs: Tensors, outputs: Tensors) -> None:
        self.input_ports, sources = _ports(inputs)
        self.output_ports, results = _ports(outputs)
        if len(set(sources)) < len(sources):
            raise ValueError(f"Model '{self.name}' has the same tensor as two of its inputs.")
        self._entries = [x.call.layer for x in sources if isinstance(x.call.layer, InputLayer)]
        self._layers = layers_between(sources, results)
        for name, count in Counter(layer.name for layer in [*self._entries, *self._layers]).items():
            if count > 1:
                raise ValueError(f"The name '{name}' is used twice. Each layer needs its own.")
        self._program = Program.from_graph(sources, results)
        self.graph, self.built = (sources, results), True
        self.gives_dict = isinstance(outputs, Mapping)
        self._predictor: Frozen | None = None
        if not self.trainable:
            self.trainable = False

    def _ready(self, x: Any = None) -> tuple[list[Tensor], list[Tensor]]:
        if not self.graph:
            raise ValueError(f"Model '{self.name}' has no input yet. Start it with nn.Input.")
        return self.graph

    @property
    def program(self) -> Program:
        self._ready()
        return self._program

    @property
    def inputs(self) -> list[Tensor]:
        return list(self._ready()[0])

    @property
    def outputs(self) -> list[Tensor]:
        return list(self._ready()[1])

    @property
    def input(self) -> Any:
        return self.inputs if len(self.inputs) > 1 else self.inputs[0]

    @property
    def output(self) -> Any:
        return self._packed(self.outputs)

    @property
    def layers(self) -> list[Layer]:
        return [*self._entries, *self._layers]

    def sublayers(self) -> list[Layer]:
        return list(self._layers)

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        """A path such as `tower/dense` reaches into a nested model."""
        if index is not None:
            return self.layers[index]
        layers = {layer.name: layer for layer in self.layers} | dict(self.layers_by_path())
        if name not in layers:
            raise ValueError(f"There is no layer '{name}'. {suggestion(str(name), layers)}")
        return layers[name]

    def layers_by_path(self) -> Iterator[tuple[str, Layer]]:
        """Each nested model comes after its own layers."""
        for layer in self.sublayers():
            if isinstance(layer, Network):
                for path, inner in layer.layers_by_path():
                    yield f"{layer.name}/{path}", inner
            yield layer.name, layer

    @property
    def named_weights(self) -> dict[str, Weight]:
        """The weights by path, such as `tower/conv2d/kernel`. A shared weight appears once."""
        paths: dict[Weight, str] = {}
        for path, layer in self.layers_by_path():
            for weight in layer.weights:
                paths.setdefault(weight, f"{path}/{weight.name}")
        return {path: weight for weight, path in paths.items()}

    @property
    def weights(self) -> list[Weight]:
        return list(self.named_weights.values())

    def __call__(self, inputs: Any, training: bool | None = None) -> Any:
        """On tensors, nests this model in another. On arrays, runs one batch on the plain path."""
        values = inputs if isinstance(inputs, list | tuple) else [inputs]
        if isinstance(inputs, Mapping) and not is_sparse(inputs):
            values = list(inputs.values())
        if any(isinstance(value, Tensor) for value in values):
            return self._nest(inputs, training)
        batch = self.batch_from(inputs)
        forward = PlainPass(self.program, batch, bool(training), forward_only=True)
        return self._packed(forward.outputs.on(CPU).arrays)

    def to(self, device: str | Device) -> Self:
        """Moves the weights to "cuda" or "cpu". The optimiser's state follows them."""
        self._ready()
        chosen = devices.resolve(device)
        for weight in self.weights:
            weight.move_to(chosen)
        return self

    def _nest(self, inputs: Any, training: bool | None) -> Any:
        if training:
            raise ValueError(
                f"Model '{self.name}' can be nested with training=False, but not True."
            )
        self._ready(inputs)
        given = feeding.by_name(inputs, [port.name for port in self.input_ports], "tensor")
        for port in self.input_ports:
            if port.name not in given:
                raise ValueError(f"Model '{self.name}' got no tensor for its input '{port.name}'.")
            if not fits(port.shape, given[port.name].shape):
                raise self.mismatch(f"shape {port.shape}", given[port.name].shape)
        call = Call(self, self._checked_tensors(list(given.values())), training is False)
        self.is_nested = True
        program = self.program.for_shapes([tensor.shape for tensor in call.inputs])
        for path, weight in self.named_weights.items():
            weight.path = f"{self.name}/{path}"
        kinds = [(program.shapes[slot], program.dtypes[slot]) for slot in program.outputs]
        return self._packed([Tensor(self.name, *kind, call, i) for i, kind in enumerate(kinds)])

    def batch_from(self, x: Any) -> Batch:
        self._ready(x)
        return feeding.input_batch(self.input_ports, x)

    def _packed(self, outputs: list[Any]) -> Any:
        if self.gives_dict:
            return {port.name: y for port, y in zip(self.output_ports, outputs, strict=True)}
        return outputs if len(outputs) > 1 else outputs[0]

    def freeze(self, outputs: str | Sequence[str] | None = None) -> Callable[[Any], Any]:
        """Return a fast function from inputs to outputs, with a copy of the present weights.

        Any number of threads may call it. `outputs` names layers to take in place of the model's.
        """
        program, ports = self.program, self.input_ports
        if outputs is not None:
            names = [outputs] if isinstance(outputs, str) else outputs
            program = program.computing([program.slot_of(name) for name in names])
        frozen = Frozen(program)

        def run(x: Any) -> Any:
            arrays = frozen(feeding.input_batch(ports, x)).arrays
            if outputs is None:
                return self._packed(arrays)
            return arrays[0] if isinstance(outputs, str) else arrays

        return run

    def predict(self, x: Any, batch_size: int | None = None, verbose: Any = 0) -> Any:
        """Freezes the model again whenever its weights have changed."""
        batch = self.batch_from(x)
        if self._predictor is None or not self._predictor.has_weights_of(self.program):
            self._predictor = Frozen(self.program)
        parts = [
            self._predictor(batch.rows(rows)).arrays
            for rows in slices(batch.size, batch_size or _PREDICTED_AT_ONCE)
        ]
        outputs: list[Array] = [np.concatenate(column) for column in zip(*parts, strict=True)]
        return self._packed(outputs)

    def __getstate__(self) -> dict[str, Any]:
        """Recordings hold addresses, so a copy makes its own."""
        return self.__dict__ | {"_predictor": None, "_objective": None}

    def summary(self, *, print_fn: Callable[[str], object] = print) -> None:
        program, rows = self.program, [("Layer", "Type", "Output shape", "Weights")]
        rows += [(port.name, "Input", str(port.shape), "0") for port in self.input_ports]
        for path, layer in self.layers_by_path():
            shapes = dict.fromkeys(str(program.shapes[slot]) for slot in program.paths[path])
            rows.append(
                (path, type(layer).__name__, ", ".join(shapes), f"{layer.count_params():,}")
            )
        a, b, c, d = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [
            f"{path:{a}}  {kind:{b}}  {shape:{c}}  {count:>{d}}"
            for path, kind, shape, count in rows
        ]
        trainable = sum(int(weight.value.size) for weight in self.trainable_weights)
        total = f"{self.count_params():,} weights, of which {trainable:,} are trainable"
        print_fn("\n".join([f"Model: {self.name}", *lines, total]))


def slices(total: int, size: int) -> list[slice]:
    """Split rows into batches. There is at least one, so that an empty input keeps its shape."""
    if size < 1:
        raise ValueError(f"batch_size must be at least 1, not {size}.")
    return [slice(first, first + size) for first in range(0, max(1, total), size)]


def _ports(tensors: Tensors) -> tuple[list[Port], list[Tensor]]:
    """A tensor has the name of its layer, and a number too if that is taken."""
    if not isinstance(tensors, Mapping):
        named: dict[str, Tensor] = {}
        for tensor in tensors if isinstance(tensors, Sequence) else [tensors]:
            name = stem = getattr(tensor, "name", "")
            while name in named:
                name = f"{stem}_{len(named)}" if name == stem else f"{name}_"
            named[name] = tensor
        tensors = named
    if not tensors or not all(isinstance(tensor, Tensor) for tensor in tensors.values()):
        raise TypeError("A model's inputs and outputs are tensors that come from nn.Input.")
    return [Port(name, x.shape, x.dtype) for name, x in tensors.items()], list(tensors.values())
