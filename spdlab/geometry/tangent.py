"""Tangent vectors: SPD matrices as points of a Euclidean space of dimension d = n (n + 1) / 2."""

import math

import torch
from torch import Tensor

from spdlab.geometry import spectral
from spdlab.geometry.functions import expm, invsqrtm, sqrtm
from spdlab.geometry.metric import congruence
from spdlab.geometry.parallel import map_batch
from spdlab.geometry.validation import as_float_tensor, as_spd, check_same_size


def vectorise(S: Tensor) -> Tensor:
    """Flatten the upper triangle row by row, with off-diagonal entries multiplied by `sqrt(2)`.

    The factor makes the vector's Euclidean norm equal to the matrix's Frobenius norm.

    Parameters
    ----------
    S : Tensor of shape (..., n, n)
        Symmetric matrices.

    Returns
    -------
    Tensor of shape (..., n (n + 1) / 2)
    """
    S = as_float_tensor(S)
    n = S.shape[-1]
    rows, columns = torch.triu_indices(n, n, device=S.device)
    scale = (2 - (rows == columns).to(S.dtype)).sqrt()
    return S.flatten(-2).index_select(-1, rows * n + columns) * scale


def unvectorise(v: Tensor) -> Tensor:
    """Invert `vectorise`.

    Parameters
    ----------
    v : Tensor of shape (..., n (n + 1) / 2)

    Returns
    -------
    Tensor of shape (..., n, n)
        Symmetric matrices.
    """
    v = as_float_tensor(v)
    n = math.isqrt(2 * v.shape[-1])
    if n * (n + 1) // 2 != v.shape[-1]:
        raise ValueError(f"v must have n (n + 1) / 2 entries for an integer n, got {v.shape[-1]}.")
    rows, columns = torch.triu_indices(n, n, device=v.device)
    upper = v.new_zeros(*v.shape[:-1], n, n)
    upper[..., rows, columns] = torch.where(rows == columns, v / 2, v / math.sqrt(2))
    return upper + upper.mT


def to_tangent(C: Tensor, reference: Tensor) -> Tensor:
    """Compute the tangent vectors `vectorise(log(G^-1/2 C G^-1/2))` at the reference point G.

    Parameters
    ----------
    C, reference : Tensor of shape (..., n, n)
        SPD matrices.

    Returns
    -------
    Tensor of shape (..., n (n + 1) / 2)
        Vectors of norm `d(G, C)`.
    """
    C, G = as_spd(C, "C"), as_spd(reference, "reference")
    check_same_size(C, G)
    return compute_log_vectors(invsqrtm(G.double()), C, torch.float64).to(C.dtype)


def compute_log_vectors(W: Tensor, C: Tensor, dtype: torch.dtype) -> Tensor:
    """Return `vectorise(log(W C W^T))`, with the logarithm in `dtype`, a chunk at a time."""

    def compute_chunk(C: Tensor, W: Tensor) -> list[Tensor]:
        return [vectorise(spectral.log(spectral.symmetrise(congruence(W, C)).to(dtype)))]

    return map_batch(compute_chunk, *torch.broadcast_tensors(C, W))[0]


def from_tangent(v: Tensor, reference: Tensor) -> Tensor:
    """Invert `to_tangent`: compute `G^1/2 exp(unvectorise(v)) G^1/2` at the reference point G.

    Parameters
    ----------
    v : Tensor of shape (..., n (n + 1) / 2)
    reference : Tensor of shape (..., n, n)

    Returns
    -------
    Tensor of shape (..., n, n)
        SPD matrices.
    """
    return congruence(sqrtm(as_spd(reference, "reference")), expm(unvectorise(v)))
