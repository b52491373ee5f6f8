"""A model as plain data: JSON values and named arrays.

A file can name only built-in classes, and those that the caller hands in.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from azero import files
from azero.errors import InputError
from azero.files import Arrays
from azero.nn.arrays import to_numpy
from azero.nn.graph import Tensor, calls_between
from azero.nn.layer import Input, Layer
from azero.nn.losses import Loss
from azero.nn.network import Network
from azero.nn.optimizers import Optimizer
from azero.nn.schedules import LearningRateSchedule

if TYPE_CHECKING:
    from azero.nn.model import Model

_KIND = "network"
_SETTINGS = Loss, Optimizer, LearningRateSchedule
_CLASS = "__class__"


def pack(model: Model) -> bytes:
    arrays, header = weight_arrays(model), dict[str, Any](layers=describe(model))
    if model.compiled_with is not None:
        header["compile"] = _encode(
            {"optimizer": model.optimizer, **model.compiled_with}, model.name
        )
        header["iterations"] = model.optimizer.iterations
        arrays |= optimizer_arrays(model)
    return files.pack(_KIND, on_host(arrays), header)


def unpack(data: bytes, source: object, custom: Mapping[str, type]) -> Model:
    arrays, header = files.unpack(_KIND, data, source)
    try:
        model = rebuild(header["layers"], arrays, custom)
        if "compile" in header:
            model.compile(**_decode(header["compile"], _classes(custom)))
            model.optimizer.iterations = int(header["iterations"])
            for name, array in optimizer_arrays(model).items():
                array[...] = arrays[name]
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"{source} does not describe a model: {error!r}") from error
    return model


def describe(model: Network) -> list[dict[str, Any]]:
    """Every layer once, however widely it is shared. Each model comes after its layers."""
    numbers = dict.fromkeys([*(layer for _, layer in model.layers_by_path()), model], 0)
    numbers = {layer: number for number, layer in enumerate(numbers)}
    return [
        {"name": layer.name, "trainable": layer.trainable, "dtype": layer.dtype}
        | (
            _describe_graph(layer, numbers)
            if isinstance(layer, Network)
            else _describe_layer(layer)
        )
        for layer in numbers
    ]


def _describe_layer(layer: Layer) -> dict[str, Any]:
    return {"class": type(layer).__name__, "config": _encode(layer.get_config(), layer.name)}


def _describe_graph(model: Network, numbers: dict[Layer, int]) -> dict[str, Any]:
    """A tensor is [source, index], where the sources are the inputs and then the calls."""
    inputs, outputs = model.inputs, model.outputs
    calls = {call: len(inputs) + n for n, call in enumerate(calls_between(inputs, outputs))}

    def refer(tensor: Tensor) -> list[int]:
        return [inputs.index(tensor), 0] if tensor in inputs else [calls[tensor.call], tensor.index]

    return {
        "class": next(kind.__name__ for kind in type(model).__mro__ if _is_built_in(kind)),
        "inputs": [
            {"name": p.name, "shape": p.shape[1:], "dtype": p.dtype} for p in model.input_ports
        ],
        "calls": [
            {
                "layer": numbers[c.layer],
                "inputs": list(map(refer, c.inputs)),
                "inference": c.inference,
            }
            for c in calls
        ],
        "outputs": {p.name: refer(y) for p, y in zip(model.output_ports, outputs, strict=True)},
        "gives_dict": model.gives_dict,
    }


def rebuild(
    entries: list[dict[str, Any]], arrays: Arrays, custom: Mapping[str, type] | None = None
) -> Model:
    """Undo `describe`."""
    classes, layers = _classes(custom or {}), list[Any]()
    for entry in entries:
        kind = _look_up(entry["class"], classes)
        if "calls" in entry:
            layer = object.__new__(kind)
            Layer.__init__(layer, name=entry["name"])
            layer.connect(*_rebuild_graph(entry, layers))
        else:
            layer = kind(**_decode(entry["config"], classes), name=entry["name"])
        layer.dtype = entry["dtype"]
        layers.append(layer)
    for layer, entry in zip(layers[::-1], entries[::-1], strict=True):  # outer before inner
        layer.trainable = entry["trainable"]
    model: Model = layers[-1]
    model.set_weights([arrays[path] for path in model.named_weights])
    return model


def _rebuild_graph(entry: dict[str, Any], layers: list[Layer]) -> tuple[Any, Any]:
    inputs = [Input(**config) for config in entry["inputs"]]
    sources = [[tensor] for tensor in inputs]
    for call in entry["calls"]:
        tensors = [sources[source][index] for source, index in call["inputs"]]
        layer: Any = layers[call["layer"]]
        result = layer(tensors, training=False) if call["inference"] else layer(tensors)
        result = list(result.values()) if isinstance(result, dict) else result
        sources.append(result if isinstance(result, list) else [result])
    outputs = {name: sources[source][index] for name, (source, index) in entry["outputs"].items()}
    return inputs, outputs if entry["gives_dict"] else list(outputs.values())


def on_host(arrays: Arrays) -> Arrays:
    return {name: to_numpy(array) for name, array in arrays.items()}


def weight_arrays(model: Network) -> Arrays:
    """The live arrays, not copies."""
    return {path: weight.value for path, weight in model.named_weights.items()}


def optimizer_arrays(model: Model) -> Arrays:
    """The live arrays, not copies."""
    optimizer = model.optimizer
    return {
        f"{path}/{name}": array
        for path, weight in model.named_weights.items()
        if weight.has_gradient
        for name, array in zip(optimizer.state_names, optimizer.state_of(weight), strict=True)
    }


def _encode(value: Any, owner: str) -> Any:
    if isinstance(value, _SETTINGS):
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else None
        config = vars(value) if fields is None else {f.name: getattr(value, f.name) for f in fields}
        return {_CLASS: type(value).__name__, **_encode(config, owner)}
    if isinstance(value, Mapping):
        return {key: _encode(part, owner) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_encode(part, owner) for part in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(
        f"'{owner}' cannot be saved: {value!r} is neither plain data nor a known class."
    )


def _decode(value: Any, classes: Mapping[str, type]) -> Any:
    if isinstance(value, dict):
        config = {key: _decode(part, classes) for key, part in value.items() if key != _CLASS}
        return _look_up(value[_CLASS], classes)(**config) if _CLASS in value else config
    return tuple(_decode(part, classes) for part in value) if isinstance(value, list) else value


def _look_up(name: str, classes: Mapping[str, type]) -> Any:
    if name not in classes:
        raise InputError(f"The model needs the class '{name}'. Pass it in custom_objects.")
    return classes[name]


def _is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("azero.nn.")


def _classes(custom: Mapping[str, type]) -> dict[str, type]:
    kinds: list[type] = [Layer, *_SETTINGS]
    for kind in kinds:  # grows while it is walked
        kinds += filter(_is_built_in, kind.__subclasses__())
    return {kind.__name__: kind for kind in kinds} | dict(custom)
