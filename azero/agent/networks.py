"""The networks. Each has the outputs `policy` and `value`, and a layer named `logits`."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from azero import nn
from azero.errors import InputError
from azero.game.base import GameSpec
from azero.game.layout import Columns
from azero.nn.graph import Tensor
from azero.settings import Settings

_MOMENTUM = 0.9  # at Keras's 0.99, a short run would play with stale statistics
_VALUE_UNITS = 64
_CLASSIC_SHRINKAGE = 4  # cells lost to its two valid convolutions


class NetworkSettings(Settings, frozen=True):
    kind: Literal["resnet", "classic"] = "resnet"
    blocks: Annotated[int, Meta(ge=0, le=40)] = 3
    channels: Annotated[int, Meta(ge=1, le=512)] = 32


def build_network(spec: GameSpec, settings: NetworkSettings, seed: int) -> nn.Model:
    parts = _Parts(seed)
    board = nn.Input(spec.observation_shape, name="board")
    body = _resnet if settings.kind == "resnet" else _classic
    logits, features = body(parts, board, spec, settings)
    value = parts.dense("value", features, spec.value_count, "tanh", gain=0.01)
    return nn.Model(board, [nn.Softmax(name="policy")(logits), value], name=settings.kind)


class _Parts:
    """Makes named layers, with weights that follow from one seed."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def _initializer(self, gain: float) -> nn.VarianceScaling:
        return nn.VarianceScaling(gain, seed=int(self._rng.integers(2**63)))

    def dense(
        self, name: str, x: Tensor, units: int, activation: str | None = None, gain: float = 2.0
    ) -> Tensor:
        return nn.Dense(units, activation, kernel_initializer=self._initializer(gain), name=name)(x)

    def convolution(
        self,
        name: str,
        x: Tensor,
        filters: int,
        padding: str = "same",
        activation: str | None = None,
    ) -> Tensor:
        return nn.Conv2D(
            filters,
            3,
            padding=padding,
            activation=activation,
            use_bias=False,
            kernel_initializer=self._initializer(2.0),
            name=name,
        )(x)

    def norm(self, x: Tensor) -> Tensor:
        return nn.BatchNormalization(momentum=_MOMENTUM, name=f"{x.name}_norm")(x)

    def relu(self, x: Tensor) -> Tensor:
        return nn.ReLU(name=f"{x.name}_relu")(x)


def _resnet(
    parts: _Parts, board: Tensor, spec: GameSpec, settings: NetworkSettings
) -> tuple[Tensor, Tensor]:
    def normalised(name: str, x: Tensor) -> Tensor:
        return parts.norm(parts.convolution(name, x, settings.channels))

    x = parts.relu(normalised("stem", board))
    for block in range(settings.blocks):
        change = normalised(f"block{block}_b", parts.relu(normalised(f"block{block}_a", x)))
        x = parts.relu(nn.Add(name=f"block{block}")([x, change]))
    pools = nn.GlobalAveragePooling2D(name="mean")(x), nn.GlobalMaxPooling2D(name="max")(x)
    pooled = nn.Concatenate(name="pooled")(pools)
    return _policy_head(parts, x, spec), parts.dense("value_hidden", pooled, _VALUE_UNITS, "relu")


def _policy_head(parts: _Parts, x: Tensor, spec: GameSpec) -> Tensor:
    """Where moves belong to cells, all cells share one head, which learns far sooner."""
    layout = spec.layout
    if layout is None:
        return parts.dense("logits", nn.Flatten(name="cells")(x), spec.actions, gain=0.01)
    if isinstance(layout, Columns):  # a column scores as its best cell does
        scores = parts.dense("cell_logits", x, 1, gain=0.01)
        grid = nn.Reshape((layout.rows, layout.columns), name="grid")(scores)
        return nn.GlobalMaxPooling1D(name="logits")(grid)
    per_cell = spec.actions // (layout.rows * layout.columns)
    return nn.Flatten(name="logits")(parts.dense("cell_logits", x, per_cell, gain=0.01))


def _classic(
    parts: _Parts, board: Tensor, spec: GameSpec, settings: NetworkSettings
) -> tuple[Tensor, Tensor]:
    if min(spec.observation_shape[:2]) <= _CLASSIC_SHRINKAGE:
        raise InputError(
            f"network.kind 'classic' needs a board of at least 5x5, which {spec.name} is not."
        )
    x = board
    for number, padding in enumerate(["same", "same", "valid", "valid"]):
        x = parts.norm(parts.convolution(f"conv{number}", x, settings.channels, padding, "relu"))
    x = nn.Flatten(name="cells")(x)
    for number, units in enumerate([1024, 512]):
        x = parts.dense(f"dense{number}", parts.norm(x), units, "relu")
    return parts.dense("logits", x, spec.actions, gain=0.01), x
