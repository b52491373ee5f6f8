"""Lists a release's public names, arguments, flags and settings, one fact on each line.

At a release: python -m tests.releases.surface > tests/releases/VERSION/surface.txt
"""

import inspect

import azero
from azero import nn
from azero.cli.parser import _parsers
from azero.core.settings import dotted
from azero.training.config import load_config

MEMBERS = {
    "Position": "moves to_play legal chances result state play",
    "Rules": "start to_play legal play result observe chance pieces scores explain draw",
    "FastRules": "start play judge legal observe chance move_name outcome_name",
    "Layer": "build forward backward add_weight get_weights set_weights trainable_weights",
    "Model": "compile fit train_on_batch evaluate predict compute_gradients apply_gradients freeze "
    "summary get_layer count_params to save to_bytes export_onnx",
}


def arguments(path, thing):
    yield path
    function = thing.__init__ if inspect.isclass(thing) else thing
    if inspect.isfunction(function):
        for place, each in enumerate(inspect.signature(function).parameters.values()):
            order = f" at {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else ""
            default = "" if each.default is each.empty else f" = {each.default!r}"
            yield f"{path}({each.name}{order}{default})"


def surface():
    for module in azero, nn:
        for name in module.__all__:
            yield from arguments(path := f"{module.__name__}.{name}", getattr(module, name))
            for member in MEMBERS.get(name, "").split():
                yield from arguments(f"{path}.{member}", getattr(getattr(module, name), member))
    for name, parser in _parsers()[1].items():
        for action in parser._actions:
            yield from (f"azero {name} {flag}" for flag in action.option_strings)
    yield from (f"setting {key}" for key in dotted(load_config("tictactoe").as_dict()))


if __name__ == "__main__":
    print(*surface(), sep="\n")
