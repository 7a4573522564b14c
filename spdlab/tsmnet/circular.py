"""What the optimised implementations of `TSMNet.latent` share: circular convolution.

Everything in TSMNet before the covariance is linear, so the covariance of circularly filtered
signals follows from statistics that are computed once per trial. A circular convolution gives the
linear convolution's outputs and a few that wrap around the end; subtracting those is exact.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from spdlab.geometry.parallel import concatenate_chunks
from spdlab.tsmnet.convolution import build_toeplitz, get_chunk_size, pad_signals


@dataclass(frozen=True)
class TrialStatistics(ABC):
    """Sufficient statistics of trials, for the covariance after any filters of length L."""

    values: Tensor  # (all trials, ...), as `summarise_signals` returns them
    edges: Tensor  # (all trials, C, 2 (L - 1)): the last and the first L - 1 padded samples
    n_times: int
    trials: Tensor  # the indices of the selected trials

    @classmethod
    def from_trials(cls, X: Any, length: int, device: torch.device | None = None) -> Self:
        """Summarise trials X (trials, C, time), for temporal filters of this length."""

        def summarise_chunk(chunk: slice) -> tuple[Tensor, Tensor]:
            x = torch.as_tensor(X[chunk], device=device)
            x = pad_signals(x - x.mean(-1, keepdim=True), length)
            x -= x.mean(-1, keepdim=True)  # now the circular outputs of any filter sum to zero
            edges = torch.cat([x[..., 1 - length :], x[..., : length - 1]], -1)
            return cls.summarise_signals(x, length), edges

        values, edges = concatenate_chunks(summarise_chunk, len(X), get_chunk_size(X))
        return cls(values, edges, X.shape[-1], torch.arange(len(X), device=edges.device))

    def __getitem__(self, trials: Tensor) -> Self:
        return replace(self, trials=self.trials[trials])

    def compute_covariance(self, temporal: Tensor, spatial: Tensor) -> Tensor:
        """Return covariances (B, n, n) after temporal (F, L) and spatial (n, F * C) filters."""
        edges, (n_filters, length) = self.edges.index_select(0, self.trials), temporal.shape
        wrapped = edges @ build_toeplitz(temporal, length - 1).flatten(0, 1).T
        by_channel = spatial.unflatten(1, (n_filters, -1)).mT.flatten(1).expand(len(edges), -1, -1)
        wrapped = by_channel.bmm(wrapped.view(len(edges), -1, length - 1))
        # All outputs sum to zero, so the sum of the wrapped ones also gives the mean of the others.
        correction = torch.cat([wrapped, wrapped.sum(-1, keepdim=True) / self.n_times**0.5], -1)
        scatter, scale = self.compute_scatter(temporal, spatial), 1 / self.n_times
        return scatter.baddbmm(correction, correction.mT, beta=scale, alpha=-scale)

    @staticmethod
    @abstractmethod
    def summarise_signals(x: Tensor, length: int) -> Tensor:
        """Return the statistics of padded signals (B, C, time + L - 1) with zero mean."""

    @abstractmethod
    def compute_scatter(self, temporal: Tensor, spatial: Tensor) -> Tensor:
        """Return the sum over time of y y^T, for the circularly filtered signals y."""
