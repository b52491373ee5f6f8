"""What search and an export read from a network whose outputs are `policy` and `value`."""

from azero import nn
from azero.nn.layers.activation import applies
from azero.nn.program import Program

# The output `outlook` has the mover's value in the short term and in the middle term, and then the
# logarithm of the moves that are left. Only training and self-play use it.
OUTLOOK = 3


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
    return "outlook" in (port.name for port in network.output_ports)


def without_outlook(network: nn.Model) -> nn.Model:
    """Return the network as a model file has it."""
    if not has_outlook(network):
        return network
    return nn.Model(network.input, network.outputs[:2], name=network.name)


def with_outlook_in_values(network: nn.Model) -> nn.Model:
    """Return a model on the same layers, whose values are followed by the outlook."""
    policy, value, outlook = network.outputs
    model = nn.Model(network.input, [policy, nn.Concatenate(name="values")([value, outlook])])
    return model.to(network.program.device)
