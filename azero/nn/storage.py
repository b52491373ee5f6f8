"""A model as plain data: its graph as JSON values, and its arrays by name."""

from typing import Any

from azero.files import Arrays
from azero.nn.graph import Input, Layer, Tensor
from azero.nn.model import Model


def describe(model: Model) -> dict[str, Any]:
    number = {tensor: index for index, tensor in enumerate(model.tensors)}
    return {
        "inputs": [{"name": t.name, "shape": t.shape[1:], "dtype": t.dtype} for t in model.inputs],
        "layers": [{"class": type(layer).__name__, **layer.get_config()} for layer in model.layers],
        "calls": [
            {"layer": tensor.name, "inputs": [number[source] for source in tensor.inputs]}
            for tensor in model.tensors
            if tensor.layer
        ],
        "outputs": [number[tensor] for tensor in model.outputs],
    }


def rebuild(description: dict[str, Any], arrays: Arrays) -> Model:
    """Undo `describe`. Only built-in layers are made, so no file can name code to run."""
    classes = _built_in(Layer)
    layers = {}
    for config in map(dict, description["layers"]):
        layers[config["name"]] = classes[config.pop("class")](**config)
    inputs = [Input(**config) for config in description["inputs"]]
    tensors: list[Tensor] = list(inputs)
    for call in description["calls"]:
        tensors.append(layers[call["layer"]]([tensors[number] for number in call["inputs"]]))
    model = Model(inputs, [tensors[number] for number in description["outputs"]])
    model.set_weights([arrays[path] for path in model.named_weights])
    return model


def weight_arrays(model: Model) -> Arrays:
    """The live arrays, not copies."""
    return {path: weight.value for path, weight in model.named_weights.items()}


def optimizer_arrays(model: Model) -> Arrays:
    """The live arrays, not copies."""
    optimizer = model.optimizer
    return {
        f"{path}/{name}": array
        for path, weight in model.named_weights.items()
        if weight.trainable
        for name, array in zip(optimizer.state_names, optimizer.state_of(weight), strict=True)
    }


def _built_in(base: type[Layer]) -> dict[str, type[Layer]]:
    classes: dict[str, type[Layer]] = {}
    for child in base.__subclasses__():
        if child.__module__.startswith("azero.nn."):
            classes |= {child.__name__: child, **_built_in(child)}
    return classes
