"""What search and an export read from a network whose outputs are `policy` and `value`."""

from azero import nn
from azero.nn.layers.activation import applies
from azero.nn.program import Program


def logits_and_value(network: nn.Model) -> Program:
    """Return the network's program, without any softmax at the end of its policy."""
    program = network.program
    policy, value, *_auxiliary = network.program.outputs
    last = program.producer(policy)
    logits = last.inputs[0] if last and applies(last.layer, "softmax") else policy
    return program.computing([logits, value])


def gives_logits(network: nn.Model) -> bool:
    return logits_and_value(network).outputs == network.program.outputs
