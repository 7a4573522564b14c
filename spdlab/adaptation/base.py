"""The input and output types of an adaptation method."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spdlab.geometry.covariances import compute_mean_eigenvalue
from spdlab.geometry.mean import class_balanced_mean
from spdlab.geometry.newton import compute_mean_and_spectrum
from spdlab.geometry.parallel import map_batch
from spdlab.geometry.spectral import compose_matrix, symmetrise
from spdlab.geometry.tangent import vectorise
from spdlab.geometry.validation import as_spd

MAX_AMPLITUDE_RATIO = 100  # above any session shift, below a change from mV to microvolts
OUTLIER_NOTE = "{} outlier trial(s) were excluded from the adaptation, and still classified."


class Inliers(NamedTuple):
    indices: Tensor
    features: Tensor
    mean: Tensor
    spectrum: tuple[Tensor, Tensor]


class Target:
    """The unlabelled features of one recording.

    A trial is an outlier if its distance from M exceeds the median distance by more than
    `min(4 R, 2 R + 4)`, with R the source's radius. Outliers affect no mean or loss.

    Parameters
    ----------
    features : Tensor of shape (trials, n, n)
        SPD matrices, on any device. Methods work on a float64 copy on the CPU.
    radius : float
        R, as in `Readout`. By default, no trial is an outlier.
    """

    def __init__(self, features: Tensor, radius: float = math.inf) -> None:
        self.all_features = symmetrise(as_spd(features, "features").detach().cpu().double())
        self.radius = radius

    def __len__(self) -> int:
        return len(self.all_features)

    @property
    def kept(self) -> Tensor:
        """The indices of the inliers."""
        return self._inliers.indices

    @property
    def features(self) -> Tensor:
        """The inliers' features, of shape (inliers, n, n)."""
        return self._inliers.features

    @property
    def mean(self) -> Tensor:
        """M, the inliers' Frechet mean, of shape (n, n). It is computed once for all methods."""
        return self._inliers.mean

    @property
    def spectrum(self) -> tuple[Tensor, Tensor]:
        """The eigenvalues and eigenvectors of each re-centred inlier, `M^-1/2 C M^-1/2`."""
        return self._inliers.spectrum

    @property
    def vectors(self) -> Tensor:
        """The inliers' tangent vectors at M, of shape (inliers, d)."""
        values, U = self.spectrum
        return map_batch(lambda U, x: [vectorise(compose_matrix(x.log(), U))], U, values)[0]

    @cached_property
    def _inliers(self) -> Inliers:
        # Well-separated classes give a large radius, and four radii would then admit any artefact.
        margin = min(4 * self.radius, 2 * self.radius + 4)
        kept, features = torch.arange(len(self)), self.all_features
        while True:  # Iterate: removing outliers shifts the mean, which can expose further ones.
            mean, values, U = compute_mean_and_spectrum(features)
            distances = values.log().norm(dim=1)
            is_inlier = distances <= distances.median() + margin
            if is_inlier.all():
                return Inliers(kept, features, mean, (values, U))
            kept, features = kept[is_inlier], features[is_inlier]

    def compute_balanced_mean(self, labels: np.ndarray) -> Tensor:
        """Return the inliers' class-balanced mean, from the labels of all trials."""
        labels = labels[self.kept.numpy()]
        is_balanced = np.ptp(np.unique_counts(labels).counts) == 0
        return self.mean if is_balanced else class_balanced_mean(self.features, labels)

    def check_units(self, source_mean: Tensor) -> None:
        """Raise if the amplitude is over 100 times above or below that of `source_mean` (n, n).

        Methods that do not remove the target's scale call this.
        """
        power = compute_mean_eigenvalue(self.all_features).median()
        ratio = (power / compute_mean_eigenvalue(source_mean)).sqrt().item()
        if not 1 / MAX_AMPLITUDE_RATIO < ratio < MAX_AMPLITUDE_RATIO:
            raise ValueError(
                f"The target's scale is {ratio:.2g} times the source's, expected within a factor "
                f"of {MAX_AMPLITUDE_RATIO}. Convert different units, such as V and uV, to one."
            )


def compute_reference(W: Tensor) -> Tensor:
    """Return (W^T W)^-1: the point that W maps to the identity."""
    inverse = torch.linalg.inv(W)
    return symmetrise(inverse @ inverse.mT)


@dataclass(frozen=True)
class Descent:
    """Every iterate of an SPDIM run. Step 0 is RCT.

    Attributes
    ----------
    whitenings : Tensor of shape (steps + 1, n, n)
    logits : Tensor of shape (steps + 1, trials, classes)
    conditional_entropy, marginal_entropy, loss : Tensor of shape (steps + 1,)
        `mean_i H(p_i)`, `H(mean_i p_i)`, and the information maximisation loss.
    """

    whitenings: Tensor
    logits: Tensor
    conditional_entropy: Tensor
    marginal_entropy: Tensor
    loss: Tensor

    @property
    def best(self) -> int:
        """The step with the lowest loss, which SPDIM returns."""
        return int(self.loss.argmin())

    @property
    def references(self) -> Tensor:
        """The reference point of each step, of shape (steps + 1, n, n)."""
        return compute_reference(self.whitenings)


@dataclass(frozen=True)
class Adaptation:
    """The result of a method.

    Attributes
    ----------
    whitening : Tensor of shape (n, n)
        W, which is applied as `W C W^T`.
    path : Descent or None
        The iterates of an SPDIM variant.
    shares, share_errors : Tensor of shape (classes,) or None
        The class priors that `balanced` estimates, and their standard errors.
    left_out : int
        The number of outliers. They are excluded from the adaptation, and still classified.
    """

    whitening: Tensor
    path: Descent | None = None
    shares: Tensor | None = None
    share_errors: Tensor | None = None
    left_out: int = 0

    @property
    def reference(self) -> Tensor:
        """`(W^T W)^-1`, the point that W maps to the identity."""
        return compute_reference(self.whitening)
