"""Detect signal that a source and a target share, in time nearly linear in the number of trials.

Every target trial is looked up among the source trials, up to scale and offset. A fixed number of
target trials, the probes, are also cross-correlated with every source trial, which finds shifted
and filtered copies. Evoked responses and mains noise correlate with many trials, and a copy with
only a few, so a probe's best match is judged against its other matches.
"""

import math

import numpy as np
import torch
from scipy.ndimage import median_filter
from scipy.spatial import KDTree
from torch import Tensor

from spdlab.data.joined import split_trials
from spdlab.data.recordings import Recordings
from spdlab.geometry import spectral

PROBE_COUNT, MAX_CHANNELS, MAX_BINS = 48, 8, 128
MIN_RELATIVE_POWER = 1e-4  # of a frequency bin in a filter's pass band
MIN_CORRELATION = 0.25
LOG_ODDS = 20  # against a match by chance, between all probes and source trials


def check_no_overlap(source: Recordings, target: Recordings) -> None:
    """Raise if target trials share signal with source trials, which would inflate the score."""
    if count := _count_copies(source.X, target.X) or _count_correlated_probes(source, target):
        raise ValueError(
            f"The signal of at least {count} trial(s) of the target (subject {target.subject[0]}, "
            f"session {target.session[0]}) is also in the source. Is one file a copy or a "
            "preprocessed version of another, or do their windows overlap?"
        )


def _count_copies(source: np.ndarray, target: np.ndarray) -> int:
    _, n_channels, n_times = source.shape
    channels, times = np.arange(32) % n_channels, np.arange(32) * (n_times - 1) // 32

    def sample_steps(X: np.ndarray) -> np.ndarray:
        steps = [x[:, channels, times + 1] - x[:, channels, times] for x in split_trials(X)]
        return np.vstack(steps)

    known, new = sample_steps(source), sample_steps(target)
    unit = np.abs(new).mean(0, dtype=float).clip(1e-100)  # so that no channel dominates
    known, new = (steps[steps.any(1)] / unit for steps in (known, new))
    known, new = (steps / np.linalg.norm(steps, axis=1, keepdims=True) for steps in (known, new))
    return int(np.isfinite(KDTree(known).query(new, distance_upper_bound=1e-3)[0]).sum())


def _count_correlated_probes(source: Recordings, target: Recordings) -> int:
    scores = compute_probe_correlations(source, target)
    # By chance, the squared peak over L lags is proportional to log L plus a Gumbel variable.
    background = scores.quantile(0.75, dim=1).square() / (math.log(MAX_BINS) + 1)
    threshold = (background * (math.log(MAX_BINS * scores.numel()) + LOG_ODDS)).sqrt()
    ratios = scores.amax(1) / threshold.clamp_min(MIN_CORRELATION)
    # Real signals have heavier tails than that, so one or two marginal matches are no evidence.
    count = int((ratios > 1).sum())
    return count if count >= 3 or ratios.max() > 1.5 else 0


def compute_probe_correlations(source: Recordings, target: Recordings) -> Tensor:
    """Return the peak of the cross-correlation's envelope, of shape (probes, source trials)."""
    channels = np.unique(np.linspace(0, source.X.shape[1] - 1, MAX_CHANNELS).astype(int))
    bins = _find_common_band(source.X, target.X, channels)
    known, new = (_whiten_spectra(side, channels, bins) for side in (source, target))
    probes = _keep_phase(new[torch.linspace(0, len(new) - 1, PROBE_COUNT).long().unique()]).conj()
    products = (torch.einsum("pcf,scf->psf", probes, _keep_phase(x)) for x in known.split(32))
    peaks = [_compute_power(torch.fft.ifft(x)).amax(-1) for x in products]
    return torch.cat(peaks, 1).sqrt() / (len(channels) * (bins.stop - bins.start))


def _compute_spectra(X: np.ndarray, channels: np.ndarray, taper_fraction: float) -> Tensor:
    x = torch.from_numpy(X[:, channels])
    edge = torch.linspace(0, 1, x.shape[2], dtype=x.dtype)
    ramp = (2 * torch.minimum(edge, 1 - edge) / taper_fraction).clamp_max(1)
    taper = (math.pi / 2 * ramp).sin().square()  # Tukey's window
    return torch.fft.rfft((x - x.mean(2, keepdim=True)) * taper)


def _find_common_band(source: np.ndarray, target: np.ndarray, channels: np.ndarray) -> slice:
    """Return up to MAX_BINS consecutive frequency bins that neither side has filtered out."""
    levels = []
    for X in (source, target):
        spectra = _compute_spectra(X[:: len(X) // 32 + 1], channels, 1)
        amplitudes = spectra.abs().double().quantile(0.5, 0)
        spectrum = (amplitudes / amplitudes.sum(1, keepdim=True)).nansum(0).numpy()
        power = median_filter(spectrum, 7) ** 2  # without spectral lines
        levels.append(power / power.max())
    level = np.minimum(*levels)
    band = np.flatnonzero(level >= MIN_RELATIVE_POWER * level.max())
    width = min(MAX_BINS, len(band))
    start = int(np.convolve(np.log(level + 1e-30), np.ones(width), "valid").argmax())
    return slice(start, start + width)


def _whiten_spectra(side: Recordings, channels: np.ndarray, bins: slice) -> Tensor:
    """Return the spectra without evoked responses, whitened over frequencies and channels."""
    chunks = split_trials(side.X)
    Z = torch.cat([_compute_spectra(X, channels, 0.2)[..., bins].clone() for X in chunks])
    power = _compute_power(_divide_by_median(Z)).mean((1, 2))
    is_inlier = power <= 4 * power.median()  # an artefact would match similar artefacts
    groups = torch.from_numpy(side.domains * len(side.classes) + side.labels)
    Z, groups = Z[is_inlier], groups[is_inlier]
    sums = Z.new_zeros(int(groups.max()) + 1, *Z.shape[1:]).index_add_(0, groups, Z)
    Z = _divide_by_median(Z - sums[groups] / groups.bincount()[groups, None, None])
    sample = Z[:: len(Z) // 200 + 1].transpose(0, 1).flatten(1)
    C = (sample @ sample.mH).real / sample.shape[1]
    W = spectral.power(C + 0.05 * torch.eye(len(C)).to(C), -0.5).to(Z)
    return W @ Z


def _divide_by_median(Z: Tensor) -> Tensor:
    return Z * _compute_power(Z[:: len(Z) // 200 + 1]).median(0).values.rsqrt().nan_to_num(0, 0)


def _compute_power(Z: Tensor) -> Tensor:
    return Z.real.square().addcmul_(Z.imag, Z.imag)  # several times faster than `abs`


def _keep_phase(Z: Tensor) -> Tensor:
    """Give the analytic signal a constant envelope, and zero-pad it to avoid circular lags."""
    return torch.fft.fft(torch.fft.ifft(Z).sgn(), 2 * Z.shape[2])
