"""Optimised temporal convolution, as block Toeplitz matrix products.

torch's `conv1d` is about three times slower for a single input plane.
"""

import math

from torch import Tensor
from torch.nn import functional as F

BLOCK_SAMPLES = 32
MAX_CHUNK_ELEMENTS = 200_000  # keeps the working set in the CPU cache


def get_chunk_size(X: Tensor) -> int:
    return max(1, MAX_CHUNK_ELEMENTS // math.prod(X.shape[1:]))


def pad_signals(x: Tensor, length: int) -> Tensor:
    """Reflect both ends, so that a filter of this length preserves the number of samples."""
    return F.pad(x, ((length - 1) // 2, length // 2), mode="reflect")


def build_toeplitz(filters: Tensor, n_outputs: int) -> Tensor:
    """Convert filters (F, L) to matrices (F, n_outputs, n_outputs + L - 1); row t has delay t."""
    padded = F.pad(filters, (n_outputs - 1, n_outputs - 1))
    return padded.unfold(1, n_outputs + filters.shape[1] - 1, 1).flip(1)


def convolve_channels(x: Tensor, filters: Tensor) -> Tensor:
    """Apply every filter (F, L) to every channel, with padding: (B, C, T) -> (B, F, C, T)."""
    (n_filters, length), n_times = filters.shape, x.shape[-1]
    padded = F.pad(pad_signals(x, length), (0, -n_times % BLOCK_SAMPLES))
    windows = padded.unfold(-1, BLOCK_SAMPLES + length - 1, BLOCK_SAMPLES)
    outputs = windows.flatten(0, 2) @ build_toeplitz(filters, BLOCK_SAMPLES).mT
    return outputs.view(n_filters, *x.shape[:2], -1)[..., :n_times].transpose(0, 1)
