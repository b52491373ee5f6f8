"""azero.nn against ONNX Runtime and PyTorch: whole networks, float32, equal threads.

All contestants have the same weights, and their answers are compared before they are timed. They
run in alternating rounds. A peer counts in its fastest form. A ratio is the median over the rounds.
"""

import argparse
import io
import multiprocessing
import re
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
import torch

from azero import nn
from azero.agent.networks import NetworkSettings, build_network
from azero.authoring.loading.registry import load_game
from azero.nn.onnx_export import export

from .torch_networks import Classic, ResNet

Run = Callable[[], Any]
LAYOUTS = {"channels first": torch.contiguous_format, "channels last": torch.channels_last}
ROUND_SECONDS = 0.05
PARTS = ["inference", "boards", "training", "memory"]


class Case(NamedTuple):
    blocks: int  # 0 for `classic`
    channels: int
    side: int
    batch: int = 64

    def __str__(self) -> str:
        name = f"{self.blocks}x{self.channels}" if self.blocks else "classic"
        return f"{name} on {self.side}x{self.side}, batch {self.batch}"

    def network(self) -> nn.Model:
        game = load_game(f"xo({self.side},{self.side},3)" if self.blocks else "xo7-slide")
        settings = NetworkSettings(
            kind="resnet" if self.blocks else "classic",
            blocks=self.blocks,
            channels=self.channels,
            policy_channels=0,
            normalize_inputs=False,
        )
        return build_network(game.spec, settings, 0)

    def twin(self, model: nn.Model, layout: Any) -> Any:
        twin = ResNet(model, self.blocks) if self.blocks else Classic(model)
        return twin.to(memory_format=layout)

    def boards(self) -> Any:
        return np.random.default_rng(0).random((self.batch, self.side, self.side, 3), np.float32)


MAIN = [Case(3, 32, 7), Case(5, 64, 7), Case(5, 128, 8)]
BOARDS = [Case(*size, side) for side in (5, 6, 8, 9, 11, 13, 15) for size in ((3, 32), (5, 64))]
OTHERS = [
    Case(0, 64, 7),
    Case(5, 64, 7, 1),
    Case(3, 32, 3),
    Case(3, 32, 19),
    Case(3, 20, 7),
    Case(5, 50, 7),
]


def planes(boards: Any, layout: Any) -> Any:
    return torch.tensor(boards).permute(0, 3, 1, 2).contiguous(memory_format=layout)


def onnx_run(data: bytes, x: Any) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(data, options)
    feed = {session.get_inputs()[0].name: x}
    return lambda: session.run(None, feed)


def inference_runs(case: Case) -> dict[str, Run]:
    model = case.network()
    boards = case.boards()
    frozen = model.freeze(["logits", "value"])
    with_logits = nn.Model(model.input, [model.get_layer("logits").output, model.outputs[1]])
    runs: dict[str, Run] = {"azero": lambda: frozen(boards)}
    runs["ONNX Runtime, our export"] = onnx_run(export(with_logits).SerializeToString(), boards)
    first = planes(boards, torch.contiguous_format)
    file = io.BytesIO()
    torch.onnx.export(case.twin(model, torch.contiguous_format).eval(), first, file, dynamo=False)
    runs["ONNX Runtime, PyTorch's export"] = onnx_run(file.getvalue(), first.numpy())
    for name, layout in LAYOUTS.items():
        x = planes(boards, layout)
        for prepare in (torch.jit.freeze, torch.jit.optimize_for_inference):  # both fold batch norm
            module = prepare(torch.jit.trace(case.twin(model, layout).eval(), x))
            runs[f"PyTorch, {name}, {prepare.__name__}"] = partial(
                torch.no_grad()(module.forward), x
            )
    expected = frozen(boards)
    for run in runs.values():
        for theirs, ours in zip(run(), expected, strict=True):
            np.testing.assert_allclose(theirs, ours, atol=1e-3 * np.abs(ours).max())
    return runs


def training_run(case: Case, threads: int, layout: Any = None) -> Run:
    """One step of Adam, from arrays in memory: ours, or PyTorch's if a layout is given."""
    model = case.network()
    boards = case.boards()
    rng = np.random.default_rng(1)
    pi = rng.dirichlet(np.ones(case.side**2), case.batch).astype(np.float32)
    v = rng.uniform(-1, 1, (case.batch, 1)).astype(np.float32)
    if layout is None:
        model.compile("adam", ["categorical_crossentropy", "mse"], threads=threads)
        return lambda: model.train_on_batch(boards, [pi, v])[0]
    torch.set_num_threads(threads)
    twin = case.twin(model, layout)
    x = planes(boards, layout)
    targets = [torch.tensor(pi), torch.tensor(v)]
    optimizer = torch.optim.Adam(twin.parameters(), fused=True)
    functions = torch.nn.functional

    def step() -> float:
        logits, value = twin(x)
        loss = functions.cross_entropy(logits, targets[0]) + functions.mse_loss(value, targets[1])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    return step


def training_runs(case: Case, threads: int) -> dict[str, Run]:
    runs = {"azero": training_run(case, threads)}
    runs |= {
        f"PyTorch, {name}": training_run(case, threads, layout) for name, layout in LAYOUTS.items()
    }
    losses = [run() for run in runs.values()]
    np.testing.assert_allclose(losses, losses[0], rtol=1e-3)
    return runs


def seconds(run: Run) -> float:
    time.sleep(0.01)  # the last contestant's threads stop spinning
    started = time.perf_counter()
    calls = 0
    while time.perf_counter() - started < ROUND_SECONDS:
        run()
        calls += 1
    return (time.perf_counter() - started) / calls


def race(title: str, runs: dict[str, Run], rounds: int) -> None:
    for run in [*runs.values()] * 2:
        run()
    times = np.array([[seconds(run) for run in runs.values()] for _ in range(rounds)])
    ratios = dict(zip(runs, np.median(times / times[:, :1], axis=0), strict=True))
    cells = [f"{title:42}", f"{1000 * np.median(times[:, 0]):8.2f} ms"]
    for peer in ("ONNX Runtime", "PyTorch"):
        if forms := [ratio for name, ratio in ratios.items() if name.startswith(peer)]:
            cells.append(f"{min(forms):.2f}x {peer}")
    print("  ".join(cells), flush=True)


def peak_megabytes(case: Case, layout_name: str | None) -> float:
    """What three steps add to the peak resident memory of a fresh process. Linux only."""

    def status(field: str) -> float:
        return (
            int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
        )

    layout = LAYOUTS[layout_name] if layout_name else None
    training_run(Case(1, 8, case.side, 32), 2, layout)()  # loads the library's code
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = status("VmRSS")
    step = training_run(case, 2, layout)
    for _ in range(3):
        step()
    return status("VmHWM") - before


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=11)


def run(options: argparse.Namespace) -> None:
    warnings.simplefilter("ignore")  # PyTorch's tracer is wordy
    torch.set_num_threads(1)
    for part, cases in (("inference", MAIN + OTHERS), ("boards", BOARDS)):
        for case in cases if part in options.parts else []:
            race(f"inference, {case}", inference_runs(case), options.rounds)
    steps = [case._replace(batch=batch) for case in MAIN for batch in (64, 256)]
    for case in steps if "training" in options.parts else []:
        for threads in (1, 2):
            race(f"step, {case}, {threads} threads", training_runs(case, threads), options.rounds)
    spawn = multiprocessing.get_context("spawn")
    for case in steps if "memory" in options.parts else []:
        with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
            ours, *theirs = pool.map(peak_megabytes, [case] * 3, [None, *LAYOUTS])
        print(f"memory, {case}: {ours:.0f} MB, PyTorch {min(theirs):.0f} MB", flush=True)
