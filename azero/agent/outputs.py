"""What search and an export read from a network whose outputs are `policy` and `value`."""

from azero import nn
from azero.nn.layers.activation import applies
from azero.nn.program import Program

# The output `outlook` has the mover's value in the short term and in the middle term, and then the
# logarithm of the moves that are left. Only training and self-play use it.
OUTLOOK = 3
LOG_MOVES_UNIT = 1.4  # in which that logarithm is of about the size of a value


def logits_and_value(network: nn.Model) -> Program:
    """Return the network's program, without any softmax at the end of its policy."""
    program = network.program
    policy, value, *_auxiliary = network.program.outputs
    last = program.producer(policy)
    logits = last.inputs[0] if last and applies(last.layer, "softmax") else policy
    return program.computing([logits, value])


def gives_logits(network: nn.Model) -> bool:
    return logits_and_value(network).outputs[0] == network.program.outputs[0]


def has_outlook(network: nn.Model) -> bool:
    return network.name == "resnet" and len(network.outputs) > 2


def further_shapes(network: nn.Model) -> dict[str, tuple[int, ...]]:
    """Return the shape for one position of each output after `policy` and `value`, by name."""
    further = zip(network.output_ports[2:], network.outputs[2:], strict=True)
    return {port.name: tuple(output.shape[1:]) for port, output in further}


def without_further_outputs(network: nn.Model) -> nn.Model:
    if len(network.outputs) == 2:
        return network
    outputs = {"policy": network.outputs[0], "value": network.outputs[1]}
    are_named = all(output.name == name for name, output in outputs.items())
    kept = list(outputs.values()) if are_named else outputs
    return nn.Model({"board": network.input}, kept, name=network.name)


def with_outlook_in_values(network: nn.Model) -> nn.Model:
    """Return a model on the same layers, whose values are followed by the outlook."""
    policy, value, outlook = network.outputs
    model = nn.Model(network.input, [policy, nn.Concatenate(name="values")([value, outlook])])
    return model.to(network.program.device)
