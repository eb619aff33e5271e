"""A block's two layers. Few of its units fire at once, so a CPU trains it far faster by visiting only those.

A penalty on each firing keeps them few, which also speeds up the runtime.
"""

from typing import Any

import torch
from torch import Tensor, nn

from earmark.runtime.sparse import SparsePass, can_train
from earmark_tools.training.arrays import shared

KNEE = 0.25  # the penalty is log(1 + level / KNEE), so it silences faint units and spares strong ones


def mixed(stream: Tensor, x: Tensor, up: nn.Linear, down: nn.Linear, sparsity: float) -> Tensor:
    """stream + down(relu(up(x))), for [steps, width]. The gradient has the penalty, averaged over steps."""
    fits = x.is_cpu and x.dtype == torch.bfloat16 and can_train(up.in_features, up.out_features)
    layer = sparse if fits else dense
    return layer(stream, x, up.weight, up.bias, down.weight.T, sparsity / len(x))


def dense(stream: Tensor, x: Tensor, up: Tensor, bias: Tensor, down: Tensor, penalty: float) -> Tensor:
    """Both matrices have a row for each unit."""
    levels = torch.addmm(bias, x, up.T).relu_()
    return torch.addmm(stream, _Penalised.apply(levels, penalty) if penalty else levels, down)


class _Penalised(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, levels: Tensor, penalty: float) -> Tensor:
        ctx.save_for_backward(levels)
        ctx.penalty = penalty
        return levels.view_as(levels)

    @staticmethod
    def backward(ctx: Any, *pulls: Tensor) -> tuple[Tensor, None]:
        return pulls[0] + ctx.penalty / (ctx.saved_tensors[0] + KNEE), None


class _Sparse(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, stream: Tensor, x: Tensor, up: Tensor, bias: Tensor, down: Tensor, penalty: float
    ) -> Tensor:
        output = stream.clone(memory_format=torch.contiguous_format)
        ctx.sparse_pass = SparsePass(*map(shared, (output, x, up.bfloat16(), bias, down.bfloat16())))
        ctx.penalty, ctx.shapes = penalty, {"up": up.shape, "bias": bias.shape, "down": down.shape}
        return output

    @staticmethod
    def backward(ctx: Any, *pulls: Tensor) -> tuple[Tensor | None, ...]:
        found = {"input": pulls[0].new_empty(pulls[0].shape)}
        found |= {name: torch.zeros(shape) for name, shape in ctx.shapes.items()}
        arrays = {name: shared(each) for name, each in found.items()}
        ctx.sparse_pass.backward(ctx.penalty, KNEE, output=shared(pulls[0]), **arrays)
        return pulls[0], *found.values(), None


sparse = _Sparse.apply
