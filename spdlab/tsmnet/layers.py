"""The layers of TSMNet, except the batch norm."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spdlab.geometry import congruence, spectral
from spdlab.geometry.covariances import compute_mean_eigenvalue
from spdlab.tsmnet.convolution import convolve_channels


class TemporalFilters(nn.Module):
    """FIR filters that all channels share: (B, C, T) -> (B, filters * C, T).

    Like the spatial filters, they have no bias term, because the covariance would remove it.
    """

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)  # (filters, length)

    def forward(self, x: Tensor) -> Tensor:
        return convolve_channels(x, self.weight).flatten(1, 2)


class SpatialFilters(nn.Module):
    """Linear combinations of all filtered channels: (B, filters * C, T) -> (B, m, T)."""

    gains: Tensor  # (C,), not learned: they equalise the channels' scales

    def __init__(self, weight: Tensor, n_chans: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)  # (m, filters * C)
        self.gains = nn.Buffer(torch.ones(n_chans))

    @property
    def filters(self) -> Tensor:
        return (self.weight.unflatten(1, (-1, len(self.gains))) * self.gains).flatten(1)

    def forward(self, x: Tensor) -> Tensor:
        return self.filters.expand(len(x), -1, -1) @ x  # expanding avoids a copy of x


class BiMap(nn.Module):
    """C -> B^T C B, with B on the Stiefel manifold: (batch, m, m) -> (batch, n, n)."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)  # (m, n), unconstrained

    @property
    def basis(self) -> Tensor:
        """B: the columns of the weight, orthonormalised."""
        Q, R = torch.linalg.qr(self.weight)
        return Q * R.diagonal().sign()  # QR alone may flip a column's sign between steps

    def forward(self, C: Tensor) -> Tensor:
        return congruence(self.basis.T, C)


def reeig(C: Tensor, threshold: float = 1e-4) -> Tensor:
    """Apply the ReEig layer: raise each eigenvalue to at least `threshold` times their mean.

    Parameters
    ----------
    C : Tensor of shape (batch, n, n)
        Symmetric matrices.
    threshold : float
        Relative, so that the layer is independent of the signal's unit.

    Returns
    -------
    Tensor of shape (batch, n, n)
    """
    scale = compute_mean_eigenvalue(C)
    identity = torch.eye(C.shape[-1], dtype=C.dtype, device=C.device)
    # Cholesky fails exactly where an eigenvalue is below the floor, and is far cheaper than eigh.
    low = torch.linalg.cholesky_ex((C - threshold * scale * identity).detach()).info > 0
    if not low.any():
        return C
    rectified = scale[low] * spectral.clamp_eigenvalues(C[low] / scale[low], threshold)
    return C.index_put((low,), rectified)


class Head(nn.Module):
    """A linear classifier, initialised to zero: (B, features) -> (B, classes)."""

    def __init__(self, n_features: int, n_classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(n_classes, n_features))
        self.bias = nn.Parameter(torch.zeros(n_classes))

    def forward(self, v: Tensor) -> Tensor:
        return F.linear(v, self.weight, self.bias)
