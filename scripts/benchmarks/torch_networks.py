"""azero's two networks as a PyTorch user would write them, for the benchmarks."""

from typing import Any

import numpy as np
import torch
from torch import nn

from azero.nn import Model

Outputs = tuple[Any, Any]  # logits and value


def _convolution(source: Any, norm: Any = None) -> list[Any]:
    rows, _, inputs, outputs = source.kernel.shape
    layer = nn.Conv2d(inputs, outputs, rows, padding=int(source.window.same), bias=False)
    layer.weight.data = torch.tensor(source.kernel.value.transpose(3, 2, 0, 1).copy())
    return [layer] if norm is None else [layer, _norm(norm, nn.BatchNorm2d)]


def _norm(source: Any, kind: Any, order: Any = slice(None)) -> Any:
    layer = kind(source.gamma.shape[0], eps=source.epsilon)
    targets = layer.weight, layer.bias, layer.running_mean, layer.running_var
    for target, value in zip(targets, source.get_weights(), strict=True):
        target.data = torch.tensor(value[order])
    return layer


def _dense(source: Any, order: Any = slice(None)) -> Any:
    layer = nn.Linear(*source.kernel.shape)
    layer.weight.data = torch.tensor(source.kernel.value[order].T.copy())
    layer.bias.data = torch.tensor(source.bias.value)
    return layer


class ResNet(nn.Module):  # type: ignore[misc]
    def __init__(self, model: Model, blocks: int) -> None:
        super().__init__()
        get = model.get_layer

        def normalised(name: str) -> Any:
            return nn.Sequential(*_convolution(get(name), get(f"{name}_norm")))

        self.stem = normalised("stem")
        self.firsts = nn.ModuleList(normalised(f"block{n}_a") for n in range(blocks))
        self.seconds = nn.ModuleList(normalised(f"block{n}_b") for n in range(blocks))
        cells = _dense(get("cell_logits"))
        self.policy = nn.Conv2d(cells.in_features, 1, 1)
        self.policy.weight.data = cells.weight.data[..., None, None]
        self.policy.bias = cells.bias
        self.norm = _norm(get("pooled_norm"), nn.BatchNorm1d)
        self.hidden = _dense(get("value_hidden"))
        self.value = _dense(get("value"))

    def forward(self, x: Any) -> Outputs:
        x = self.stem(x).relu_()
        for first, second in zip(self.firsts, self.seconds, strict=True):
            x = second(first(x).relu_()).add_(x).relu_()
        pooled = self.norm(torch.cat([x.mean((2, 3)), x.amax((2, 3))], 1))
        return self.policy(x).flatten(1), self.value(self.hidden(pooled).relu_()).tanh()


class Classic(nn.Module):  # type: ignore[misc]
    def __init__(self, model: Model) -> None:
        super().__init__()
        get = model.get_layer
        layers = []
        for n in range(4):
            layers += [*_convolution(get(f"conv{n}")), nn.ReLU(inplace=True)]
            layers.append(_norm(get(f"conv{n}_norm"), nn.BatchNorm2d))
        shape = get("conv3").output.shape[1:]
        order = np.arange(np.prod(shape)).reshape(shape).transpose(2, 0, 1).ravel()
        layers += [nn.Flatten(), _norm(get("cells_norm"), nn.BatchNorm1d, order)]
        layers += [_dense(get("dense0"), order), nn.ReLU(inplace=True)]
        layers += [_norm(get("dense0_norm"), nn.BatchNorm1d), _dense(get("dense1"))]
        self.body = nn.Sequential(*layers, nn.ReLU(inplace=True))
        self.policy = _dense(get("logits"))
        self.value = _dense(get("value"))

    def forward(self, x: Any) -> Outputs:
        x = self.body(x)
        return self.policy(x), self.value(x).tanh()
