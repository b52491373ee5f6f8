"""A network that can learn, and be saved and exported."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from azero.core import files
from azero.errors import InputError
from azero.nn import feeding, initializers, losses, optimizers, storage
from azero.nn.arrays import Array, to_numpy
from azero.nn.head import Head
from azero.nn.layer import Input, InputLayer, Layer, Tensor, Weight
from azero.nn.network import Network, Tensors, slices
from azero.nn.objective import Examples, Objective, Report, Tally
from azero.nn.tuned.freezing import Frozen
from azero.parallel.threads import core_count

_ACCURACY = "accuracy", "acc", "categorical_accuracy", "sparse_categorical_accuracy"
_BATCH_SIZE = 32
FILE_KIND = "network"


@dataclass
class FitHistory:
    history: dict[str, list[float]] = field(default_factory=dict)  # one value an epoch
    epoch: list[int] = field(default_factory=list)


class Model(Network):
    compiled_with: dict[str, Any] | None = None  # the arguments of `compile`, but the optimiser
    _objective: Objective | None = None

    def __init__(self, inputs: Tensors, outputs: Tensors, **options: Any) -> None:
        super().__init__(**options)
        self.connect(inputs, outputs)

    def compile(
        self,
        optimizer: str | optimizers.Optimizer = "rmsprop",
        loss: Any = None,
        loss_weights: Any = None,
        metrics: Any = None,
        *,
        threads: int | None = None,
        approximate: bool = False,
    ) -> None:
        """`loss` is one for all outputs, a list, or a dict by name. By default all cores train.

        With `approximate`, training's convolutions round more where that is faster.
        """
        self._approximate = approximate
        arguments = {"loss": loss, "loss_weights": loss_weights, "metrics": metrics}
        chosen, self._threads = optimizers.resolve(optimizer), threads or core_count()
        self._objective = self._make_objective(**arguments) if self.built else None
        self.optimizer, self.compiled_with = chosen, arguments

    def _make_objective(self, loss: Any, loss_weights: Any, metrics: Any) -> Objective:
        names = [port.name for port in self.output_ports]
        if not isinstance(loss, Mapping | list | tuple):
            loss = [loss] * len(names)
        if not isinstance(loss, Mapping) and len(loss) < len(names):
            raise ValueError(f"Output '{names[len(loss)]}' has no loss. Give None to leave it out.")
        chosen = feeding.by_name(loss, names, "loss")
        if not chosen:
            raise ValueError("compile needs a loss for at least one output.")
        scales = feeding.by_name(loss_weights, names, "loss weight")
        measured = _with_accuracy(metrics, names)
        for name in (measured | scales.keys()) - chosen.keys():
            if name in measured or isinstance(loss_weights, Mapping):
                raise ValueError(f"Output '{name}' has a metric or a loss weight, but no loss.")
        heads = [
            Head(name, losses.resolve(each), float(scales.get(name, 1)), name in measured)
            for name, each in chosen.items()
        ]
        return Objective(self.program, self.output_ports, heads, self._threads, self._approximate)

    def _compile_arguments(self) -> dict[str, Any]:
        if self.compiled_with is None:
            raise ValueError(f"Call compile on '{self.name}' before training or evaluating it.")
        return self.compiled_with

    def _examples(self, x: Any, y: Any, sample_weight: Any = None) -> tuple[Objective, Examples]:
        arguments, inputs = self._compile_arguments(), self.batch_from(x)
        self._objective = self._objective or self._make_objective(**arguments)
        return self._objective, self._objective.examples(inputs, y, sample_weight)

    def compute_gradients(
        self, x: Any, y: Any, sample_weight: Any = None, *, weights: Iterable[Weight] | None = None
    ) -> tuple[Report, dict[Weight, Array]]:
        """Return the losses of a batch, and the gradient of each trainable or chosen weight."""
        objective, examples = self._examples(x, y, sample_weight)
        trainable = self.trainable_weights
        chosen = trainable if weights is None else list(weights)
        for weight in set(chosen) - set(trainable):
            raise ValueError(f"{weight} is not a trainable weight of '{self.name}'.")
        tally, gradients = objective.gradients(examples)
        wanted = [w for w in chosen if w in gradients or weights is not None]
        return objective.report(tally), {
            w: np.array(to_numpy(gradients.get(w, 0 * w.value))) for w in wanted
        }

    def apply_gradients(self, gradients: Mapping[Weight, Array]) -> None:
        """Take one step of the optimiser, on those of these weights that are trainable."""
        self._compile_arguments()
        self.optimizer.apply_gradients(
            (g, weight) for weight, g in gradients.items() if weight.trainable
        )

    def train_on_batch(
        self, x: Any, y: Any, sample_weight: Any = None, *, return_dict: bool = False
    ) -> Any:
        """Returns the loss, followed by each output's own and the metrics, if there are any."""
        objective, examples = self._examples(x, y, sample_weight)
        return _unpacked(objective.report(self._step(objective, examples)), return_dict)

    def _step(self, objective: Objective, examples: Examples) -> Tally:
        tally, gradients = objective.gradients(examples)
        self.apply_gradients(gradients)
        return tally

    def evaluate(
        self,
        x: Any,
        y: Any,
        batch_size: int | None = None,
        verbose: Any = 0,
        sample_weight: Any = None,
        *,
        return_dict: bool = False,
    ) -> Any:
        """Return what `train_on_batch` does, over all the data and outside training."""
        return _unpacked(_evaluate(*self._examples(x, y, sample_weight), batch_size), return_dict)

    def fit(
        self,
        x: Any,
        y: Any,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        *,
        validation_split: float = 0.0,
        validation_data: Sequence[Any] | None = None,
        shuffle: bool = True,
        sample_weight: Any = None,
        initial_epoch: int = 0,
    ) -> FitHistory:
        objective, examples = self._examples(x, y, sample_weight)
        if not isinstance(validation_data, tuple | list | None):
            raise TypeError("validation_data is (x, y) or (x, y, sample_weight).")
        held_out = self._examples(*validation_data)[1] if validation_data else None
        if validation_split and not held_out:
            examples, held_out = _split(examples, validation_split)
        count, rng, history = examples.inputs.size, initializers.generator(None), FitHistory()
        batches = slices(count, _BATCH_SIZE if batch_size is None else batch_size)
        total = len(batches) * (epochs - initial_epoch)
        with tqdm(total=total, unit="batch", disable=not verbose) as bar:
            for epoch in range(initial_epoch, epochs):
                bar.set_description(f"epoch {epoch + 1}/{epochs}", refresh=False)
                order = rng.permutation(count) if shuffle else np.arange(count)
                tallies = []
                for rows in batches:
                    tallies.append(self._step(objective, examples.rows(order[rows])))
                    bar.update()
                report = objective.report(np.sum(tallies, axis=0))
                if held_out:
                    report |= {
                        f"val_{k}": v for k, v in _evaluate(objective, held_out, batch_size).items()
                    }
                bar.set_postfix(report, refresh=False)
                history.epoch.append(epoch)
                for name, value in report.items():
                    history.history.setdefault(name, []).append(value)
        return history

    def to_bytes(self) -> bytes:
        """Pack the graph and weights and, if compiled, the losses and the optimiser's state."""
        arrays, header = storage.weight_arrays(self), dict[str, Any](layers=storage.describe(self))
        if self.compiled_with is not None:
            arguments = {"optimizer": self.optimizer, **self.compiled_with}
            header["compile"] = storage.encode(arguments, self.name)
            header["iterations"] = self.optimizer.iterations
            arrays |= storage.optimizer_arrays(self, self.optimizer)
        return files.pack(FILE_KIND, storage.on_host(arrays), header)

    def save(self, path: str | os.PathLike[str]) -> None:
        files.write(Path(path), self.to_bytes())

    def export_onnx(self, path: str | os.PathLike[str]) -> None:
        try:
            exporter = import_module("azero.nn.onnx_export")
        except ModuleNotFoundError as error:
            raise ImportError('ONNX export needs an extra: pip install ".[onnx]"') from error
        files.write(Path(path), exporter.export(self).SerializeToString())


class Sequential(Model):
    """Layers in a row. Without an `Input` first, it takes its shape from the first data it sees."""

    def __init__(self, layers: Iterable[Any] = (), **options: Any) -> None:
        Layer.__init__(self, **options)
        self._layers, self._entries = [], []
        for layer in layers:
            self.add(layer)

    def add(self, layer: Any) -> None:
        layer = layer.output if isinstance(layer, InputLayer) else layer
        if isinstance(layer, Tensor) and not (self._layers or self.graph):
            self.connect(layer, layer)
        elif not isinstance(layer, Layer):
            raise TypeError(f"A Sequential holds layers, after at most one Input; not {layer!r}.")
        elif self.is_nested:
            raise ValueError(f"Model '{self.name}' is part of another, so it can no longer change.")
        elif self.graph:
            self.connect(self.input, layer(self.output))
            self._objective = None
        else:
            self._layers.append(layer)
            if layer.declared_shape and len(self._layers) == 1:
                self.build((None, *layer.declared_shape))

    def build(self, input_shape: Any, dtype: str | None = None) -> None:
        x = start = Input(input_shape[1:], dtype=dtype or self.dtype)
        for layer in self._layers:
            x = layer(x)
        self.connect(start, x)

    def _ready(self, x: Any = None) -> tuple[list[Tensor], list[Tensor]]:
        if not self.graph and x is not None:
            if isinstance(x, Tensor):
                self.build(x.shape, x.dtype)
            else:
                self.build(feeding.shape_of(x))
        return super()._ready()

    @property
    def layers(self) -> list[Layer]:
        return self.sublayers()


def load_model(
    source: str | os.PathLike[str] | bytes, custom_objects: Mapping[str, type] | None = None
) -> Model:
    """Load a saved network, a run's model, or what `to_bytes` gave.

    Your own classes must be in `custom_objects`.
    """
    if isinstance(source, bytes | bytearray | memoryview):
        data, source = bytes(source), "The data"
    else:
        path = Path(source)
        data = files.read_bytes(path / files.MODEL_NAME if path.is_dir() else path)
    arrays, header = files.unpack(FILE_KIND, data, source, also=["model", "checkpoint"])
    try:
        layers = header["layers" if header["kind"] == FILE_KIND else "network"]
        model: Model = storage.rebuild(layers, arrays, custom_objects)
        if "compile" in header:
            model.compile(
                **storage.decode(header["compile"], storage.known_classes(custom_objects))
            )
            model.optimizer.iterations = int(header["iterations"])
            for name, array in storage.optimizer_arrays(model, model.optimizer).items():
                array[...] = arrays[name]
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{source} does not describe a model: {error!r}") from error
    return model


def _with_accuracy(metrics: Any, names: list[str]) -> set[str]:
    if metrics and len(names) == 1 and not isinstance(metrics, Mapping):
        metrics = [metrics]
    elif metrics and not isinstance(metrics, Mapping) and len(metrics) != len(names):
        raise ValueError(
            f"Give metrics as a dict by output, or one for each of {', '.join(names)}."
        )
    asked = {
        name: np.ravel(each) for name, each in feeding.by_name(metrics, names, "metric").items()
    }
    for name, each in asked.items():
        for metric in set(each) - set(_ACCURACY):
            raise ValueError(
                f"Output '{name}' has the metric '{metric}'. Only 'accuracy' is known."
            )
    return {name for name, each in asked.items() if len(each)}


def _split(examples: Examples, share: float) -> tuple[Examples, Examples]:
    """As in Keras, the last rows are held out."""
    count = examples.inputs.size
    kept = int(count * (1 - share))
    if not 0 < kept < count:
        raise ValueError(f"validation_split={share} leaves one part of {count} examples empty.")
    return examples.rows(slice(kept)), examples.rows(slice(kept, None))


def _evaluate(objective: Objective, examples: Examples, batch_size: int | None) -> Report:
    frozen = Frozen(objective.program)
    parts = map(examples.rows, slices(examples.inputs.size, batch_size or 256))
    tallies = [objective.measure(part, frozen(part.inputs))[0] for part in parts]
    return objective.report(np.sum(tallies, axis=0))


def _unpacked(report: Report, return_dict: bool) -> Any:
    return report if return_dict else list(report.values()) if len(report) > 1 else report["loss"]
