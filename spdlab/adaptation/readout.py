"""The readout: the frozen part of a model that follows its SPD features."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

from numpy.typing import ArrayLike
from torch import Tensor

from spdlab.geometry import frechet_mean
from spdlab.geometry.tangent import compute_log_vectors
from spdlab.geometry.validation import as_tensor

MIN_RADIUS = 1e-5  # below this, the distances between source trials are rounding error


@dataclass(frozen=True, eq=False)
class Readout:
    """The linear head and the source statistics: all that a method may use of the source.

    Attributes
    ----------
    weight : Tensor of shape (classes, d)
        The head's weights, with `d = n (n + 1) / 2`.
    bias : Tensor of shape (classes,)
    spread : float
        The dispersion scale, which multiplies the tangent vectors.
    recording_means : Tensor of shape (source recordings, n, n)
        The class-balanced mean of each source recording.
    radius : float
        The RMS distance of the source trials from their recording's mean; infinite if unknown.
    class_means : Tensor of shape (classes, d) or None
        The mean tangent vector of each source class.
    logit_scatter : Tensor of shape (classes, classes) or None
        The within-class covariance of the source's logits.
    """

    weight: Tensor
    bias: Tensor
    spread: float
    recording_means: Tensor
    radius: float
    class_means: Tensor | None = None
    logit_scatter: Tensor | None = None

    def __post_init__(self) -> None:
        # Adaptation is a long sequence of small, dependent operations, so it runs on the CPU.
        vars(self).update({k: v.cpu() for k, v in vars(self).items() if isinstance(v, Tensor)})
        if self.radius < MIN_RADIUS:  # identical source trials define no scale for distances
            object.__setattr__(self, "radius", math.inf)

    def classify(self, C: Tensor, W: Tensor) -> Tensor:
        """Compute the logits of `W C W^T`. Every method shares this forward pass.

        Parameters
        ----------
        C, W : Tensor of shape (..., n, n)
            The SPD features and the whitening matrix.

        Returns
        -------
        Tensor of shape (..., classes)
            On the device of C.
        """
        C = as_tensor(C)
        v = compute_log_vectors(as_tensor(W).cpu(), C.cpu(), self.weight.dtype)
        return self.logits(v).to(C.device)

    def logits(self, v: Tensor) -> Tensor:
        """Map tangent vectors (..., d) at the identity to logits (..., classes)."""
        return (v.to(self.weight) @ self.normals.T + self.bias).to(v.device)

    @property
    def normals(self) -> Tensor:
        """The gradient of each logit in the tangent space, of shape (classes, d)."""
        return self.spread * self.weight

    @property
    def n_outputs(self) -> int:
        """The number of classes."""
        return len(self.weight)

    def replace_head(self, normals: Tensor, bias: Tensor, class_means: Tensor) -> Readout:
        """Return a copy with these `normals`, as supervised calibration does."""
        return replace(
            self, weight=normals / self.spread, bias=bias.double(), class_means=class_means
        )

    def get_class_means(self) -> Tensor:
        """Return `class_means` in float64, or raise if the model has none."""
        if self.class_means is None:
            raise ValueError("Calibration needs the source's class means: use spdlab's `train`.")
        return self.class_means.double()

    @cached_property
    def source_mean(self) -> Tensor:
        """The Frechet mean of `recording_means`, of shape (n, n)."""
        return frechet_mean(self.recording_means.double())


class Model(ABC):
    """A map from trials to SPD matrices, with a readout that classifies those.

    Attributes
    ----------
    name : str
    classes, channels : tuple of str or None
    sfreq : float or None
        The sampling frequency of the source, in Hz.
    """

    name: str
    classes: tuple[str, ...] | None
    channels: tuple[str, ...] | None
    sfreq: float | None

    @abstractmethod
    def features(self, X: ArrayLike) -> Tensor:
        """Map trials (trials, channels, time) to float64 SPD matrices (trials, n, n)."""

    @property
    @abstractmethod
    def readout(self) -> Readout:
        """The frozen part that follows the features."""

    def classify(self, C: Tensor, W: Tensor) -> Tensor:
        """Compute the logits of `W C W^T`, as `Readout.classify` does."""
        return self.readout.classify(C, W)
