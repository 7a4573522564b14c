"""The Frechet mean: the G that solves sum_i w_i log(G^-1/2 C_i G^-1/2) = 0."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from spdlab.geometry.functions import expm, invsqrtm, logm, sqrtm
from spdlab.geometry.metric import congruence
from spdlab.geometry.newton import compute_newton_mean
from spdlab.geometry.spectral import symmetrise
from spdlab.geometry.validation import as_spd, normalise_weights


def karcher_mean(C: Tensor, steps: int = 30) -> Tensor:
    """Compute the Frechet mean by the Karcher flow. This is the reference implementation.

    From the arithmetic mean, iterate `G <- G^1/2 exp(mean_i log(G^-1/2 C_i G^-1/2)) G^1/2`.

    Parameters
    ----------
    C : Tensor of shape (N, n, n)
        SPD matrices.
    steps : int
        The number of iterations. The flow may not converge on widely dispersed matrices.

    Returns
    -------
    Tensor of shape (n, n)
    """
    C = as_spd(C, "C")
    G = C.mean(0)
    for _ in range(steps):
        mean_log = logm(congruence(invsqrtm(G), C)).mean(0)
        G = congruence(sqrtm(G), expm(mean_log))
    return G


def frechet_mean(C: Tensor, weights: Tensor | None = None) -> Tensor:
    """Compute the weighted Frechet mean `argmin_G sum_i w_i d(G, C_i)^2` by Newton's method.

    The result equals `karcher_mean` wherever that converges, and is differentiable in both
    arguments. pyRiemann calls it `mean_riemann`.

    Parameters
    ----------
    C : Tensor of shape (..., N, n, n)
        SPD matrices.
    weights : Tensor of shape (N,) or (..., N), optional
        Non-negative weights, which need not sum to 1. Uniform by default.

    Returns
    -------
    Tensor of shape (..., n, n)
    """
    C = as_spd(C, "C")
    if C.ndim < 3:
        raise ValueError(f"C must be a stack of matrices (..., N, n, n), got {tuple(C.shape)}.")
    C_double = symmetrise(C.double())
    stacks = C_double.reshape(-1, *C.shape[-3:])
    weights = normalise_weights(weights, C_double).reshape(len(stacks), -1)
    means = torch.stack(list(map(compute_newton_mean, stacks, weights, strict=True)))
    return means.reshape(*C.shape[:-3], *C.shape[-2:]).to(C.dtype)


def class_balanced_mean(C: Tensor, labels: Tensor | ArrayLike) -> Tensor:
    """Compute the Frechet mean with weights `w_i = 1 / (size of trial i's class)`.

    Parameters
    ----------
    C : Tensor of shape (N, n, n)
        SPD matrices.
    labels : array-like of shape (N,)

    Returns
    -------
    Tensor of shape (n, n)
    """
    labels = labels.cpu() if isinstance(labels, Tensor) else labels
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return frechet_mean(C, torch.from_numpy(1 / counts[classes]))
