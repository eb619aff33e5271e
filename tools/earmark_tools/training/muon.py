"""Muon (Jordan and others, 2024): momentum, with each matrix's update made nearly orthogonal.

PyTorch's own version always works in bfloat16, which many CPUs only emulate. This one follows autocast.
"""

from collections.abc import Iterable, Sequence

import torch

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5


def orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """Of [matrices, rows, columns], each by itself.

    Each unit, along the longer side, counts alike. Or those that seldom fire, as new ones do, hardly learn.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    lengths = matrices.square().sum(1, keepdim=True).mul_(matrices.shape[2]).sqrt_()
    x = (matrices / (lengths + 1e-12)).contiguous()
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon(torch.optim.Optimizer):
    """Updates are scaled to the size of AdamW's, so that the two can share a rate."""

    def __init__(
        self, groups: Iterable[Sequence[torch.Tensor]], lr: float, weight_decay: float, momentum: float
    ) -> None:
        """The matrices of a group have one shape, and are updated together."""
        settings = {"lr": lr, "weight_decay": weight_decay, "momentum": momentum}
        super().__init__([{"params": matrices} for matrices in groups], settings)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            gradients = torch.stack([matrix.grad for matrix in group["params"]])
            velocity = self.state[group["params"][0]].setdefault("velocity", torch.zeros_like(gradients))
            velocity.lerp_(gradients, 1 - group["momentum"])
            updates = orthogonalised(gradients.lerp(velocity, group["momentum"])).float()
            updates *= 0.2 * max(gradients.shape[1:]) ** 0.5
            updates.add_(torch.stack(group["params"]), alpha=group["weight_decay"])
            for matrix, update in zip(group["params"], updates, strict=True):
                matrix.sub_(update, alpha=group["lr"])
