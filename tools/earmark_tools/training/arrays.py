"""Tensors as arrays, for the kernels that PyTorch does not have."""

import numpy as np
import torch


def shared(tensor: torch.Tensor) -> np.ndarray:
    """numpy has no bfloat16, so that goes as its bits: the upper half of a float32's."""
    tensor = tensor.detach().contiguous()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
