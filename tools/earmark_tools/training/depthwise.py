"""The causal depthwise filter. On a CPU, PyTorch's own takes longer than all the rest of a block."""

from typing import Any

import numba
import numpy as np
import torch
from numba.extending import overload

from earmark_tools.training.arrays import shared

TAPS = 5


def depthwise(x: torch.Tensor, taps: torch.Tensor, dilation: int) -> torch.Tensor:
    """Filters [crops, steps, width] by [TAPS, width], oldest tap first, with zeros before the first step."""
    return _OnCpu.apply(x, taps, dilation) if x.is_cpu else by_shifts(x, taps, dilation)


def by_shifts(x: torch.Tensor, taps: torch.Tensor, dilation: int) -> torch.Tensor:
    """What `torch.compile` makes one kernel of."""
    past = torch.nn.functional.pad(x, (0, 0, (TAPS - 1) * dilation, 0))
    terms = [taps[k] * past[:, k * dilation :][:, : x.shape[1]] for k in range(TAPS)]
    return sum(terms[1:], terms[0]).to(x.dtype)


class _OnCpu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, taps: torch.Tensor, dilation: int) -> torch.Tensor:
        ctx.inputs = shared(x), shared(taps), dilation
        return torch.from_numpy(_filter(*ctx.inputs)).view(x.dtype)

    @staticmethod
    def backward(ctx: Any, *dy: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        (x, taps, dilation), gradient = ctx.inputs, shared(dy[0])
        dx = torch.from_numpy(_filter(gradient, taps, -dilation)).view(dy[0].dtype)
        return dx, torch.from_numpy(_tap_gradients(x, dilation, gradient)), None


def _value(item: Any) -> Any:
    """The float32 that an array's item stands for. numba compiles the overload below in its place."""


def _item(value: Any, array: np.ndarray) -> Any:
    """The reverse, in the type of `array`."""


@overload(_value, strict=False)
def _value_by_type(item: Any) -> Any:
    if item == numba.uint16:
        return lambda item: np.uint32(np.uint32(item) << 16).view(np.float32)
    return lambda item: item


@overload(_item, strict=False)
def _item_by_type(value: Any, array: Any) -> Any:
    if array.dtype == numba.uint16:
        return lambda value, array: np.uint16(np.uint32(np.float32(value).view(np.uint32) + 0x8000) >> 16)
    return lambda value, array: value


@numba.njit(fastmath=True, cache=True)
def _filter(x: np.ndarray, taps: np.ndarray, dilation: int) -> np.ndarray:
    """A negative dilation runs the filter backwards in time, which gives the gradient of its input."""
    crops, steps, width = x.shape
    y, reach = np.empty_like(x), (TAPS - 1) * abs(dilation)
    padded = np.zeros((steps + 2 * reach, width), np.float32)
    for crop in range(crops):
        for t in range(steps):
            for c in range(width):
                padded[reach + t, c] = _value(x[crop, t, c])
        for t in range(steps):
            for c in range(width):
                total = np.float32(0)
                for k in range(TAPS):
                    total += taps[k, c] * padded[np.uintp(reach + t - (TAPS - 1 - k) * dilation), c]
                y[crop, t, c] = _item(total, y)
    return y


@numba.njit(fastmath=True, cache=True)
def _tap_gradients(x: np.ndarray, dilation: int, dy: np.ndarray) -> np.ndarray:
    crops, steps, width = x.shape
    dtaps = np.zeros((TAPS, width), np.float32)
    for crop in range(crops):
        for k in range(TAPS):
            back = (TAPS - 1 - k) * dilation
            for t in range(steps - back):
                for c in range(width):
                    dtaps[k, c] += _value(x[crop, t, c]) * _value(dy[crop, np.uintp(t + back), c])
    return dtaps
