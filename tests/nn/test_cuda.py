"""The CUDA kernels against the plain path: compiled for the CPU, and on a GPU if there is one."""

import ctypes
import gc
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from azero import nn
from azero.nn import eigenbases
from azero.nn.arrays import CPU, to_numpy
from azero.nn.cuda import launching, three_by_three
from azero.nn.cuda.steps import suits_graphs, with_kernels
from azero.nn.cuda.updates import AllBases, AllTies, Operands
from azero.nn.feeding import Batch
from azero.nn.plain import PlainPass
from azero.nn.ties import Ties
from tests.nn.helpers import assert_close, randomize

LAUNCHER = 'extern "C" void launch(Index* sizes, void** given) { launch_any(%s, sizes, given); }'


def kernel_on_the_cpu(folder):
    @cache
    def compile_kernel(source, name):
        library = folder / f"{len(list(folder.iterdir()))}.so"
        command = [
            "g++",
            "-std=c++17",
            "-O1",
            "-w",
            "-fno-strict-aliasing",
            "-shared",
            "-fPIC",
            "-o",
            library,
            "-xc++",
            "-",
        ]
        header = Path(__file__).with_name("cuda_on_cpu.h").read_text()
        subprocess.run(command, input=header + source + LAUNCHER % name, text=True, check=True)

        def launch(grid, block, arguments):
            sizes = np.array([(*grid, 1, 1)[:3], (*block, 1, 1)[:3]], np.uint32)
            words = [np.array(a.ctypes.data if a.ndim else a) for a in arguments]
            places = np.array([word.ctypes.data for word in words])
            ctypes.CDLL(library).launch(sizes.ctypes, places.ctypes)

        return launch

    return compile_kernel


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("g++ is not installed")
    return kernel_on_the_cpu(tmp_path_factory.mktemp("kernels"))


@pytest.fixture(params=["emulated", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request, monkeypatch):
    if request.param == "gpu":
        return request.getfixturevalue("gpu")
    monkeypatch.setattr(launching, "compiled", request.getfixturevalue("emulator"))
    monkeypatch.setattr(launching, "card", lambda: launching.Card(9, multiprocessors=1))
    monkeypatch.setattr(launching, "address", lambda array: array.ctypes.data)
    monkeypatch.setattr(launching, "aligned", lambda a: a if a is None else np.ascontiguousarray(a))
    monkeypatch.setattr(launching, "empty", lambda _, *shape: np.full(shape, np.nan, np.float32))
    return "cpu"


def passes(make, device, x, dy, training):
    """Return all that a pass computes: first by the plain path, and then by the kernels."""
    for by_kernels in False, True:
        model = make().to(device if by_kernels else "cpu")
        program = with_kernels(model.program, training) if by_kernels else model.program
        forward = PlainPass(program, Batch.whole([x]), training)
        found = [*forward.outputs.arrays, *(weight.value for weight in model.weights)]
        if training:
            gradients = forward.backward([model.program.device.put(dy)])
            found += [gradients[weight] for weight in model.trainable_weights]
        yield list(map(to_numpy, found))


CONVOLUTIONS = [  # channels, filters, window, padding
    (3, 5, 3, "same"),
    (8, 36, (2, 4), "same"),
    (24, 136, (3, 2), "valid"),  # in TF32
    (16, 64, 3, "same"),  # from here on, in 16-bit floats
    (48, 32, 3, "same"),
]


@pytest.mark.parametrize(("channels", "filters", "window", "padding"), CONVOLUTIONS)
@pytest.mark.slow
def test_a_convolution_of_small_integers_is_exact(device, channels, filters, window, padding):
    assert_exact_on_integers(device, channels, filters, window, padding)


@pytest.mark.gpu
@pytest.mark.parametrize("sizes", [(48, 48), (128, 128), (96, 80), (256, 192), (16, 512)])
def test_a_wide_convolution_of_small_integers_is_exact(gpu, sizes):
    assert_exact_on_integers(gpu, *sizes, 3, "same")


def assert_exact_on_integers(device, channels, filters, window, padding):
    """These lose nothing in TF32. The first layer shows the gradient of the second's input."""

    def integers(shape):
        return np.random.default_rng(shape).integers(-1, 2, shape).astype(np.float32)

    def make():
        options = {"kernel_initializer": integers, "bias_initializer": integers}
        convolution = nn.Conv2D(filters, window, padding=padding, activation="relu", **options)
        return nn.Sequential([nn.Input((6, 5, 3)), nn.Dense(channels, **options), convolution])

    x, dy = integers((11, 6, 5, 3)), integers((11, *make().output.shape[1:]))
    for expected, found in zip(*passes(make, device, x, dy, True), strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_16_bit_floats_lose_no_range(device, unit):
    """The boards grow along the batch, so that each tile needs a scale of its own."""
    rng = np.random.default_rng(0)
    growth = unit * 4.0 ** np.arange(12).reshape(-1, 1, 1, 1)
    x = (growth * rng.normal(size=(12, 9, 7, 16))).astype("f")
    dy = (rng.normal(size=x.shape) / growth**0.5).astype("f")

    def make():
        nn.set_random_seed(0)
        layers = [nn.Conv2D(16, 3, padding="same", use_bias=False) for _ in range(2)]
        model = nn.Sequential([nn.Input(x.shape[1:]), *layers])
        layers[0].kernel.value[...] /= unit
        assert three_by_three.suits(layers[0], x.shape)
        return model

    (expected, *others), (found, *found_others) = passes(make, device, x, dy, True)
    for pair in [*zip(found, expected, strict=True), *zip(found_others, others, strict=True)]:
        assert np.abs(pair[0] - pair[1]).max() < 2e-3 * np.abs(pair[1]).max()


def residual(channels=5):
    nn.set_random_seed(0)
    board = nn.Input((4, 3, 3))
    x = nn.ReLU()(nn.BatchNormalization()(nn.Dense(channels, use_bias=False)(board)))
    change = nn.BatchNormalization()(nn.Conv2D(channels, 3, padding="same", use_bias=False)(x))
    x = nn.ReLU()(nn.Add()([x, change]))
    x = nn.Concatenate()([nn.GlobalMaxPooling2D()(x), nn.GlobalAveragePooling2D()(x)] * 4)
    x = nn.ReLU()(nn.Add()([nn.BatchNormalization()(x), x]))
    return randomize(nn.Model(board, nn.BatchNormalization()(x)), np.random.default_rng(0))


@pytest.mark.parametrize("training", [False, True])
def test_fused_steps_agree_with_the_plain_path(device, training):
    rng = np.random.default_rng(1)
    x, dy = rng.normal(3, 1, (190, 4, 3, 3)).astype("f"), rng.normal(size=(190, 40)).astype("f")
    assert len(with_kernels(residual().program, training).steps) == (9 if training else 7)
    for expected, found in zip(*passes(residual, device, x, dy, training), strict=True):
        assert_close(found, expected, 2e-4, floor=1e-3)


def test_ties_and_bases_of_all_weights_agree_with_those_of_each(device):
    rng = np.random.default_rng(0)
    place = CPU if device == "cpu" else device
    shapes = (3, 3, 5, 40), (7,), (130, 3), (35, 2)
    values = [rng.normal(size=shape).astype("f") for shape in shapes]
    ties = [Ties(rng.integers(300, size=shapes[0])), None, Ties(np.arange(390) // 7), None]
    bases = [[rng.normal(size=(n, n)).astype("f") for n in eigenbases.axes_of(s)] for s in shapes]
    operands = [Operands(place.put(v), None, [], own) for v, own in zip(values, ties, strict=True)]
    all_bases = AllBases(operands, [list(map(place.put, own)) for own in bases])

    def flat(arrays):
        return np.concatenate([array.ravel() for array in arrays])

    for back in False, True:
        expected = [eigenbases.turned(*pair, back) for pair in zip(values, bases, strict=True)]
        assert_close(
            to_numpy(all_bases.turned(place.put(flat(values)), back)), flat(expected), 1e-5
        )
    AllTies(operands).average(averaged := place.put(flat(values)))
    for own, value in zip(ties[::2], values[::2], strict=True):
        own.average(value)
    assert_close(to_numpy(averaged), flat(values), 1e-6)


@pytest.mark.gpu
def test_threads_share_a_frozen_network_at_any_batch_size(gpu):
    assert suits_graphs(residual().to(gpu).program)
    here, there = residual(64).freeze(), residual(64).to(gpu).freeze()
    rng = np.random.default_rng(2)
    batches = [rng.normal(size=(n, 4, 3, 3)) for n in (1, 128, 129, 40_000, 700, 3, 5000) * 2]
    with ThreadPoolExecutor(4) as pool:
        for x, found in zip(batches, pool.map(there, batches), strict=True):
            assert_close(found, here(x), 5e-3)
    np.testing.assert_array_equal(there(batches[4])[:3], there(batches[4][:3]))
    assert there(batches[0][:0]).shape == (0, 512)


@pytest.mark.gpu
def test_frozen_networks_of_one_shape_keep_their_own_weights(gpu):
    models = [randomize(residual(16), np.random.default_rng(seed)) for seed in range(3)]
    models[2].layers[-1].epsilon = 10.0
    x = np.random.default_rng(0).normal(size=(5, 4, 3, 3))
    expected = [model.predict(x) for model in models]
    frozen = [model.to(gpu).freeze() for model in models]
    frozen[0](np.full((9, 4, 3, 3), 1e30))  # which must not spoil the next batch
    for number in 0, 1, 0, 2, 1:
        assert_close(frozen[number](x), expected[number], 5e-3)


@pytest.mark.gpu
def test_recorded_losses_and_a_shared_layer_agree_with_the_cpu(gpu):
    def make():
        nn.set_random_seed(0)
        board = nn.Input((4, 3, 16))
        shared = nn.Conv2D(16, 3, padding="same", activation="tanh")
        features = nn.Flatten()(shared(shared(board)))
        model = nn.Model(board, [nn.Dense(5, "softmax")(features), nn.Dense(2)(features)])
        model.compile("sgd", ["categorical_crossentropy", "mse"], [1, 3], ["accuracy", None])
        return model

    here, there = make(), make().to(gpu)
    rng = np.random.default_rng(0)
    for _ in range(4):
        x = rng.normal(size=(64, 4, 3, 16))
        y = [rng.dirichlet(np.ones(5), 64), rng.normal(size=(64, 2))]
        weights = [None, rng.random(64)]
        expected = here.train_on_batch(x, y, weights)
        assert there.train_on_batch(x, y, weights) == pytest.approx(expected, rel=2e-3)
    for pair in zip(there.get_weights(), here.get_weights(), strict=True):
        assert_close(*pair, 2e-3)


@pytest.mark.gpu
@pytest.mark.parametrize("optimizer", ["adam", "rmsprop", "sgd"])
def test_replayed_steps_agree_with_the_cpu_and_repeat_exactly(gpu, optimizer):
    models = [residual().to(device) for device in ("cpu", gpu, gpu)]
    losses = []
    for model in models:
        model.compile(optimizer, "mse")
        rng = np.random.default_rng(3)
        losses.append([])
        for step, size in enumerate([32] * 5 + [7] + [32] * 4):
            model.optimizer.learning_rate = 0.002 * (1 + step % 3)
            x, y = rng.normal(size=(size, 4, 3, 3)), rng.normal(size=(size, 40))
            losses[-1].append(model.train_on_batch(x, y))
    assert losses[1] == pytest.approx(losses[0], rel=1e-3)
    for here, there, again in zip(*(model.get_weights() for model in models), strict=True):
        assert_close(there, here, 5e-3, floor=1e-3)
        np.testing.assert_array_equal(there, again)
    assert models[1].optimizer._graph


@pytest.mark.gpu
def test_graphs_give_their_memory_back(gpu):
    pool, used = pytest.importorskip("cupy").get_default_memory_pool(), []
    for _ in range(4):
        model = residual().to(gpu)
        model.compile("adam", "mse")
        model.fit(np.ones((40, 4, 3, 3)), np.ones((40, 40)), 8, verbose=0, validation_split=0.2)
        del model
        gc.collect()
        used.append(pool.used_bytes())
    assert used[-1] == used[1]
