"""An optimised implementation of `TSMNet.latent` for few channels: no filtering at all.

The covariance of the filtered signals is each trial's lagged cross-products, contracted with the
cross-correlations of the filters. The cost of a training step is independent of the trial length.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from spdlab.tsmnet.circular import TrialStatistics


class LaggedProducts(TrialStatistics):
    """Values (trials, L, C * C): the circular sum over t of x(t) x(t + lag)^T, halved at lag 0."""

    @staticmethod
    def summarise_signals(x: Tensor, length: int) -> Tensor:
        # A copy delayed by `fine` times a copy advanced by `coarse` gives the lag coarse + fine.
        # So one large matrix product gives all lags, which is far faster than one per lag.
        (n_trials, n_chans, _), k = x.shape, math.ceil(math.sqrt(length))
        delayed = torch.cat([x.roll(fine, -1) for fine in range(k)], 1)
        advanced = torch.cat([x.roll(-coarse, -1) for coarse in range(0, k * k, k)], 1)
        blocks = (delayed @ advanced.mT).view(n_trials, k, n_chans, k, n_chans)
        products = blocks.permute(0, 3, 1, 2, 4).reshape(n_trials, k * k, -1)[:, :length]
        products[:, 0] /= 2  # adding the transpose supplies the negative lags, and repeats lag 0
        return products

    def compute_scatter(self, temporal: Tensor, spatial: Tensor) -> Tensor:
        (n_filters, length), (n, n_signals) = temporal.shape, spatial.shape
        n_trials, n_chans = len(self.trials), n_signals // n_filters
        # correlation[f, g, lag] = sum over k of temporal[f, k] * temporal[g, k + lag]
        shifted = F.pad(temporal, (0, length - 1)).unfold(1, length, 1)
        correlation = (temporal @ shifted.flatten(0, 1).T).view(-1, length)
        blocks = correlation.expand(n_trials, -1, -1).bmm(self.values.index_select(0, self.trials))
        blocks = blocks.view(n_trials, n_filters, n_filters, n_chans, n_chans).transpose(2, 3)
        half = (blocks.reshape(-1, n_signals) @ spatial.T).view(n_trials, n_signals, n)
        half = spatial.expand(n_trials, -1, -1).bmm(half)
        return half + half.mT


lagged_products = LaggedProducts.from_trials
