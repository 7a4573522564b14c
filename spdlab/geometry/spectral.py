"""Spectral functions f(S) = U f(eigenvalues) U^T, with one shared backward pass.

Autograd through `eigh` divides by the gaps between eigenvalues, so it gives NaN at the identity.
The Daleckii-Krein formula needs only the Loewner matrix of divided differences
(f(a) - f(b)) / (a - b), which is finite. Writing these with tanh(x) / x avoids cancellation,
so nearly equal eigenvalues need no threshold.

This module does not validate its input; `functions` does.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from spdlab.geometry.parallel import map_batch

MAX_GPU_EIGH_SIZE = 32  # above this, CUDA decomposes one matrix at a time, slower than the CPU

type TensorFunction = Callable[[Tensor], Tensor]


def tanhc(x: Tensor) -> Tensor:
    """Return tanh(x) / x, which is 1 at 0."""
    x = x.abs().clamp_min(1e-10)
    return x.tanh() / x


def compute_half_gaps(values: Tensor) -> Tensor:
    """Return (a - b) / 2 for every pair of values: (..., n) -> (..., n, n)."""
    half = values / 2
    return half[..., :, None] - half[..., None, :]


def average_pairs(values: Tensor) -> Tensor:
    """Return (a + b) / 2 for every pair of values: (..., n) -> (..., n, n)."""
    half = values / 2
    return half[..., :, None] + half[..., None, :]


def decompose_matrix(S: Tensor) -> tuple[Tensor, Tensor]:
    """Return ascending eigenvalues and their eigenvectors, on the device of S."""
    if S.is_cuda and S.shape[-1] > MAX_GPU_EIGH_SIZE:
        values, U = decompose_matrix(S.cpu())
        return values.to(S.device), U.to(S.device)
    return map_batch(torch.linalg.eigh, S)


def compose_matrix(values: Tensor, U: Tensor) -> Tensor:
    """Return U diag(values) U^T."""
    return (U * values[..., None, :]) @ U.mT


def ensure_positive(values: Tensor) -> Tensor:
    """Replace those ascending eigenvalues of an SPD matrix that were rounded to 0 or below."""
    return torch.where(values > 0, values, torch.finfo(values.dtype).eps * values[..., -1:])


class _SpectralFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, S: Tensor, f: TensorFunction, compute_loewner: TensorFunction) -> Tensor:
        values, U = decompose_matrix(S)
        ctx.save_for_backward(values, U)
        ctx.compute_loewner = compute_loewner
        return compose_matrix(f(values), U)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        values, U = ctx.saved_tensors
        return U @ (ctx.compute_loewner(values) * (U.mT @ grad @ U)) @ U.mT, None, None


def exp(S: Tensor) -> Tensor:
    """Return the matrix exponential."""

    def compute_loewner(values: Tensor) -> Tensor:
        return average_pairs(values.exp()) * tanhc(compute_half_gaps(values))

    return _SpectralFunction.apply(S, torch.exp, compute_loewner)


def compute_log_loewner(values: Tensor) -> Tensor:
    """Return (log a - log b) / (a - b) for every pair of eigenvalues."""
    values = ensure_positive(values)
    return (average_pairs(values) * tanhc(compute_half_gaps(values.log()))).reciprocal()


def log(C: Tensor) -> Tensor:
    """Return the matrix logarithm."""
    return _SpectralFunction.apply(C, lambda x: ensure_positive(x).log(), compute_log_loewner)


def power(C: Tensor, p: float) -> Tensor:
    """Return the matrix power C^p."""

    def compute_loewner(values: Tensor) -> Tensor:
        values = ensure_positive(values)
        gaps = compute_half_gaps(values.log())
        return p * average_pairs(values**p) * tanhc(p * gaps) * compute_log_loewner(values)

    return _SpectralFunction.apply(C, lambda x: ensure_positive(x) ** p, compute_loewner)


def clamp_eigenvalues(S: Tensor, floor: float) -> Tensor:
    """Raise every eigenvalue below `floor` to `floor`."""

    def compute_loewner(values: Tensor) -> Tensor:
        gaps = compute_half_gaps(values)
        derivative = (values > floor).to(values.dtype)[..., None]
        return torch.where(gaps == 0, derivative, compute_half_gaps(values.clamp_min(floor)) / gaps)

    return _SpectralFunction.apply(S, lambda x: x.clamp_min(floor), compute_loewner)


def symmetrise(S: Tensor) -> Tensor:
    """Return (S + S^T) / 2."""
    return (S + S.mT).div_(2)
