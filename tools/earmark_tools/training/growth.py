"""Carries trained weights into a larger network, which starts by giving the same outputs."""

from collections.abc import Mapping

import torch
from torch import nn

from earmark.errors import EarmarkError
from earmark_tools.training.network import networks_of, outputs
from earmark_tools.training.recipe import Recipe, Sizes

NEW_OUTPUT_BIAS = -12.0  # a new phone starts out unheard
NEW_UNIT_BIAS = -0.7  # a new unit fires about one step in ten


def check_growth(old: Recipe, new: Recipe) -> None:
    def holds(large: Sizes, small: Sizes) -> bool:
        same_blocks = large.dilations[: len(small.dilations)] == small.dilations
        return large.width >= small.width and large.hidden >= small.hidden and same_blocks

    for name, sizes in old.networks.items():
        if not holds(new.networks[name], sizes):
            raise EarmarkError(
                f"the trained {name} can only grow wider, or gain blocks at its end: it has {sizes}"
            )
    if (old.front_end.bands, old.front_end.stack) != (new.front_end.bands, new.front_end.stack):
        raise EarmarkError("a trained network cannot change its bands or stack")
    if lost := set(old.phones) - set(new.phones):
        raise EarmarkError(f"a trained network cannot lose phones: {' '.join(sorted(lost))}")


def grown(trained: Mapping[str, torch.Tensor], old: Recipe, new: Recipe) -> nn.ModuleDict:
    """New units start at random, and no trained unit listens to them yet."""
    check_growth(old, new)
    networks = networks_of(new)
    rows = [outputs(new).index(name) for name in outputs(old)]
    for name, values in networks.state_dict().items():
        before = trained.get(name)
        if before is None:  # of a new block
            if name.endswith("down.weight"):
                values.zero_()
            elif name.endswith("up.bias"):
                values.fill_(NEW_UNIT_BIAS)
        elif name.endswith("head.bias"):
            values.fill_(NEW_OUTPUT_BIAS)[rows] = before.float()
        elif name.endswith("head.weight"):
            values.zero_()[rows, : before.shape[1]] = before.float()
        else:
            if name.endswith("up.bias"):
                values.fill_(NEW_UNIT_BIAS)
            if name.endswith(("up.weight", "down.weight")):
                values[: len(before)] = 0
            values[tuple(map(slice, before.shape))] = before
    return networks
