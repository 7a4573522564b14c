"""Covariance estimation, shrinkage and channel scaling."""

import torch
from torch import Tensor

from spdlab.geometry.validation import as_float_tensor


def covariance(X: Tensor, shrinkage: float = 0.0) -> Tensor:
    """Compute the sample covariance `C = X X^T / n_times` of mean-centred signals.

    Parameters
    ----------
    X : Tensor of shape (..., n, n_times)
    shrinkage : float
        The weight `a` in `(1 - a) C + a (trace(C) / n) I`, from 0 to 1.

    Returns
    -------
    Tensor of shape (..., n, n)
    """
    X = as_float_tensor(X)
    X = X - X.mean(-1, keepdim=True)
    return shrink_covariance(X @ X.mT / X.shape[-1], shrinkage)


def shrink_covariance(C: Tensor, shrinkage: float) -> Tensor:
    if not 0 <= shrinkage <= 1:
        raise ValueError(f"shrinkage must be between 0 and 1, got {shrinkage}.")
    identity = torch.eye(C.shape[-1], dtype=C.dtype, device=C.device)
    return (1 - shrinkage) * C + shrinkage * compute_mean_eigenvalue(C) * identity


def compute_mean_eigenvalue(C: Tensor) -> Tensor:
    """Return trace(C) / n with shape (..., 1, 1): the scale of shrinkage and of ReEig."""
    return C.diagonal(dim1=-2, dim2=-1).mean(-1)[..., None, None]


def compute_channel_power(X: Tensor) -> Tensor:
    """Return each channel's variance: (trials, n, time) -> (trials, n)."""
    power = (X - X.mean(-1, keepdim=True)).square().mean(-1)
    return power * (X.amax(-1) > X.amin(-1))  # rounding gives a constant a non-zero variance


def compute_channel_gains(power: Tensor, tolerance: float = 1) -> Tensor:
    """Return gains (channels,) that scale the median of `power` (trials, channels) to 1.

    Shrinkage and ReEig are relative to the mean eigenvalue, which one high-amplitude channel would
    dominate. Channels within a factor `tolerance` of the median channel share its gain.
    A channel that is flat in most trials gets gain 0.
    """
    amplitudes = power.median(0).values.sqrt()
    median = amplitudes[amplitudes > 0].median()
    similar = (amplitudes < tolerance * median) & (median < tolerance * amplitudes)
    return torch.where(amplitudes > 0, 1 / torch.where(similar, median, amplitudes), 0)
