"""Checks of whole recordings: size limits, missing classes, artefacts and drift."""

import numpy as np
import torch

from spdlab.data.recordings import Recordings
from spdlab.geometry.covariances import compute_channel_power
from spdlab.geometry.parallel import concatenate_chunks

MAX_FEATURE_ELEMENTS = 10**8  # per recording; adaptation needs about 15 times their memory
MAX_AMPLITUDE_FACTOR = 8  # from the class medians, averaged over all channels
DRIFT_CUTOFF_HZ, MAX_DRIFT_FRACTION = 2, 0.8


def check_size_limit(domains: np.ndarray, n: int) -> None:
    """Raise if features (trials, n, n), with each trial's recording in `domains`, are too large."""
    limits = {"one recording": (int(np.bincount(domains).max()), 1), "a source": (len(domains), 4)}
    for scope, (count, factor) in limits.items():
        if count > (limit := factor * MAX_FEATURE_ELEMENTS // n**2):
            raise ValueError(
                f"{count} trials exceed the limit of {limit} in {scope}, for {n} x {n} matrices. "
                "Use fewer trials or channels, or give each trial's recording."
            )


def check_source_classes(source: Recordings) -> None:
    """Raise unless every recording has every class, as its class-balanced mean requires."""
    classes, domains = source.classes, source.domains
    if len(classes) < 2:
        raise ValueError(f"The source must have at least 2 classes, got one class, {classes[0]!r}.")
    counts = np.zeros((domains.max() + 1, len(classes)), int)
    np.add.at(counts, (domains, source.labels), 1)
    for domain, label in np.argwhere(counts == 0):
        trial = np.argmax(domains == domain)
        raise ValueError(
            f"Source subject {source.subject[trial]}, session {source.session[trial]} has no "
            f"trials of class {classes[label]!r}. Every recording needs all of {list(classes)}."
        )


def find_inlier_trials(
    source: Recordings, are_covariances: bool = False
) -> tuple[np.ndarray, torch.Tensor]:
    """Return the indices of the trials without artefacts, and their power (inliers, channels).

    An artefact has a far higher or lower amplitude than every class of its recording.
    """

    def compute_power(chunk: slice) -> list[torch.Tensor]:
        X = torch.from_numpy(source.X[chunk])
        return [(X.diagonal(0, 1, 2) if are_covariances else compute_channel_power(X)).double()]

    labels, domains = source.labels, source.domains
    (power,) = concatenate_chunks(compute_power, len(source), 16)
    logs = torch.where(power > 0, power.log() / 2, torch.nan)
    levels, excess = (logs - logs.nanmedian(0).values).nanmean(1).numpy(), np.zeros(len(power))
    for mask in (domains == domain for domain in np.unique(domains)):
        medians = [np.median(levels[mask & (labels == k)]) for k in np.unique(labels[mask])]
        excess[mask] = np.maximum(levels[mask] - max(medians), min(medians) - levels[mask])
    inliers = np.flatnonzero(~(excess > np.log(MAX_AMPLITUDE_FACTOR)))
    return inliers, power[torch.from_numpy(inliers)]


def get_training_notes(source: Recordings, are_covariances: bool = False) -> list[str]:
    """Return the source's notes, and notes on its artefacts and on a missing high-pass filter."""
    notes = list(source.notes)
    if count := len(source) - len(find_inlier_trials(source, are_covariances)[0]):
        notes.append(f"Excluded {count} source trial(s) with an extreme amplitude from training.")
    if not are_covariances and (fraction := _measure_drift(source)) > MAX_DRIFT_FRACTION:
        notes.append(f"{fraction:.0%} of the power is slow drift. Filter it, as with --band 8 32.")
    return notes


def _measure_drift(recordings: Recordings) -> float:
    """Return the fraction of the median channel's power that is at the lowest frequencies."""
    X = recordings.X[:: len(recordings) // 20 + 1].astype(float)
    tapered = (X - X.mean(2, keepdims=True)) * np.hanning(X.shape[2])  # limits spectral leakage
    power = (np.abs(np.fft.rfft(tapered)) ** 2).mean(0)
    frequencies = np.fft.rfftfreq(X.shape[2], 1 / (recordings.sfreq or 250))
    is_drift = (frequencies < DRIFT_CUTOFF_HZ) | (np.arange(len(frequencies)) < 3)
    return float(np.median(power[:, is_drift].sum(1) / power.sum(1).clip(1e-300)))
