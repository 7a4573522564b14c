"""Channel names, and the detection of channels that are faulty in only the source or the target."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from spdlab.geometry import covariance
from spdlab.geometry.parallel import map_batch

MAX_SAMPLED_TRIALS = 300
# Factors by which a channel's relative amplitude lies outside its range in the source's trials.
SUSPECT_DEVIATION, GROSS_DEVIATION = 3, 8
MIN_CORRELATION = 0.3  # with another channel; independent noise does not reach it


class ChannelStats(NamedTuple):
    """Channel statistics that are robust to a few artefact-contaminated trials."""

    amplitudes: np.ndarray  # (channels,) the median standard deviations
    correlations: np.ndarray  # (channels, channels)
    # (2, channels): the 2% and 98% quantiles of each channel's amplitude relative to the others'.
    # In EMG, a gesture can raise one tenfold.
    amplitude_range: np.ndarray


def get_channel_names(channels: Sequence[str] | None, count: int) -> list[str]:
    """Return the names, or #0, #1 and so on if there are none."""
    return list(channels or (f"#{index}" for index in range(count)))


def normalise_channel_name(name: str) -> str:
    """Map spellings such as `Fc5.` and `FC5` to one key."""
    return name.rstrip(". ").casefold()


def find_channel_indices(available: Sequence[str], required: Sequence[str]) -> list[int]:
    """Return the index in `available` of each required channel. An exact match has priority."""
    indices = {normalise_channel_name(name): i for i, name in enumerate(available)}
    indices |= {name: i for i, name in enumerate(available)}
    keys = [name if name in indices else normalise_channel_name(name) for name in required]
    if missing := [name for name, key in zip(required, keys, strict=True) if key not in indices]:
        raise ValueError(f"Channel(s) {missing} must be among the good channels {available[:40]}.")
    return [indices[key] for key in keys]


def compute_channel_stats(parts: Sequence[np.ndarray], are_covariances: bool) -> ChannelStats:
    """Compute the statistics from evenly spaced trials of one or more arrays."""
    stride = sum(map(len, parts)) // MAX_SAMPLED_TRIALS + 1
    X = torch.from_numpy(np.concatenate([part[::stride] for part in parts]))
    C = X if are_covariances else map_batch(lambda x: [covariance(x.double())], X)[0]
    stds = C.diagonal(dim1=1, dim2=2).sqrt().numpy()
    amplitudes, stds = np.median(stds, 0), stds.clip(1e-150)
    correlations = (C.numpy() / stds[:, None] / stds[..., None]).mean(0)
    amplitude_range = np.quantile(_compute_relative_gains(stds, amplitudes), [0.02, 0.98], axis=0)
    return ChannelStats(amplitudes, correlations, amplitude_range)


def find_channel_faults(
    source: ChannelStats, target: ChannelStats
) -> tuple[np.ndarray, np.ndarray]:
    """Return factors that correct the target's gains, and a mask of the uncorrectable channels.

    A channel with a wrong gain still correlates with its neighbours. A faulty one does not.
    """
    active = (source.amplitudes > 0) & (target.amplitudes > 0)
    flat = (source.amplitudes > 0) & ~active
    if active.sum() < 3:  # with two channels, the deviating one is not identifiable
        return np.ones(len(active)), flat
    gains = _compute_relative_gains(target.amplitudes, source.amplitudes * active)
    low, high = source.amplitude_range
    deviation = np.maximum(low / gains, gains / high) * active
    suspect, gross = deviation > SUSPECT_DEVIATION, deviation > GROSS_DEVIATION

    # Each channel's largest correlation with a channel that is not suspect, on either side.
    neighbours = (active & ~suspect) * (1 - np.eye(len(active)))
    correlations = [np.abs(stats.correlations * neighbours).max(1) for stats in (source, target)]
    weaker, stronger = np.sort(correlations, 0)
    intact = (weaker > MIN_CORRELATION / 2) & (weaker > stronger / 2)
    decorrelated = (stronger > MIN_CORRELATION) & (weaker < MIN_CORRELATION)
    faulty = flat | (~intact & (gross | (suspect & decorrelated)))
    return np.where(gross & intact, 1 / gains, 1), faulty


def _compute_relative_gains(amplitudes: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Divide by the reference amplitudes, and by the gain that is common to all channels."""
    active, gains = reference > 0, np.ones_like(amplitudes)
    gains[..., active] = amplitudes[..., active] / reference[active]
    return gains / np.median(gains[..., active], -1, keepdims=True)
