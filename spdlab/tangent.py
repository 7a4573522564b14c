"""The tangent model: shrunk covariances, re-centred, and a logistic regression on their logarithms.

It is the field's standard baseline. It learns no filters, so it trains in under a second.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from spdlab.adaptation import Model, Readout
from spdlab.adaptation.statistics import compute_source_statistics
from spdlab.data import Recordings
from spdlab.data.protocol import select_validation_trials
from spdlab.data.quality import check_size_limit, check_source_classes, find_inlier_trials
from spdlab.data.validation import as_covariances, as_trials
from spdlab.geometry import class_balanced_mean, covariance, to_tangent
from spdlab.geometry.covariances import compute_channel_gains, shrink_covariance
from spdlab.geometry.parallel import concatenate_chunks

SHRINKAGE = 1e-3
VALIDATION_FRACTION = 0.25


@dataclass(frozen=True, eq=False)
class TangentModel(Model):
    """The result of `train`.

    Attributes
    ----------
    gains : Tensor of shape (channels,)
        Factors that equalise the channels' power.
    fitted : Readout
    classes, channels, sfreq
        Those of the source.
    takes_covariances : bool
        Whether the input is covariance matrices instead of signals.
    """

    name = "tangent"

    gains: Tensor
    fitted: Readout
    classes: tuple[str, ...] | None
    channels: tuple[str, ...] | None
    sfreq: float | None
    takes_covariances: bool

    def features(self, X: ArrayLike) -> Tensor:
        """Return each trial's scaled and shrunk covariance, of shape (trials, n, n)."""
        X = as_covariances(X) if self.takes_covariances else as_trials(X)
        if X.shape[1] != len(self.gains):
            raise ValueError(f"X must have {len(self.gains)} channels, got {X.shape[1]}.")
        check_size_limit(np.zeros(len(X), int), len(self.gains))
        return _compute_features(X, np.arange(len(X)), self.gains, self.takes_covariances)

    @property
    def readout(self) -> Readout:
        """The logistic regression and the source statistics."""
        return self.fitted


def train(source: Recordings, takes_covariances: bool = False) -> TangentModel:
    """Fit the tangent model. The fit is deterministic.

    Covariances get equal channel scales and 0.1% shrinkage. Each source recording is re-centred on
    its class-balanced mean.

    Parameters
    ----------
    source : Recordings
        Every recording must have every class.
    takes_covariances : bool
        Whether `source.X` holds covariance matrices instead of signals.

    Returns
    -------
    TangentModel
    """
    check_size_limit(source.domains, source.X.shape[1])
    check_source_classes(source)
    inliers, power = find_inlier_trials(source, takes_covariances)
    gains, domains = compute_channel_gains(power), source.domains[inliers]
    recordings = (  # a generator, so that only one recording's features are in memory
        _compute_features(source.X, inliers[domains == domain], gains, takes_covariances)
        for domain in np.unique(domains)
    )
    readout = fit_readout(recordings, source.labels[inliers], domains, source.block[inliers])
    metadata = source.classes, source.channels, source.sfreq
    return TangentModel(gains, readout, *metadata, takes_covariances)


def _compute_features(X: np.ndarray, trials: np.ndarray, gains: Tensor, is_spd: bool) -> Tensor:
    def compute_chunk(chunk: slice) -> list[Tensor]:  # all trials in float64 would triple memory
        x = torch.from_numpy(X[trials[chunk]]).double()
        return [shrink_covariance(gains.outer(gains) * (x if is_spd else covariance(x)), SHRINKAGE)]

    return concatenate_chunks(compute_chunk, len(trials), 16)[0]


def fit_readout(
    recordings: Iterable[Tensor],
    labels: np.ndarray,
    domains: np.ndarray,
    blocks: np.ndarray | None = None,
) -> Readout:
    """Re-centre each domain on its class-balanced mean, and fit a logistic regression.

    Parameters
    ----------
    recordings : iterable of Tensor of shape (trials of the domain, n, n)
        The SPD features of each domain, in the order of the domain indices.
    labels, domains : ndarray of shape (trials,)
        Each trial's class and domain, as indices from 0.
    blocks : ndarray of shape (trials,), optional
        Groups of trials that the validation split keeps together.

    Returns
    -------
    Readout
    """
    y, means = torch.from_numpy(labels), list[Tensor]()
    for domain, C in enumerate(recordings):
        if not means:
            v = C.new_empty(len(y), math.comb(C.shape[-1] + 1, 2))
        means.append(class_balanced_mean(C, y[domains == domain]))
        v[domains == domain] = to_tangent(C, means[-1])
    weight, bias = _fit_head(v, labels)

    # A second head, trained without the validation trials, estimates how the first generalises.
    blocks, rng = np.arange(len(v)) if blocks is None else blocks, np.random.default_rng(0)
    held_out = select_validation_trials(labels, domains, blocks, VALIDATION_FRACTION, rng)
    training = np.setdiff1d(np.arange(len(v)), held_out)
    logits = v @ _fit_head(v[training], labels[training])[0].T
    statistics = compute_source_statistics(v, y, weight, logits, torch.from_numpy(held_out))
    radius = v.norm().item() / len(v) ** 0.5
    return Readout(weight, bias, 1.0, torch.stack(means), radius, *statistics)


def _fit_head(v: Tensor, labels: np.ndarray) -> tuple[Tensor, Tensor]:
    from sklearn.linear_model import LogisticRegression  # slow to import, and unused by TSMNet

    head = LogisticRegression(class_weight="balanced", max_iter=1000).fit(v.numpy(), labels)
    weight, bias = torch.from_numpy(head.coef_), torch.from_numpy(head.intercept_)
    if len(weight) == 1:  # for two classes, scikit-learn stores only the difference of the logits
        return torch.cat([-weight, weight]) / 2, torch.cat([-bias, bias]) / 2
    return weight, bias
