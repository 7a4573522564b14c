"""An optimised implementation of `TSMNet.latent` for many channels: filtering by frequency.

At each frequency, the temporal and the spatial filters together are one complex matrix. By
Parseval's theorem, the covariance is a sum over frequencies, so no inverse transform is needed.
"""

import math

import torch
from torch import Tensor

from spdlab.geometry.parallel import ParallelSum
from spdlab.tsmnet.circular import TrialStatistics

BAND_ELEMENTS = 300_000  # of the frequencies that one thread filters at a time


class Spectra(TrialStatistics):
    """Values (trials, frequencies, 2 C): real and imaginary parts, weighted for Parseval's sum."""

    @staticmethod
    def summarise_signals(x: Tensor, length: int) -> Tensor:
        spectra = torch.fft.rfft(x, norm="ortho")
        spectra[..., 1 : (x.shape[-1] + 1) // 2] *= math.sqrt(2)  # for the negative frequencies
        return torch.cat([spectra.real, spectra.imag], 1).mT

    def compute_scatter(self, temporal: Tensor, spatial: Tensor) -> Tensor:
        (n_filters, length), n_trials, n = temporal.shape, len(self.trials), len(spatial)
        _, n_frequencies, n_parts = self.values.shape

        def compute_term(band: slice, responses: Tensor, mixing: Tensor) -> Tensor:
            x = self.values[:, band].index_select(0, self.trials).transpose(0, 1)
            x = x.reshape(len(x), 2 * n_trials, -1)
            # Real products are twice as fast: these are all four of filters a + ib and x = c + id.
            filters = (responses[band].flatten(0, 1) @ mixing).view(len(x), 2 * n, -1)
            products = (filters @ x.mT).view(len(x), 2, n, n_trials, 2)
            (ac, ad), (bc, bd) = (product.unbind(-1) for product in products.unbind(1))
            # The layer is a cross-correlation, so its output is (a - ib) (c + id).
            y = torch.cat([ac + bd, ad - bc]).permute(2, 0, 1).contiguous()
            return y.detach().mT @ y  # the other factor's gradient is the transpose's, added below

        responses = torch.view_as_real(torch.fft.rfft(temporal, self.n_times + length - 1))
        mixing = spatial.unflatten(1, (n_filters, -1)).transpose(0, 1).flatten(1)
        size = BAND_ELEMENTS // (n_trials * n_parts) + 1 if mixing.is_cpu else n_frequencies
        bands = [slice(start, start + size) for start in range(0, n_frequencies, size)]
        scatter = ParallelSum.apply(compute_term, bands, responses.permute(1, 2, 0), mixing)
        return scatter + (scatter - scatter.detach()).mT
