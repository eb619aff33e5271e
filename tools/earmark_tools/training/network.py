"""The network in PyTorch. `weights.py` holds the same sums in numpy."""

import numpy as np
import torch
from torch import nn

from earmark_tools.training import weights
from earmark_tools.training.depthwise import TAPS, depthwise
from earmark_tools.training.recipe import Recipe, Sizes
from earmark_tools.training.sparse_layer import mixed


class Block(nn.Module):
    def __init__(self, width: int, hidden: int, dilation: int, sparsity: float) -> None:
        super().__init__()
        self.dilation, self.sparsity = dilation, sparsity
        self.taps = nn.Parameter(torch.randn(TAPS, width) / TAPS**0.5)
        self.norm = nn.BatchNorm1d(width, momentum=0.01)
        self.up = nn.Linear(width, hidden)
        self.down = nn.Linear(hidden, width, bias=False)
        self.down.weight.data = self.down.weight.data.T.contiguous().T  # a unit's weights lie together

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = depthwise(x, self.taps, self.dilation).flatten(0, 1)
        return mixed(x.flatten(0, 1), self.norm(y), self.up, self.down, self.sparsity).view_as(x)

    def folded(self) -> weights.Block:
        assert self.norm.running_mean is not None and self.norm.running_var is not None
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        shift = self.norm.bias - gain * self.norm.running_mean
        taps = _array(self.taps * gain)
        return weights.Block(self.dilation, taps, _array(shift), _linear(self.up), _linear(self.down))


class Network(nn.Module):
    def __init__(self, recipe: Recipe, sizes: Sizes) -> None:
        super().__init__()
        self.stem = nn.Linear(recipe.front_end.stack * recipe.front_end.bands, sizes.width)
        self.blocks = nn.ModuleList(
            Block(sizes.width, sizes.hidden, dilation, sizes.sparsity) for dilation in sizes.dilations
        )
        self.head = nn.Linear(sizes.width, len(outputs(recipe)))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        x = self.stem(features)
        for block in self.blocks:
            x = block(x)
        return self.head(x).float()

    def folded(self) -> weights.Weights:
        blocks = tuple(block.folded() for block in self.blocks if isinstance(block, Block))
        return weights.Weights(_linear(self.stem), blocks, _linear(self.head))


def outputs(recipe: Recipe) -> list[str]:
    """The frame head, then the CTC head with its blank last."""
    return [f"{head} {phone}" for head in ("frame", "CTC") for phone in recipe.phones] + ["blank"]


def networks_of(recipe: Recipe) -> nn.ModuleDict:
    return nn.ModuleDict({name: Network(recipe, sizes) for name, sizes in recipe.networks.items()})


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


def _linear(layer: nn.Linear) -> weights.Linear:
    bias = np.zeros(layer.out_features, np.float32) if layer.bias is None else _array(layer.bias)
    return weights.Linear(_array(layer.weight), bias)
