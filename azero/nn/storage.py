"""A model as plain data: JSON values and named arrays.

A file can name only built-in classes, and those that the caller hands in.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from azero.core.files import Arrays
from azero.errors import InputError
from azero.nn.arrays import all_to_numpy
from azero.nn.graph import calls_between
from azero.nn.layer import Input, Layer, Tensor
from azero.nn.losses import Loss
from azero.nn.network import Network
from azero.nn.optimizers import Optimizer
from azero.nn.schedules import LearningRateSchedule

_SETTINGS = Loss, Optimizer, LearningRateSchedule
_CLASS = "__class__"


def describe(model: Network) -> list[dict[str, Any]]:
    """List every layer once, however widely it is shared. Each model comes after its layers."""
    numbers = dict.fromkeys([*(layer for _, layer in model.layers_by_path()), model], 0)
    numbers = {layer: number for number, layer in enumerate(numbers)}
    return [_describe_layer(layer, numbers) for layer in numbers]


def _describe_layer(layer: Layer, numbers: dict[Layer, int]) -> dict[str, Any]:
    facts = {"name": layer.name, "trainable": layer.trainable, "dtype": layer.dtype}
    if isinstance(layer, Network):
        return facts | _describe_graph(layer, numbers)
    return facts | {"class": type(layer).__name__, "config": encode(layer.get_config(), layer.name)}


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
) -> Any:
    """Return the model that `describe` has described, with these weights."""
    classes, layers = known_classes(custom), list[Any]()
    for entry in entries:
        kind = _class_named(entry["class"], classes)
        if "calls" in entry:
            layer = object.__new__(kind)
            Layer.__init__(layer, name=entry["name"])
            layer.connect(*_rebuild_graph(entry, layers))
        else:
            layer = kind(**decode(entry["config"], classes), name=entry["name"])
        layer.dtype = entry["dtype"]
        layers.append(layer)
    for layer, entry in zip(layers[::-1], entries[::-1], strict=True):  # outer before inner
        layer.trainable = entry["trainable"]
    model = layers[-1]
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
    return dict(zip(arrays, all_to_numpy(list(arrays.values())), strict=True))


def weight_arrays(model: Network) -> Arrays:
    """Return the live arrays, not copies."""
    return {path: weight.value for path, weight in model.named_weights.items()}


def optimizer_arrays(model: Network, optimizer: Optimizer) -> Arrays:
    """Return the live arrays, not copies."""
    return {
        f"{path}/{name}": array
        for path, weight in model.named_weights.items()
        if weight.has_gradient
        for name, array in optimizer.state_of(weight).items()
    }


def encode(value: Any, owner: str) -> Any:
    if isinstance(value, _SETTINGS):
        fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else None
        config = vars(value) if fields is None else {f.name: getattr(value, f.name) for f in fields}
        return {_CLASS: type(value).__name__, **encode(config, owner)}
    if isinstance(value, Mapping):
        return {key: encode(part, owner) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [encode(part, owner) for part in value]
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(
        f"'{owner}' cannot be saved: {value!r} is neither plain data nor a known class."
    )


def decode(value: Any, classes: Mapping[str, type]) -> Any:
    if isinstance(value, dict):
        config = {key: decode(part, classes) for key, part in value.items() if key != _CLASS}
        return _class_named(value[_CLASS], classes)(**config) if _CLASS in value else config
    return tuple(decode(part, classes) for part in value) if isinstance(value, list) else value


def _class_named(name: str, classes: Mapping[str, type]) -> Any:
    if name not in classes:
        raise InputError(f"The model needs the class '{name}'. Pass it in custom_objects.")
    return classes[name]


def _is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("azero.nn.")


def known_classes(custom: Mapping[str, type] | None) -> dict[str, type]:
    kinds: list[type] = [Layer, *_SETTINGS]
    for kind in kinds:  # grows while it is walked
        kinds += filter(_is_built_in, kind.__subclasses__())
    return {kind.__name__: kind for kind in kinds} | dict(custom or {})
