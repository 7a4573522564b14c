"""TSMNet: filters, covariance, BiMap, ReEig, SPD batch norm, LogEig and a linear head."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from spdlab.adaptation import Model, Readout
from spdlab.data import from_epochs
from spdlab.data.matching import conform_recordings
from spdlab.data.quality import check_size_limit
from spdlab.data.validation import as_trials
from spdlab.geometry import covariance, spectral, vectorise
from spdlab.geometry.covariances import compute_channel_gains, compute_channel_power
from spdlab.geometry.parallel import map_threads
from spdlab.geometry.validation import as_tensor
from spdlab.tsmnet.batchnorm import SPDBatchNorm
from spdlab.tsmnet.circular import TrialStatistics
from spdlab.tsmnet.convolution import get_chunk_size
from spdlab.tsmnet.fourier import Spectra
from spdlab.tsmnet.layers import BiMap, Head, SpatialFilters, TemporalFilters, reeig

if TYPE_CHECKING:
    from mne import BaseEpochs

N_TEMPORAL, FILTER_LENGTH, N_SPATIAL = 4, 25, 40
# Within this factor, a higher amplitude tends to mean more signal, so the gains preserve it.
GAIN_TOLERANCE = 4
MANY_CLASSES = 9  # from here, the defaults for few classes underfit


def get_default_latent_size(n_chans: int, n_classes: int) -> int:
    """Return 20, as published, or 40, limited by the rank of the filtered signals.

    Re-centring and the head act only on the BiMap's output, which must keep all 40 dimensions for
    high-density caps and for many classes.
    """
    is_large = n_chans > 32 or n_classes >= MANY_CLASSES
    return min(N_SPATIAL if is_large else 20, N_TEMPORAL * n_chans)


class TSMNet(nn.Module, Model):
    """The tangent space mapping network: trials (batch, channels, time) -> logits.

    Parameters
    ----------
    n_chans : int, optional
        The number of channels. By default, the length of `chs_info`.
    n_outputs : int
        The number of classes.
    n_domains : int
        The number of source recordings, each with its own batch-norm statistics.
    latent_size : int, optional
        The size n of the SPD features. By default 20, or 40 above 32 channels or 8 classes, and
        never more than four times the number of channels.
    chs_info, n_times, sfreq : optional
        Set by braindecode from the data. Trials may have any length from 25 samples.
    generator : torch.Generator, optional
        The source of the initial weights. By default, torch's global generator.

    Attributes
    ----------
    history : list of dict
        One record of losses per training epoch.

    References
    ----------
    Kobler et al., NeurIPS 2022.
    """

    name = "tsmnet"
    class_means: Tensor  # as in `Readout`, as is the next; zero until `train` estimates them
    logit_scatter: Tensor

    def __init__(
        self,
        n_chans: int | None = None,
        n_outputs: int = 2,
        *,
        n_domains: int = 1,
        latent_size: int | None = None,
        chs_info: Sequence[Mapping] | None = None,
        n_times: int | None = None,
        sfreq: float | None = None,
        generator: torch.Generator | None = None,
    ) -> None:
        super().__init__()
        if (n_chans := n_chans or len(chs_info or ())) < 1:
            raise ValueError(f"n_chans must be at least 1, got {n_chans}.")
        n = get_default_latent_size(n_chans, n_outputs) if latent_size is None else latent_size
        if not 1 <= n <= (rank := min(N_SPATIAL, N_TEMPORAL * n_chans)):
            raise ValueError(f"latent_size must be 1 to {rank} for {n_chans} channels, got {n}.")
        self.n_chans, self.n_outputs, self.sfreq = int(n_chans), int(n_outputs), sfreq
        self.n_domains, self.latent_size = int(n_domains), int(n)
        self.channels = tuple(channel["ch_name"] for channel in chs_info) if chs_info else None
        self.classes: tuple[str, ...] | None = None  # `train` sets this and the history
        self.history: list[dict[str, float]] = []

        def sample_weights(rows: int, columns: int) -> Tensor:
            noise = torch.randn(rows, columns, generator=generator, dtype=torch.float32)
            return (noise / math.sqrt(columns)).to(torch.get_default_dtype())

        # The first filter is all-pass, so that training starts from the unfiltered covariance.
        temporal = sample_weights(N_TEMPORAL, FILTER_LENGTH)
        temporal[0] = torch.eye(FILTER_LENGTH)[FILTER_LENGTH // 2]
        self.temporal = TemporalFilters(temporal)
        spatial = sample_weights(N_SPATIAL, N_TEMPORAL * n_chans)
        if n_outputs >= MANY_CLASSES:  # mixing in the random filters would dilute every class
            spatial[:, n_chans:] *= 0.1
        self.spatial = SpatialFilters(spatial, n_chans)
        self.bimap = BiMap(torch.linalg.qr(sample_weights(N_SPATIAL, n)).Q.contiguous())
        self.batchnorm = SPDBatchNorm(n, n_domains)
        self.head = Head(n * (n + 1) // 2, n_outputs)
        self.class_means = nn.Buffer(torch.zeros_like(self.head.weight))
        self.logit_scatter = nn.Buffer(torch.zeros(n_outputs, n_outputs))

    def forward(self, x: Tensor, domains: Tensor | None = None) -> Tensor:
        """Map trials (B, C, T) to logits (B, classes). `domains` (B,) indexes source recordings."""
        x = as_tensor(x).to(self.head.weight)
        if self.training and not self.batchnorm.update_count.any():  # the first training batch
            self.check_shape(x.shape)
            self.set_gains(compute_channel_power(x.detach()))
        return self.from_latent(self.latent(x), domains)

    @torch.no_grad()
    def set_gains(self, power: Tensor) -> None:
        """Set the channel gains from the power (trials, channels) of source trials."""
        self.spatial.gains.copy_(compute_channel_gains(power, GAIN_TOLERANCE))

    def latent(self, x: Tensor) -> Tensor:
        """Map trials (B, C, T) to SPD matrices (B, n, n): the reference implementation."""
        self.check_shape(x.shape)
        covariances = []
        for trials in x.split(get_chunk_size(x)):
            trials = trials - trials.mean(-1, keepdim=True)  # an offset costs float32 precision
            covariances.append(covariance(self.spatial(self.temporal(trials))))
        return reeig(self.bimap(torch.cat(covariances)))

    def fast_latent(self, x: Tensor | TrialStatistics) -> Tensor:
        """Compute `latent` from trials or their statistics, with the BiMap in the filters."""
        x = Spectra.from_trials(x, FILTER_LENGTH) if isinstance(x, Tensor) else x
        spatial = self.bimap.basis.T @ self.spatial.filters
        return reeig(x.compute_covariance(self.temporal.weight, spatial))

    def from_latent(self, C: Tensor, domains: Tensor | None = None) -> Tensor:
        """Map SPD matrices (B, n, n) to logits, with the statistics of their source recordings."""
        return self.head(vectorise(self.batchnorm(C, domains)))

    @property
    @torch.no_grad()
    def readout(self) -> Readout:
        """A frozen copy of the layers that follow the SPD features."""
        means, variance = self.batchnorm.get_source_statistics()
        scale = self.batchnorm.compute_exponent(variance).item()
        radius = variance.sqrt().item() if self.batchnorm.update_count.any() else math.inf
        weight, bias = self.head.weight.clone(), self.head.bias.clone()
        if not self.class_means.any():
            return Readout(weight, bias, scale, means, radius)
        statistics = self.class_means.clone(), self.logit_scatter.clone()
        return Readout(weight, bias, scale, means, radius, *statistics)

    @property
    def source_mean(self) -> Tensor:
        """The Frechet mean of the source recordings' means, of shape (n, n)."""
        return self.readout.source_mean

    @torch.no_grad()
    def features(self, X: Tensor | ArrayLike | BaseEpochs) -> Tensor:
        """Validate trials (trials, channels, time), and return their `latent` in float64.

        Epochs are matched to the model's channels, and converted to microvolts as in braindecode.
        """
        if hasattr(X, "get_data"):
            X = conform_recordings(from_epochs(X, channels=self.channels), None, self.sfreq).X
        trials = torch.from_numpy(as_trials(X.cpu() if isinstance(X, Tensor) else X))
        check_size_limit(np.zeros(len(trials), int), self.latent_size)
        self.check_shape(trials.shape)
        chunks = map_threads(lambda x: self.latent(x.to(self.head.weight)), trials.split(32))
        return spectral.symmetrise(torch.cat(chunks).double())

    def check_shape(self, shape: Sequence[int]) -> None:
        """Raise a ValueError unless the model accepts trials of this shape."""
        if len(shape) != 3 or shape[1] != self.n_chans or shape[2] < FILTER_LENGTH:
            raise ValueError(
                f"X must have shape (trials, {self.n_chans} channels, at least {FILTER_LENGTH} "
                f"samples), got {tuple(shape)}."
            )
