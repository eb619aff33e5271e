"""A block's two layers. Few of its units fire at once, so a CPU trains it far faster by visiting only those.

A penalty on each firing keeps them few, which also speeds up the runtime.
"""

from functools import cache, lru_cache
from typing import Any

import torch
from torch import Tensor, nn

from earmark.runtime._native import ffi, lib

KNEE = 0.25  # the penalty is log(1 + level / KNEE), so it silences faint units and spares strong ones


def mixed(stream: Tensor, x: Tensor, up: nn.Linear, down: nn.Linear, sparsity: float) -> Tensor:
    """stream + down(relu(up(x))), for [steps, width]. The gradient has the penalty, averaged over steps."""
    fits = x.shape[1] == lib.EM_SPARSE_WIDTH and up.out_features % lib.EM_SPARSE_UNITS == 0
    layer = sparse if fits and x.is_cpu and x.dtype == torch.bfloat16 and _usable() else dense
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
        steps, units = len(x), len(up)
        ctx.penalty, ctx.arrays = (
            penalty,
            {
                "input": x.contiguous(),
                "up": up.bfloat16().contiguous(),
                "down": down.bfloat16().contiguous(),
                "bias": bias,
                "firings": _scratch("firings", 4 * steps * units),
                "starts": torch.empty(steps + 1, dtype=torch.int32),
                "scratch": _scratch("layer", lib.em_sparse_scratch_bytes(units)),
            },
        )
        ctx.layer = _struct("em_sparse_layer", ctx.arrays, steps=steps, units=units)
        output = stream.clone(memory_format=torch.contiguous_format)
        lib.em_sparse_forward(ctx.layer, _address(output))
        ctx.arrays["firings"] = ctx.arrays["firings"][: 4 * int(ctx.arrays["starts"][-1])].clone()
        ctx.layer.firings = _address(ctx.arrays["firings"])
        return output

    @staticmethod
    def backward(ctx: Any, *pulls: Tensor) -> tuple[Tensor | None, ...]:
        found = {"input": torch.empty_like(ctx.arrays["input"])}
        found |= {name: torch.zeros(ctx.arrays[name].shape) for name in ("up", "bias", "down")}
        arrays = found | {"output": pulls[0].contiguous()}
        lib.em_sparse_backward(
            ctx.layer, _struct("em_sparse_gradients", arrays, penalty=ctx.penalty, knee=KNEE)
        )
        return pulls[0], *found.values(), None


sparse = _Sparse.apply
_usable = cache(lib.em_sparse_usable)


@lru_cache(maxsize=8)
def _scratch(purpose: str, size: int) -> Tensor:
    """Kept, since the system is slow to hand out large blocks afresh."""
    return torch.empty(size, dtype=torch.uint8)


def _address(tensor: Tensor) -> Any:
    return ffi.cast("void *", tensor.data_ptr())


def _struct(name: str, arrays: dict[str, Tensor], **values: float) -> Any:
    return ffi.new(f"{name} *", values | {field: _address(array) for field, array in arrays.items()})
