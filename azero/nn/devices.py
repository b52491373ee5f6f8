"""Devices by name. A GPU is used only once it has given the CPU's answers."""

from functools import cache
from importlib import import_module
from itertools import product

import numpy as np

from azero.errors import InputError, import_extra, is_out_of_memory, look_up
from azero.nn.arrays import CPU, Array, Device, to_numpy
from azero.nn.cuda.steps import suits_graphs, with_kernels
from azero.nn.feeding import Batch
from azero.nn.layer import Input
from azero.nn.layers.activation import Softmax
from azero.nn.layers.linear import Conv2D, Dense
from azero.nn.layers.merge import Add
from azero.nn.layers.normalization import BatchNormalization
from azero.nn.layers.pooling import GlobalAveragePooling2D
from azero.nn.plain import PlainPass
from azero.nn.program import Program

_TOLERANCE = 1e-2  # of an array's largest value; it leaves room for TF32 products
_NO_DEVICE = 100  # cudaErrorNoDevice
_OR_CPU = "Or use --device cpu."


def resolve(device: str | Device) -> Device:
    if isinstance(device, Device):
        return device
    is_gpu = look_up("device", str(device).lower(), {"cpu": False, "cuda": True})
    return _checked_gpu() if is_gpu else CPU


@cache
def _checked_gpu() -> Device:
    device = _find_gpu()
    try:
        require_agreement(device)
    except Exception as error:  # such as a CUDA library that is missing
        if isinstance(error, FloatingPointError) or is_out_of_memory(error):
            raise
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"CuPy cannot compute on this GPU: {reason}. {_OR_CPU}") from error
    return device


def _find_gpu() -> Device:
    try:
        cuda = import_extra("cupy", "cuda").cuda
    except ImportError as error:
        reason = str(error.__cause__ or error).strip()
        raise InputError(f"CuPy is installed, but does not load: {reason}. {_OR_CPU}") from error
    if not cuda.runtime.driverGetVersion():
        raise InputError(f"CUDA needs NVIDIA's driver, and none is installed. {_OR_CPU}")
    try:
        cuda.runtime.getDeviceCount()
    except cuda.runtime.CUDARuntimeError as error:
        if error.status == _NO_DEVICE:
            reason = "The driver finds no GPU. If there is one, check CUDA_VISIBLE_DEVICES."
        else:
            reason = f"CUDA does not start ({error}). Update NVIDIA's driver."
        raise InputError(f"{reason} {_OR_CPU}") from None
    return Device(import_module("array_api_compat.cupy"), cuda.Device())


def require_agreement(device: Device) -> None:
    """Compare the device with the CPU on a small forward and backward pass."""
    expected, passes = _small_pass(CPU, False), [_small_pass(device, k) for k in (False, True)]
    for found, (name, values) in product(passes, expected.items()):
        error = float(np.abs(to_numpy(found[name]) - values).max() / np.abs(values).max())
        if not error <= _TOLERANCE:
            raise FloatingPointError(
                f"The GPU disagrees with the CPU: in a small test, {name} is off by {error:.2g} of "
                f"its size. Check the driver, CuPy and the card. {_OR_CPU}"
            )


def _small_pass(device: Device, by_kernels: bool) -> dict[str, Array]:
    """It has no ReLU and no maximum, since rounding could tip those the other way."""
    rng = np.random.default_rng(0)

    def normal(shape: tuple[int, ...]) -> Array:
        return rng.normal(0, 0.3, shape).astype(np.float32)

    board = Input((5, 4, 16), name="board")
    conv = Conv2D(16, 3, padding="same", activation="tanh", kernel_initializer=normal, name="conv")
    x = Add(name="skip")([BatchNormalization(name="norm")(conv(board)), board])
    x = Dense(6, kernel_initializer=normal, name="dense")(GlobalAveragePooling2D(name="mean")(x))
    program = Program.from_graph([board], [Softmax(name="shares")(x)]).to(device)
    if by_kernels and suits_graphs(program):
        program = with_kernels(program, training=True)
    forward = PlainPass(program, Batch.whole([normal((16, 5, 4, 16))]), training=True)
    gradients = forward.backward([device.put(normal((16, 6)))])
    trained = (weight for weight in program.weights if weight.has_gradient)
    return {
        "the output": forward.outputs.arrays[0],
        **{f"the gradient of {weight.path}": gradients[weight] for weight in trained},
    }
