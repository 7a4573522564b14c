"""The baselines: no adaptation, the re-centring transform, and its oracle."""

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from spdlab.adaptation.base import Adaptation, Target
from spdlab.adaptation.readout import Readout
from spdlab.geometry import invsqrtm


def none(readout: Readout, target: Target) -> Adaptation:
    """Do not adapt: `W = (source mean)^-1/2`.

    Parameters
    ----------
    readout : Readout
    target : Target
        Its amplitude must be within a factor of 100 of the source's.

    Returns
    -------
    Adaptation
    """
    target.check_units(readout.source_mean)
    return Adaptation(invsqrtm(readout.source_mean))


def rct(readout: Readout, target: Target) -> Adaptation:
    """Apply the re-centring transform `W = M^-1/2`, which maps M to the identity.

    Parameters
    ----------
    readout : Readout
    target : Target

    Returns
    -------
    Adaptation

    References
    ----------
    Zanini et al., IEEE Transactions on Biomedical Engineering 65(5), 2018.
    """
    return Adaptation(invsqrtm(target.mean))


def oracle(readout: Readout, target: Target, labels: Tensor | ArrayLike) -> Adaptation:
    """Re-centre on the class-balanced mean. This control **uses target labels**.

    Parameters
    ----------
    readout : Readout
    target : Target
    labels : array-like of shape (trials,)

    Returns
    -------
    Adaptation
    """
    labels = np.asarray(labels.cpu() if isinstance(labels, Tensor) else labels)
    if len(labels) != len(target):
        raise ValueError(f"labels must have length {len(target)}, got {len(labels)}.")
    return Adaptation(invsqrtm(target.compute_balanced_mean(labels)))
