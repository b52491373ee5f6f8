"""A user's own network, from `FILE.py:build` or from a file that `azero.nn` has saved."""

import inspect
from collections.abc import Iterator, Mapping
from functools import partial

from azero import nn
from azero.agent.outputs import further_shapes
from azero.agent.target import Target
from azero.authoring.loading.options import make_with_options
from azero.authoring.loading.sources import Reference
from azero.errors import InputError, brief
from azero.game.spec import GameSpec
from azero.nn.initializers import seeded
from azero.nn.layer import Layer
from azero.nn.layers.activation import applies
from azero.nn.layers.reshaping import Reshape
from azero.nn.losses import resolve
from azero.nn.program import Program

_NAME = "own"
_OUTPUTS = "policy", "value"
# The metrics have these before `_loss` already.
_TAKEN = "critic fresh fresh_value held_out held_out_value trained uniform_policy zero_value"


def build_own(
    reference: Reference, spec: GameSpec, seed: int
) -> tuple[nn.Model, dict[str, Target]]:
    """Return the network, and the targets of any further outputs."""
    reference = reference._replace(name=reference.name or "build")
    title = f"{reference.place}:{reference.name}"
    build = reference.find(object)
    sizes = spec.observation_shape, spec.actions, spec.value_count
    try:
        sized = partial(build, *sizes)
        inspect.signature(sized)
    except (TypeError, ValueError):
        raise InputError(
            f"{title} must be a function that takes (observation_shape, actions, values)."
        ) from None
    with seeded(seed):
        built = make_with_options(sized, title, reference.options, "network")
    has_targets = isinstance(built, tuple) and len(built) == 2 and isinstance(built[1], Mapping)
    model, targets = built if has_targets else (built, {})
    if not isinstance(model, nn.Model) or not model.graph:
        raise InputError(
            f"{title} gives {brief(built)}. It must return `nn.Model(board, [policy, value])`."
        )
    network = adopt(model, spec, title)
    require_targets(network, targets, spec, title)
    return network, dict(targets)


def require_targets(
    network: nn.Model, targets: Mapping[str, Target], spec: GameSpec, origin: object
) -> None:
    shapes = further_shapes(network)
    for name in targets.keys() - shapes.keys():
        raise InputError(f"{origin} has a target for '{name}', which is no further output.")
    for name, shape in shapes.items():
        if not isinstance(target := targets.get(name), Target):
            raise InputError(
                f"The output '{name}' of {origin} has nothing to learn. "
                f'Write `return model, {{"{name}": azero.Target(function)}}`.'
            )
        if name in _TAKEN.split():
            raise InputError(f"Rename the output '{name}' of {origin}. '{name}_loss' is a metric.")
        try:
            resolve(target.loss)
        except (TypeError, ValueError) as error:
            raise InputError(f"The target '{name}' of {origin}: {error}") from None
        could_be_per_move = shape == (spec.actions,)
        if target.per_move and not could_be_per_move:
            raise InputError(f"With `per_move`, the output '{name}' needs shape ({spec.actions},).")
        if could_be_per_move and target.per_move is None and len(spec.symmetries.moves) > 1:
            raise InputError(
                f"The output '{name}' of {origin} is as long as the policy. Give its target "
                "`per_move=True` if it turns with the board as that does, or else `per_move=False`."
            )


def adopt(model: nn.Model, spec: GameSpec, origin: object) -> nn.Model:
    """Return a model on the same layers, with its input and outputs as azero has them."""
    named = {port.name: y for port, y in zip(model.output_ports, model.outputs, strict=True)}
    if len(model.inputs) != 1 or not named.keys() >= set(_OUTPUTS):
        raise InputError(
            f"The network of {origin} has {len(model.inputs)} inputs and the outputs "
            f"{', '.join(named)}. It needs one input, and the outputs policy and value. "
            'Name them as in `nn.Dense(values, "tanh", name="value")`.'
        )
    outputs = {name: named[name] for name in (*_OUTPUTS, *named)}
    are_named = all(y.name == name for name, y in outputs.items())
    network = nn.Model(
        {"board": model.input}, list(outputs.values()) if are_named else outputs, name=_NAME
    )
    if problems := [*_wrong_shapes(network, spec), *_wrong_layers(network.program)]:
        raise InputError(f"The network of {origin} cannot play {spec.name}. {' '.join(problems)}")
    return network


def _wrong_shapes(network: nn.Model, spec: GameSpec) -> Iterator[str]:
    titles = "The input", "The output 'policy'", "The output 'value'"
    needed = spec.observation_shape, (spec.actions,), (spec.value_count,)
    tensors = network.input, *network.outputs[:2]
    for title, tensor, shape in zip(titles, tensors, needed, strict=True):
        if tensor.shape[1:] != shape:
            yield f"{title} has shape {tensor.shape[1:]}, and must have {shape}."


def _wrong_layers(program: Program) -> Iterator[str]:
    policy, value = (_last_layers(program, slot) for slot in program.outputs[:2])
    if any(applies(layer, "softmax") for layer in policy[1:]):
        yield "The softmax of 'policy' must be its last layer, so that it covers all moves."
    if applies(policy[-1], "sigmoid") or applies(policy[-1], "tanh"):
        yield "The output 'policy' must end in a softmax, or in no activation."
    if not applies(value[-1], "tanh"):
        yield "The output 'value' must end in tanh, since results run from -1 to 1."
    if set(program.dtypes.values()) != {"float32"}:
        yield "The input and all layers must be float32."
    for layer in dict.fromkeys(step.layer for step in program.steps):
        if not layer.is_built_in:
            yield (
                f"The layer '{layer.name}' is a {type(layer).__name__}, but a model file holds no "
                "code, so it takes only the layers of azero.nn."
            )


def _last_layers(program: Program, slot: int) -> list[Layer]:
    """Go back from an output, as far as the first layer that changes any number."""
    layers = list[Layer]()
    while step := program.producer(slot):
        layers.append(step.layer)
        if not (isinstance(step.layer, Reshape) or applies(step.layer, "linear")):
            break
        slot = step.inputs[0]
    return layers or [Layer()]
