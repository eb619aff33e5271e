"""Training's sparse layer: see `em_sparse_layer` in tools.h. Rows of bfloat16 come as their bits."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from earmark.runtime._native import ffi, lib
from earmark.runtime.memory import block


@cache
def can_train(width: int, units: int) -> bool:
    """Whether this processor and this build can take a layer of that size."""
    return lib.em_sparse_usable() and width == lib.EM_SPARSE_WIDTH and not units % lib.EM_SPARSE_UNITS


class SparsePass:
    """Adds down(relu(up(x))) to `output`, and remembers which units fired. All arrays are contiguous."""

    def __init__(
        self, output: np.ndarray, x: np.ndarray, up: np.ndarray, bias: np.ndarray, down: np.ndarray
    ) -> None:
        steps, units = len(x), len(up)
        firings, starts = _kept("firings", 4 * steps * units), np.empty(steps + 1, np.uint32)
        self._held = _buffers(input=x, up=up, bias=bias, down=down, starts=starts, firings=firings)
        self._held |= _buffers(scratch=_kept("scratch", lib.em_sparse_scratch_bytes(units)))
        self._layer = ffi.new("em_sparse_layer *", {"steps": steps, "units": units, **_pointers(self._held)})
        lib.em_sparse_forward(self._layer, ffi.from_buffer("uint16_t[]", output))
        self._held |= _buffers(firings=firings.view(np.uint32)[: starts[-1]].copy())
        self._layer.firings = _pointers(self._held)["firings"]

    def backward(self, penalty: float, knee: float, **gradients: np.ndarray) -> None:
        """`gradients` are the arrays of `em_sparse_gradients`."""
        held = _buffers(**gradients)
        given = ffi.new("em_sparse_gradients *", {"penalty": penalty, "knee": knee, **_pointers(held)})
        lib.em_sparse_backward(self._layer, given)


@lru_cache(maxsize=8)
def _kept(purpose: str, size: int) -> np.ndarray:
    """The system is slow to hand out large blocks afresh."""
    return np.frombuffer(ffi.buffer(block(size)), np.uint8)


def _buffers(**arrays: np.ndarray) -> dict[str, Any]:
    return {name: ffi.from_buffer(array) for name, array in arrays.items()}


def _pointers(buffers: dict[str, Any]) -> dict[str, Any]:
    return {name: ffi.cast("void *", buffer) for name, buffer in buffers.items()}
