"""The built-in networks. Each has the outputs `policy` and `value`, and training may add more."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from azero import nn
from azero.agent.outputs import OUTLOOK
from azero.agent.own_network import build_own
from azero.authoring.loading.sources import Reference
from azero.core.limits import MAX_ACTIVATIONS, MAX_WEIGHTS
from azero.core.settings import Settings
from azero.errors import InputError, suggestion
from azero.game.base import Game
from azero.game.layout import Columns, Layout
from azero.game.scales import fit_input_scale
from azero.game.spec import GameSpec
from azero.nn.layer import Tensor

SAVED = "saved"  # the kind of a network that `azero.nn` saved, and that a run has started from
BUILT_IN = "resnet", "classic"

_MOMENTUM = 0.9  # at Keras's 0.99, a short run would play with stale statistics
_FIRST_CHANGE = 0.2  # a block that starts near the identity learns sooner
_INPUT_SCALE = "board_norm"
_VALUE_UNITS = 64
# The narrow places of a policy head that knows no layout.
_POLICY_PLANES = 4
_POLICY_UNITS = 64
_MOST_EXTRA_MOVES = 4
_CLASSIC_UNITS = 1024, 512
_CLASSIC_SHRINKAGE = 4  # cells lost to its two valid convolutions


class NetworkSettings(Settings, frozen=True):
    kind: str
    blocks: Annotated[int, Meta(ge=0, le=40)]
    channels: Annotated[int, Meta(ge=1, le=512)]
    policy_channels: Annotated[int, Meta(ge=0, le=512)]
    normalize_inputs: bool

    @property
    def is_own(self) -> bool:
        return self.kind not in BUILT_IN


def anchored_kind(kind: str, folder: Path = Path()) -> str:
    """Return a `network.kind` with the full path of any file in it, as seen from the folder."""
    if kind in (*BUILT_IN, SAVED):
        return kind
    if reference := Reference.parse(kind.strip(), folder):
        return str(reference)
    raise InputError(
        f"'network.kind' cannot be {kind!r}. {suggestion(kind, BUILT_IN)} "
        "For a network of your own, write FILE.py:build."
    )


def require_within_limits(
    shape: tuple[int, ...], actions: int, settings: NetworkSettings, batch_size: int
) -> None:
    """Refuse a network that is too large, by a count that allocates nothing."""
    *board, planes = shape
    cells = math.prod(board)
    channels = settings.channels
    is_classic = settings.kind == "classic"
    layers = 4 if is_classic else 1 + 2 * settings.blocks
    weights = (9 if board else 1) * channels * (planes + (layers - 1) * channels)
    if is_classic:
        weights += cells * channels * _CLASSIC_UNITS[0] + _CLASSIC_UNITS[1] * actions
    activations = batch_size * (cells * (planes + layers * channels) + actions)
    _require_size(weights, activations, "Lower 'network.channels' or 'network.blocks'.")


def require_own_within_limits(network: nn.Model, batch_size: int) -> None:
    steps = network.program.fused(False, lambda step: True).steps
    numbers = sum(math.prod(network.program.shapes[step.output][1:]) for step in steps)
    _require_size(network.count_params(), batch_size * numbers, "Make its layers smaller.")


def _require_size(weights: int, activations: int, advice: str) -> None:
    if weights > MAX_WEIGHTS:
        raise InputError(
            f"This network would have about {weights:,} weights, and the limit is {MAX_WEIGHTS:,}. "
            + advice
        )
    if activations > MAX_ACTIVATIONS:
        raise InputError(
            f"A training step would hold about {activations:,} numbers, and the limit is "
            f"{MAX_ACTIVATIONS:,}. Lower 'training.batch_size', or the network's size."
        )


def untrained_network(game: Game, settings: NetworkSettings, seed: int) -> nn.Model:
    network = build_network(game.spec, settings, seed)
    if settings.normalize_inputs and (scale := fit_input_scale(game)):
        offset, unit = scale
        layer = network.get_layer(_INPUT_SCALE)
        layer.set_weights([1 / unit, np.zeros_like(unit), offset, np.ones_like(unit)])
    return network


def build_network(spec: GameSpec, settings: NetworkSettings, seed: int) -> nn.Model:
    if settings.kind == SAVED:
        raise InputError(f"'network.kind' is '{SAVED}', so give the network's file with --from.")
    if reference := Reference.parse(settings.kind):
        return build_own(reference, spec, seed)[0]
    parts = _Parts(seed)
    board = nn.Input(spec.observation_shape, name="board")
    is_flat = len(spec.observation_shape) == 1
    body = _classic if settings.kind == "classic" else _dense_resnet if is_flat else _resnet
    inputs = board
    if settings.normalize_inputs:  # frozen, so it applies the scale that `untrained_network` sets
        inputs = nn.BatchNormalization(trainable=False, name=_INPUT_SCALE)(board)
    logits, features = body(parts, inputs, spec, settings)
    value = parts.dense("value", features, spec.value_count, "tanh", gain=0.01)
    return nn.Model(board, [nn.Softmax(name="policy")(logits), value], name=settings.kind)


def with_outlook(network: nn.Model) -> nn.Model:
    """Add the output `outlook` to a `resnet`, beside its value."""
    if network.name != "resnet":
        return network
    features = network.get_layer("value_hidden").output
    outlook = nn.Dense(OUTLOOK, kernel_initializer="zeros", name="outlook")(features)
    return nn.Model(network.input, [*network.outputs, outlook], name=network.name)


def with_auxiliary_head(network: nn.Model) -> nn.Model:
    """Add an ownership-like head for training, which predicts how each cell will change."""
    if network.name != "resnet" or len(network.input.shape) == 2:
        return network
    planes = network.input.shape[-1]
    relus = [layer for layer in network.layers if isinstance(layer, nn.ReLU)]
    cells = [layer for layer in relus if not layer.name.startswith("policy")][-1].output
    changes = nn.Dense(planes, kernel_initializer="zeros", name="changes")(cells)
    model = nn.Model(network.input, [*network.outputs, changes], name=network.name)
    return model.to(network.program.device)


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

    def convolution(self, name: str, x: Tensor, filters: int, **options: Any) -> Tensor:
        options |= {"use_bias": False, "kernel_initializer": self._initializer(2.0), "name": name}
        return nn.Conv2D(filters, 3, **options)(x)

    def norm(self, x: Tensor, scale: float = 1.0) -> Tensor:
        layer = nn.BatchNormalization(momentum=_MOMENTUM, name=f"{x.name}_norm")
        y: Tensor = layer(x)
        layer.gamma.value[...] = scale
        return y

    def relu(self, x: Tensor) -> Tensor:
        return nn.ReLU(name=f"{x.name}_relu")(x)


def _tower(parts: _Parts, x: Tensor, blocks: int, mix: Callable[[str, Tensor], Tensor]) -> Tensor:
    x = parts.relu(parts.norm(mix("stem", x)))
    for block in range(blocks):
        inner = parts.relu(parts.norm(mix(f"block{block}_a", x)))
        change = parts.norm(mix(f"block{block}_b", inner), _FIRST_CHANGE)
        x = parts.relu(nn.Add(name=f"block{block}")([x, change]))
    return x


def _pooled(name: str, x: Tensor) -> Tensor:
    mean = nn.GlobalAveragePooling2D(name=f"{name}_mean")(x)
    pooled: Tensor = nn.Concatenate(name=name)([mean, nn.GlobalMaxPooling2D(name=f"{name}_max")(x)])
    return pooled


def _resnet(
    parts: _Parts, board: Tensor, spec: GameSpec, settings: NetworkSettings
) -> tuple[Tensor, Tensor]:
    convolution = partial(parts.convolution, filters=settings.channels, padding="same")
    x = _tower(parts, board, settings.blocks, convolution)
    # Uncentred, these all move the value the same way, and a high rate saturates its tanh.
    pooled = parts.norm(_pooled("pooled", x))
    if settings.policy_channels:
        x = _with_whole_board(parts, x, pooled, settings.policy_channels)
    layout = spec.layout
    if layout and (layout.rows, layout.columns) == spec.observation_shape[:2]:
        logits = _layout_head(parts, x, pooled, layout)
    else:
        logits = _general_head(parts, x, pooled, spec)
    return logits, parts.dense("value_hidden", pooled, _VALUE_UNITS, "relu")


def _with_whole_board(parts: _Parts, x: Tensor, pooled: Tensor, channels: int) -> Tensor:
    """Give each cell features that depend on the whole board too, as KataGo's policy head does."""
    own = parts.dense("policy_cells", x, channels)
    shared = parts.dense("policy_board", pooled, channels, gain=0.5)
    return parts.relu(nn.Add(name="policy_sum")([own, shared]))


def _dense_resnet(
    parts: _Parts, board: Tensor, spec: GameSpec, settings: NetworkSettings
) -> tuple[Tensor, Tensor]:
    dense = partial(parts.dense, units=settings.channels)
    x = _tower(parts, board, settings.blocks, dense)
    logits = parts.dense("logits", x, spec.actions, gain=0.01)
    return logits, parts.dense("value_hidden", x, _VALUE_UNITS, "relu")


def _layout_head(parts: _Parts, x: Tensor, pooled: Tensor, layout: Layout) -> Tensor:
    """Where moves belong to cells, all cells share one head, which learns far sooner."""
    extra = layout.actions - layout.grid_moves
    if not isinstance(layout, Columns):
        return _cell_head(parts, "logits", x, pooled, layout.grid_moves, extra)
    scores = parts.dense("cell_logits", x, 1, gain=0.01)
    grid = nn.Reshape((layout.rows, layout.columns), name="grid")(scores)
    # A column scores as its best cell does.
    return _with_extra(parts, "logits", nn.GlobalMaxPooling1D, grid, pooled, extra)


def _general_head(parts: _Parts, x: Tensor, pooled: Tensor, spec: GameSpec) -> Tensor:
    """Most games number their moves cell by cell. A dense head covers those that do not."""
    cells = math.prod(spec.observation_shape[:2])
    extra = spec.actions % cells
    name = "dense_logits"
    is_plausible = spec.actions >= cells and extra <= _MOST_EXTRA_MOVES
    planes = nn.Flatten(name="cells")(parts.dense("policy_planes", x, _POLICY_PLANES))
    joined = nn.Concatenate(name="policy_features")([planes, pooled])
    hidden = parts.dense("policy_hidden", joined, _POLICY_UNITS, "relu")
    logits = parts.dense(name if is_plausible else "logits", hidden, spec.actions, gain=0.01)
    if not is_plausible:
        return logits
    guess = _cell_head(parts, "guess", x, pooled, spec.actions - extra, extra)
    return nn.Add(name="logits")([logits, guess])


def _cell_head(
    parts: _Parts, name: str, x: Tensor, pooled: Tensor, moves: int, extra: int
) -> Tensor:
    scores = parts.dense("cell_logits", x, moves // math.prod(x.shape[1:3]), gain=0.01)
    return _with_extra(parts, name, nn.Flatten, scores, pooled, extra)


def _with_extra(
    parts: _Parts, name: str, gather: type[nn.Layer], scores: Tensor, pooled: Tensor, extra: int
) -> Tensor:
    """Flatten the scores on the grid, and append those of moves such as a pass."""
    on_grid: Tensor = gather(name="grid_logits" if extra else name)(scores)
    if not extra:
        return on_grid
    others = parts.dense("extra_logits", pooled, extra, gain=0.01)
    return nn.Concatenate(name=name)([on_grid, others])


def _classic(
    parts: _Parts, board: Tensor, spec: GameSpec, settings: NetworkSettings
) -> tuple[Tensor, Tensor]:
    if min(spec.observation_shape[:-1], default=0) <= _CLASSIC_SHRINKAGE:
        raise InputError(
            f"network.kind 'classic' needs a board of at least 5x5, which {spec.name} is not."
        )
    x = board
    for number, padding in enumerate(["same", "same", "valid", "valid"]):
        options = {"padding": padding, "activation": "relu"}
        x = parts.norm(parts.convolution(f"conv{number}", x, settings.channels, **options))
    x = nn.Flatten(name="cells")(x)
    for number, units in enumerate(_CLASSIC_UNITS):
        x = parts.dense(f"dense{number}", parts.norm(x), units, "relu")
    return parts.dense("logits", x, spec.actions, gain=0.01), x
