"""Matrix logarithm, exponential, roots and powers, with input validation."""

from torch import Tensor

from spdlab.geometry import spectral
from spdlab.geometry.spectral import symmetrise
from spdlab.geometry.validation import as_spd, as_symmetric


def logm(C: Tensor) -> Tensor:
    """Compute the matrix logarithm `U log(L) U^T` of `C = U L U^T`.

    Parameters
    ----------
    C : Tensor of shape (..., n, n)
        SPD matrices.

    Returns
    -------
    Tensor of shape (..., n, n)
        Symmetric matrices.
    """
    return spectral.log(symmetrise(as_spd(C, "C")))


def expm(S: Tensor) -> Tensor:
    """Compute the matrix exponential `U exp(L) U^T` of `S = U L U^T`.

    Parameters
    ----------
    S : Tensor of shape (..., n, n)
        Symmetric matrices.

    Returns
    -------
    Tensor of shape (..., n, n)
        SPD matrices.
    """
    # A sum of logarithms that nearly cancel is dominated by asymmetric rounding error.
    return spectral.exp(symmetrise(as_symmetric(S, "S", min_scale=0.01)))


def powm(C: Tensor, p: float | Tensor) -> Tensor:
    """Compute the matrix power `C^p = U L^p U^T`.

    Parameters
    ----------
    C : Tensor of shape (..., n, n)
        SPD matrices.
    p : float or Tensor of shape (...)
        The exponent. A tensor has one exponent per matrix, and receives a gradient.

    Returns
    -------
    Tensor of shape (..., n, n)
    """
    C = symmetrise(as_spd(C, "C"))
    if isinstance(p, Tensor):
        return spectral.exp(p[..., None, None].to(C) * spectral.log(C))
    return spectral.power(C, p)


def sqrtm(C: Tensor) -> Tensor:
    """Compute `C^1/2`, the SPD matrix whose square is C.

    Parameters
    ----------
    C : Tensor of shape (..., n, n)
        SPD matrices.

    Returns
    -------
    Tensor of shape (..., n, n)
    """
    return powm(C, 0.5)


def invsqrtm(C: Tensor) -> Tensor:
    """Compute `C^-1/2`, the SPD matrix that whitens C.

    Parameters
    ----------
    C : Tensor of shape (..., n, n)
        SPD matrices.

    Returns
    -------
    Tensor of shape (..., n, n)
    """
    return powm(C, -0.5)
