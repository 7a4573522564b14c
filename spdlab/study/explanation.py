"""Explain a comparison: a projection of the tangent space, and Proposition 2's predictions.

This module uses the target's labels, so nothing in it is an adaptation method.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from spdlab import theory
from spdlab.data import balanced_subset
from spdlab.geometry import distance, frechet_mean, to_tangent
from spdlab.geometry.parallel import map_threads
from spdlab.study.comparison import Comparison, recalls
from spdlab.study.transfer import Transfer

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False)
class Plane:
    """A two-dimensional projection of the tangent space, for plotting.

    Attributes
    ----------
    origin : Tensor of shape (n, n)
        The reference point of the tangent space.
    axes : ndarray of shape (2, d)
        Orthonormal. The first is the classifier's normal for the majority class against the
        others. The second is the leading principal axis of the class means' residuals.
    majority : int
    vectors : ndarray of shape (trials, d)
        The tangent vectors of the whole target recording.
    class_means : ndarray of shape (classes, d)
    """

    origin: Tensor
    axes: np.ndarray
    majority: int
    vectors: np.ndarray
    class_means: np.ndarray

    def locate(self, C: Tensor) -> np.ndarray:
        """Project SPD matrices (..., n, n) to coordinates (..., 2)."""
        return to_tangent(C, self.origin).numpy() @ self.axes.T

    @property
    def points(self) -> np.ndarray:
        """The coordinates of every target trial, of shape (trials, 2)."""
        return self.vectors @ self.axes.T

    def boundary(self, kept: np.ndarray, logits: Tensor, y: np.ndarray) -> np.ndarray:
        """Return, for each y, the x above which a method predicts the majority class.

        The true decision boundary is a curved surface in d dimensions. This is its least-squares
        linear approximation in the plane, from the logits of the trials with indices `kept`.
        """
        margins = (logits[:, [self.majority]] - logits).double().numpy()
        design = np.c_[self.points[kept], np.ones(len(kept))]
        slope_x, slope_y, offset = np.linalg.lstsq(design, np.delete(margins, self.majority, 1))[0]
        return (-(slope_y * y[:, None] + offset) / np.maximum(slope_x, 1e-12)).max(1)

    def agreement(self, kept: np.ndarray, logits: Tensor) -> float:
        """Return the fraction of trials on which `boundary` agrees with the logits."""
        x, y = self.points[kept].T
        is_majority = x > self.boundary(kept, logits, y)
        return float(np.mean(is_majority == (logits.argmax(1).numpy() == self.majority)))


def tangent_plane(transfer: Transfer, majority: str | None = None) -> Plane:
    """Build the projection at the target's class-balanced mean. It is the same for every ratio.

    Parameters
    ----------
    transfer : Transfer
    majority : str, optional
        The class whose normal is the first axis. By default, `transfer.majority`.

    Returns
    -------
    Plane
    """
    k, labels = transfer.classes.index(majority or transfer.majority), transfer.labels
    normals = transfer.readout.normals.double().numpy()
    first = normals[k] - normals.mean(0)
    first /= np.linalg.norm(first)
    vectors = to_tangent(transfer.features, transfer.balanced_mean).numpy()
    means = np.stack([vectors[labels == label].mean(0) for label in np.unique(labels)])
    second = np.linalg.svd(means - np.outer(means @ first, first), full_matrices=False).Vh[0]
    second *= np.copysign(1, means[k] @ second)
    return Plane(transfer.balanced_mean, np.stack([first, second]), k, vectors, means)


def predict_from_theory(comparison: Comparison, plane: Plane) -> dict[str, float]:
    """Return the predicted bias of the Frechet mean, RCT's predicted accuracy, and the control."""
    transfer, counts = comparison.transfer, np.bincount(comparison.labels)
    shift = theory.mean_shift(counts / counts.sum(), plane.class_means)
    logits = transfer.readout.logits(torch.from_numpy(plane.vectors - shift))
    if len(counts) == 2:
        first, second = (np.diff(logits.numpy()[transfer.labels == k]) for k in (0, 1))
        pooled_std = max(np.sqrt((first.var() + second.var()) / 2), 1e-12)
        d_prime = float((second.mean() - first.mean()) / pooled_std)
        accuracy = theory.rct_accuracy(counts.min() / counts.max(), d_prime)
    else:  # no closed form: score the whole recording after the predicted shift
        accuracy = recalls(logits, transfer.labels).mean()

    # Subsampling moves the mean even if the classes stay balanced.
    control = balanced_subset(transfer.labels, len(comparison.kept), transfer.seed)
    noise_floor = distance(frechet_mean(transfer.features[control]), transfer.balanced_mean)
    return {
        "predicted_bias": float(np.linalg.norm(shift)),
        "predicted_accuracy": float(accuracy),
        "noise_floor": noise_floor.item(),
    }


def curves(comparisons: Sequence[Comparison], plane: Plane) -> DataFrame:
    """Tabulate comparisons at several label ratios beside the theory's predictions.

    Parameters
    ----------
    comparisons : sequence of Comparison
    plane : Plane
        From `tangent_plane`, for the same transfer.

    Returns
    -------
    DataFrame
        The result rows, with `predicted_bias`, `predicted_accuracy` and `noise_floor`.
    """
    import pandas as pd  # slow to import

    predictions = map_threads(lambda run: predict_from_theory(run, plane), comparisons)
    pairs = zip(comparisons, predictions, strict=True)
    return pd.DataFrame([row | extra for comparison, extra in pairs for row in comparison.rows()])
