"""A graph of layers that can predict and learn."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from azero.errors import suggestion
from azero.nn import feeding, losses, optimizers
from azero.nn.arrays import Array
from azero.nn.graph import Layer, Tensor, Weight, in_order
from azero.nn.objective import Objective
from azero.nn.program import Program
from azero.nn.tuned.freezing import freeze
from azero.threads import core_count


class Model:
    def __init__(
        self, inputs: Tensor | Sequence[Tensor], outputs: Tensor | Sequence[Tensor]
    ) -> None:
        self.inputs = [inputs] if isinstance(inputs, Tensor) else list(inputs)
        self.outputs = [outputs] if isinstance(outputs, Tensor) else list(outputs)
        self.program = Program.from_graph(self.inputs, self.outputs)
        self.tensors = in_order([*self.inputs, *self.outputs])
        self.layers = list(dict.fromkeys(tensor.layer for tensor in self.tensors if tensor.layer))
        names = Counter([x.name for x in self.inputs] + [layer.name for layer in self.layers])
        for name in (name for name, count in names.items() if count > 1):
            raise ValueError(f"The name '{name}' is used twice. Each layer needs its own.")
        self._objective: Objective | None = None

    def get_layer(self, name: str) -> Layer:
        layers = {layer.name: layer for layer in self.layers}
        if name not in layers:
            raise ValueError(f"There is no layer '{name}'. {suggestion(name, layers)}")
        return layers[name]

    @property
    def named_weights(self) -> dict[str, Weight]:
        """By path, such as `conv2d/kernel`."""
        return {f"{layer.name}/{w.name}": w for layer in self.layers for w in layer.weights}

    @property
    def weights(self) -> list[Weight]:
        return list(self.named_weights.values())

    @property
    def trainable_weights(self) -> list[Weight]:
        return [weight for weight in self.weights if weight.trainable]

    def count_params(self) -> int:
        return sum(int(weight.value.size) for weight in self.weights)

    def get_weights(self) -> list[Array]:
        return [weight.value.copy() for weight in self.weights]

    def set_weights(self, values: Sequence[Array]) -> None:
        weights = self.named_weights
        if len(values) != len(weights):
            raise ValueError(f"The model has {len(weights)} weights, but got {len(values)}.")
        for (path, weight), value in zip(weights.items(), values, strict=True):
            if np.shape(value) != weight.value.shape:
                raise ValueError(
                    f"Weight '{path}' has shape {weight.value.shape}, but got {np.shape(value)}."
                )
        for weight, value in zip(weights.values(), values, strict=True):
            weight.value[...] = value

    def __call__(self, x: Any, training: bool = False) -> Any:
        """The plain path's output for one batch, or a list if the model has several."""
        outputs, _ = self.program.forward(feeding.batch_for(self.inputs, x), training)
        return outputs[0] if len(outputs) == 1 else outputs

    def freeze(self, outputs: Sequence[str] | None = None) -> Callable[[Any], Any]:
        """A fast function from inputs to outputs, with a copy of the present weights.

        Any number of threads may call it. `outputs` names layers to take in place of the model's.
        """
        tensors = self.outputs if outputs is None else [self._output_of(name) for name in outputs]
        inputs = self.inputs
        run = freeze(Program.from_graph(inputs, tensors), inputs[0].dtype)

        def frozen(x: Any) -> Any:
            results = run(feeding.batch_for(inputs, x))
            return results[0] if len(results) == 1 else results

        return frozen

    def _output_of(self, name: str) -> Tensor:
        layer = self.get_layer(name)
        return next(tensor for tensor in self.tensors if tensor.layer is layer)

    def compile(
        self,
        optimizer: str | optimizers.Optimizer = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        *,
        threads: int | None = None,
    ) -> None:
        """`loss` is one for all outputs, a list, or a dict by name. By default all cores train."""
        names = [tensor.name for tensor in self.outputs]
        if isinstance(loss, str | losses.Loss):
            loss = [loss] * len(names)
        chosen = {k: losses.resolve(v) for k, v in feeding.by_name(loss, names, "loss").items()}
        if not chosen:
            raise ValueError("compile needs a loss for at least one output.")
        scales = dict.fromkeys(names, 1.0) | feeding.by_name(loss_weights, names, "loss weight")
        self._objective = Objective(self.program, names, chosen, scales, threads or core_count())
        self.optimizer = optimizers.resolve(optimizer)

    def compute_gradients(self, x: Any, y: Any) -> tuple[dict[str, float], dict[Weight, Array]]:
        """The losses of a training batch, and the gradient of each weight that they depend on."""
        report, gradients = self._live_gradients(x, y)
        return report, {weight: gradient.copy() for weight, gradient in gradients.items()}

    def _live_gradients(self, x: Any, y: Any) -> tuple[dict[str, float], dict[Weight, Array]]:
        if self._objective is None:
            raise ValueError("Call compile before training.")
        inputs = feeding.batch_for(self.inputs, x)
        if not inputs[0].shape[0]:
            raise ValueError("Cannot train on an empty batch.")
        given = feeding.by_name(y, [tensor.name for tensor in self.outputs], "target")
        tensors = [tensor for tensor in self.outputs if tensor.name in self._objective.losses]
        for tensor in tensors:
            if tensor.name not in given:
                raise ValueError(f"Output '{tensor.name}' has a loss but got no target.")
        targets = [feeding.checked(tensor, given[tensor.name], "Output") for tensor in tensors]
        feeding.check_batch_sizes([*self.inputs, *tensors], [*inputs, *targets])
        return self._objective.gradients(inputs, targets)

    def train_on_batch(self, x: Any, y: Any, *, return_dict: bool = False) -> Any:
        """One step. Returns the loss, followed by each output's own if there are several."""
        report, gradients = self._live_gradients(x, y)
        self.optimizer.apply_gradients(zip(gradients.values(), gradients, strict=True))
        if len(self.outputs) == 1:
            return {"loss": report["loss"]} if return_dict else report["loss"]
        return report if return_dict else list(report.values())
