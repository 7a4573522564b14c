"""Validation of user-supplied matrices. Each error names the matrix and the cause."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

SYMMETRY_TOLERANCE = 1e-4  # relative to the largest entry; far above float32 rounding error


def as_tensor(values: Tensor | ArrayLike) -> Tensor:
    """Convert an array or a list of matrices to a tensor. A tensor is returned unchanged."""
    if isinstance(values, list | tuple) and len(values) and hasattr(values[0], "shape"):
        return torch.stack([as_tensor(matrix) for matrix in values])
    return torch.as_tensor(values.copy() if isinstance(values, np.ndarray) else values)


def as_float_tensor(values: Tensor | ArrayLike) -> Tensor:
    """Like `as_tensor`, and convert integers to float64."""
    tensor = as_tensor(values)
    return tensor if tensor.is_floating_point() else tensor.double()


def as_symmetric(S: Tensor, name: str, min_scale: float = 0) -> Tensor:
    """Return S as a floating-point tensor, or raise unless it holds finite symmetric matrices.

    The symmetry tolerance is relative to the larger of `min_scale` and the largest entry.
    """
    S = as_float_tensor(S)
    if S.ndim < 2 or S.shape[-1] != S.shape[-2] or S.numel() == 0:
        raise ValueError(f"{name} must be non-empty and square (..., n, n), got {tuple(S.shape)}.")
    scale = S.detach().abs().amax((-2, -1))
    if (invalid := ~scale.isfinite()).any():
        raise ValueError(f"{_format_index(name, invalid)} must be finite, got NaN or infinity.")
    # S - S^T is antisymmetric, so its largest entry is also its largest in magnitude.
    asymmetry = (S - S.mT).amax((-2, -1))
    if (invalid := asymmetry > SYMMETRY_TOLERANCE * scale.clamp_min(min_scale)).any():
        raise ValueError(f"{_format_index(name, invalid)} is not symmetric.")
    return S


def as_spd(C: Tensor, name: str) -> Tensor:
    """Return C as a floating-point tensor, or raise unless it holds SPD matrices."""
    C = as_symmetric(C, name)
    if (invalid := torch.linalg.cholesky_ex(C.detach()).info > 0).any():
        smallest = torch.linalg.eigvalsh(C.detach()[invalid][0])[0]
        raise ValueError(
            f"{_format_index(name, invalid)} is not positive definite: its smallest eigenvalue is "
            f"{smallest:.3g}. A rank-deficient covariance matrix needs shrinkage."
        )
    return C


def check_same_size(A: Tensor, B: Tensor) -> None:
    if A.shape[-1] != B.shape[-1]:
        raise ValueError(f"Matrix sizes must match, got {tuple(A.shape)} and {tuple(B.shape)}.")


def normalise_weights(weights: Tensor | None, C: Tensor) -> Tensor:
    """Return one weight per matrix of C (..., N, n, n), scaled to sum to 1 over N."""
    if weights is None:
        return C.new_full(C.shape[:-2], 1 / C.shape[-3])
    weights = torch.as_tensor(weights, dtype=C.dtype, device=C.device)
    if weights.shape not in (C.shape[-3:-2], C.shape[:-2]):
        raise ValueError(f"weights must have shape {(C.shape[-3],)}, got {tuple(weights.shape)}.")
    total = weights.sum(-1, keepdim=True)
    if not (weights.isfinite().all() and (weights >= 0).all() and (total > 0).all()):
        raise ValueError(f"weights must be finite, non-negative and not all zero, got {weights}.")
    return (weights / total).expand(C.shape[:-2])


def _format_index(name: str, mask: Tensor) -> str:
    """Format the first matrix that `mask` selects as an index expression, such as `C[3]`."""
    return f"{name}{mask.nonzero()[0].tolist()}" if mask.ndim else name
