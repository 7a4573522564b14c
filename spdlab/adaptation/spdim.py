"""SPDIM: re-centre, then learn an SPD correction by information maximisation."""

import torch
from torch import Tensor

from spdlab.adaptation.base import Adaptation, Target
from spdlab.adaptation.information import DEFAULT_SETTINGS, InfoMax, Variant
from spdlab.adaptation.linearised import minimise_linearised_loss
from spdlab.adaptation.readout import Readout
from spdlab.geometry import congruence, invsqrtm, spectral, sqrtm


def spdim(
    readout: Readout, target: Target, settings: InfoMax = DEFAULT_SETTINGS, released: bool = False
) -> Adaptation:
    """Learn `W = Phi^1/2 M^-1/2`, where SPDIM's bias parameter `Phi = exp(S)` starts at I.

    Parameters
    ----------
    readout : Readout
    target : Target
    settings : InfoMax
    released : bool
        Use the parametrisation of the authors' released code, `W = R^-1/2` with R starting at M.
        It reaches the same reference points, with a W that differs by a rotation.

    Returns
    -------
    Adaptation
        The iterate with the lowest IM loss. `path` has all iterates.

    References
    ----------
    Li, Kawanabe and Kobler, SPDIM, ICLR 2025, Eq. 19.
    """
    root, inverse_root = sqrtm(target.mean), invsqrtm(target.mean)

    def compute_whitening(S: Tensor) -> Tensor:
        if released:
            return spectral.power(congruence(root, spectral.exp(spectral.symmetrise(S))), -0.5)
        return spectral.exp(spectral.symmetrise(S) / 2) @ inverse_root

    variant = Variant(compute_whitening, root.shape)
    return minimise_linearised_loss(readout, target, variant, settings)


def spdim_geodesic(
    readout: Readout, target: Target, settings: InfoMax = DEFAULT_SETTINGS
) -> Adaptation:
    """Learn `W = M^-t/2`, where the step length t in [0, 2] starts at 1.

    `M^t` depends on the unit of M, so M is expressed in the unit that gives the source mean a
    determinant of 1.

    Parameters
    ----------
    readout : Readout
    target : Target
        Its amplitude must be within a factor of 100 of the source's.
    settings : InfoMax

    Returns
    -------
    Adaptation
        The iterate with the lowest IM loss. `path` has all iterates.
    """
    target.check_units(readout.source_mean)
    unit = (readout.source_mean.logdet() / len(readout.source_mean)).exp()
    values, U = torch.linalg.eigh(target.mean / unit)

    def compute_whitening(offset: Tensor) -> Tensor:  # t = 1 + offset
        return spectral.compose_matrix(values ** (-(1 + offset) / 2), U) / unit.sqrt()

    variant = Variant(compute_whitening, (1,), bound=1, step_scale=values.log().norm().item())
    return minimise_linearised_loss(readout, target, variant, settings)
