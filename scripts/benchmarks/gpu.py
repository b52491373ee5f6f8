"""The GPU path: checked against the CPU, then timed beside PyTorch and beside the CPU path.

It needs CuPy. Without PyTorch, it times azero alone. Where azero's dependencies are installed but
azero is not, run `python -m scripts.benchmarks gpu` from the checkout.
Contestants run in turn, from and to arrays on the host, and a ratio is the median over the rounds.
"""

import argparse
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from statistics import median
from typing import Any

import numpy as np

from azero import nn
from azero.agent.networks import NetworkSettings, build_network
from azero.authoring.loading.registry import load_game
from azero.errors import InputError
from azero.nn import devices
from azero.parallel.threads import core_count
from azero.training.selfplay.games import SelfPlay
from azero.training.settings.request import load_config
from azero.training.state import new_agent

Measure = Callable[[], float]  # gives a speed

GAME = "games.xo:xo7"
TORCH_DEVICE = "cuda"
CHECKED_BOARDS = 32


def network(options: argparse.Namespace, device: str) -> nn.Model:
    settings = NetworkSettings(
        kind="resnet",
        blocks=options.blocks,
        channels=options.channels,
        policy_channels=0,
        normalize_inputs=False,
    )
    model = build_network(load_game(GAME).spec, settings, 0).to(device)
    model.compile("adam", ["categorical_crossentropy", "mse"])
    return model


def examples(count: int) -> tuple[Any, list[Any]]:
    rng = np.random.default_rng(0)
    targets = rng.dirichlet(np.ones(49), count), rng.uniform(-1, 1, (count, 1))
    return rng.random((count, 7, 7, 3), np.float32), [t.astype(np.float32) for t in targets]


def require_close(what: str, found: Any, expected: Any, tolerance: float) -> None:
    found, expected = (np.concatenate([np.ravel(a) for a in each]) for each in (found, expected))
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    print(f"{what}: off by {error:.1e}")
    if not error <= tolerance:
        sys.exit(f"That is more than {tolerance}, so nothing is timed.")


def check(options: argparse.Namespace) -> None:
    models = [network(options, device) for device in ("cuda", "cpu")]
    boards, targets = examples(CHECKED_BOARDS)
    found, expected = (model.freeze(["logits", "value"])(boards) for model in models)
    require_close("outputs against the CPU", found, expected, 1e-3)
    found, expected = (model.compute_gradients(boards, targets)[1].values() for model in models)
    require_close("gradients against the CPU", found, expected, 2e-2)  # a ReLU may tip over


def torch_runs(options: argparse.Namespace) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """Inference and a training step, eager and with PyTorch's default precision."""
    torch = import_module("torch")
    twins = import_module(".torch_networks", __package__)
    torch.backends.cudnn.benchmark = True
    player, learner = (
        twins.ResNet(network(options, "cpu"), options.blocks).to(
            TORCH_DEVICE, memory_format=torch.channels_last
        )
        for _ in range(2)
    )
    optimizer = torch.optim.Adam(learner.parameters(), fused=True)
    losses = torch.nn.functional
    boards, targets = examples(options.batch)
    player.eval()

    def send(array: Any) -> Any:
        return torch.from_numpy(array).to(TORCH_DEVICE)

    def infer() -> list[Any]:
        with torch.inference_mode():
            return [y.cpu().numpy() for y in player(send(boards).permute(0, 3, 1, 2))]

    def step() -> float:
        logits, value = learner(send(boards).permute(0, 3, 1, 2))
        pi, v = map(send, targets)
        loss = losses.cross_entropy(logits, pi) + losses.mse_loss(value, v)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    return infer, step


def boards_a_second(run: Callable[[], Any], options: argparse.Namespace) -> Measure:
    """Each run ends by reading a result. A step's update may still be going on, until the next."""

    def measure() -> float:
        started = time.perf_counter()
        runs = 0
        while not runs or time.perf_counter() - started < options.seconds:
            run()
            runs += 1
        return float(runs * options.batch / (time.perf_counter() - started))

    return measure


def simulations_a_second(options: argparse.Namespace, device: str, cores: int) -> Measure:
    """With the cache off, and as many games as keep the device's batches full."""
    size = {"network.blocks": options.blocks, "network.channels": options.channels}
    overrides = {"device": device, "search.sims": 16, "selfplay.cache_mb": 0}
    config = load_config(GAME, size | overrides)
    selfplay = SelfPlay.of(config, new_agent(config, load_game(GAME)))
    ids = np.arange(cores * (16 if device == "cpu" else config.resources.parallel))

    def measure() -> float:
        games = selfplay.play(ids, cores)
        return games.simulations / (games.finished - games.started)

    return measure


def race(title: str, contestants: dict[str, Measure], rounds: int) -> None:
    speeds = [[measure() for measure in contestants.values()] for _ in range(1 + rounds)][1:]
    print(f"{title} a second")  # the round that was dropped has compiled everything
    for place, name in enumerate(contestants):
        ratio = f", azero on the GPU is {median(s[0] / s[place] for s in speeds):.2f} times that"
        print(f"  {name}: {median(s[place] for s in speeds):,.0f}{ratio if place else ''}")


def describe_card() -> str:
    cupy = import_module("cupy")
    card = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    return f"{card}, CuPy {cupy.__version__}, {core_count()} CPU cores"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, value in {"blocks": 5, "channels": 128, "batch": 1024, "rounds": 5}.items():
        parser.add_argument(f"--{name}", type=int, default=value)
    parser.add_argument(
        "--seconds", type=float, default=0.8, help="of a round of inference or steps"
    )


def run(options: argparse.Namespace) -> None:
    try:
        devices.resolve("cuda")
    except InputError as error:
        sys.exit(str(error))
    print(f"{describe_card()}; {options.blocks}x{options.channels} on 7x7, batch {options.batch}")
    check(options)

    model = network(options, "cuda")
    boards, targets = examples(options.batch)
    frozen = model.freeze(["logits", "value"])
    runs: dict[str, tuple[Callable[[], Any], ...]] = {
        "azero on the GPU": (lambda: frozen(boards), lambda: model.train_on_batch(boards, targets))
    }
    if find_spec("torch"):
        runs["PyTorch"] = torch_runs(options)
        require_close("outputs against PyTorch", frozen(boards), runs["PyTorch"][0](), 2e-2)
    for place, title in enumerate(["Inference: boards", "Training: examples"]):
        contestants = {name: boards_a_second(own[place], options) for name, own in runs.items()}
        race(title, contestants, options.rounds)

    places = {"the GPU": ("cuda", core_count()), "all CPU cores": ("cpu", core_count())}
    if core_count() > 2:
        places["two CPU cores"] = "cpu", 2
    contestants = {f"azero on {k}": simulations_a_second(options, *v) for k, v in places.items()}
    race("Self-play: simulations", contestants, options.rounds)
