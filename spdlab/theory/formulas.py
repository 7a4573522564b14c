"""Closed forms for the effect of label shift on re-centring (Proposition 2, restated).

They are exact for point-like classes in a flat space, and hold to first order otherwise.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr as normal_cdf

from spdlab.data.protocol import check_ratio


def drag(ratio: ArrayLike) -> np.ndarray:
    """Compute the bias coefficient `delta(r) = (1 - r) / (2 (1 + r))` for two classes.

    Parameters
    ----------
    ratio : array-like
        The label ratio r, in (0, 1].

    Returns
    -------
    ndarray
        The bias of the Frechet mean, as a fraction of the distance between the class means.
    """
    check_ratio(ratio)
    r = np.asarray(ratio, dtype=float)
    return (1 - r) / (2 * (1 + r))


def bias(ratio: ArrayLike, class_distance: float) -> np.ndarray:
    """Compute the bias `delta(r) D` of the Frechet mean for two classes.

    Parameters
    ----------
    ratio : array-like
        The label ratio r, in (0, 1].
    class_distance : float
        D, the distance between the class means.

    Returns
    -------
    ndarray
        The distance from the Frechet mean to the class-balanced mean.
    """
    return drag(ratio) * class_distance


def rct_accuracy(ratio: ArrayLike, separation: float) -> np.ndarray:
    """Compute RCT's balanced accuracy `(N(d' (1/2 - delta)) + N(d' (1/2 + delta))) / 2`.

    N is the standard normal distribution function, and the two classes are Gaussian.

    Parameters
    ----------
    ratio : array-like
        The label ratio r, in (0, 1].
    separation : float
        d', the distance between the class means in standard deviations.

    Returns
    -------
    ndarray
    """
    delta = drag(ratio)
    return (normal_cdf(separation * (0.5 - delta)) + normal_cdf(separation * (0.5 + delta))) / 2


def mean_shift(shares: ArrayLike, class_means: ArrayLike) -> np.ndarray:
    """Compute the displacement `sum_k (pi_k - 1 / K) mu_k` of the mean in the tangent space.

    Parameters
    ----------
    shares : array-like of shape (..., K)
        The class priors pi.
    class_means : array-like of shape (K, d)
        The class means mu, as tangent vectors.

    Returns
    -------
    ndarray of shape (..., d)
    """
    shares = np.asarray(shares)
    return (shares - 1 / shares.shape[-1]) @ np.asarray(class_means)


def multiclass_bias(shares: ArrayLike, class_means: ArrayLike) -> np.ndarray:
    """Compute the bias of the Frechet mean for K classes: the norm of `mean_shift`.

    Parameters
    ----------
    shares : array-like of shape (..., K)
        The class priors.
    class_means : array-like of shape (K, d)
        The class means, as tangent vectors.

    Returns
    -------
    ndarray of shape (...)
    """
    return np.linalg.norm(mean_shift(shares, class_means), axis=-1)
