"""Preprocessing options, and their application to trials: classes, band-pass and resampling."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spdlab.data.recordings import Recordings, sort_names

MAX_SFREQ = 10_000
SFREQ_TOLERANCE = 1e-5  # relative: files store the frequency in float32, or as a sample interval


@dataclass(frozen=True)
class EpochingConfig:
    """The options of `open_dataset` that turn signals into trials."""

    classes: tuple[str, ...] | None = None
    band: tuple[float, ...] | None = None  # Hz
    window: tuple[float, ...] | None = None  # seconds from each event
    resample: float | None = None  # Hz
    channels: tuple[str, ...] | None = None
    stim_channel: str | None = None

    def __post_init__(self) -> None:
        if self.band and not (len(self.band) == 2 and 0 < self.band[0] < self.band[1] < np.inf):
            raise ValueError(f"band must be (low, high) with 0 < low < high, got {self.band}.")
        if self.window and not (len(self.window) == 2 and 0 < np.diff(self.window)[0] < np.inf):
            raise ValueError(f"window must be (start, end) with start < end, got {self.window}.")
        if self.resample is not None:
            if not 0 < self.resample <= MAX_SFREQ:
                raise ValueError(f"resample must be in (0, {MAX_SFREQ}] Hz, got {self.resample}.")
            check_band(self.band, self.resample)


def check_band(band: Sequence[float] | None, sfreq: float) -> None:
    if band and band[1] >= (nyquist := sfreq / 2):
        raise ValueError(f"band must end below the Nyquist frequency, {nyquist:g} Hz, got {band}.")


def assign_classes(events: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Return each event's class, or "". As in MNE, the class `feet` matches `feet/fast`."""

    def get_tags(name: str) -> set[str]:
        return {" ".join(tag.split()) for tag in name.split("/")}

    assigned = {}
    for event in sort_names(events):
        matches = [name for name in classes if get_tags(name) <= get_tags(event)]
        if len(matches) > 1 and event not in classes:
            raise ValueError(f"The event {event!r} must match one class, but matches {matches}.")
        assigned[event] = event if event in classes else "".join(matches)
    return np.array([assigned[event] for event in events], dtype=str)


def check_classes_present(events: np.ndarray, classes: Sequence[str]) -> None:
    for name in classes:
        if not any(assign_classes(events, [name])):
            raise ValueError(f"classes must be among {sort_names(events)[:30]}, got {name!r}.")


def preprocess_trials(recordings: Recordings, config: EpochingConfig) -> Recordings:
    """Apply the options to signals that are already epoched."""
    for name in ("window", "stim_channel"):
        if value := getattr(config, name):
            raise ValueError(f"{name}={value} needs continuous signals, but these are trials.")
    if config.classes:
        y = assign_classes(recordings.y, config.classes)
        if not any(y):
            check_classes_present(recordings.y, config.classes)
        recordings = replace(recordings, y=y)[y != ""]
    if config.band:
        from scipy.signal import butter, sosfiltfilt  # slow to import

        check_band(config.band, sfreq := get_sfreq(recordings, "band"))
        sos = butter(4, config.band, "bandpass", fs=sfreq, output="sos")  # MOABB's filter
        padding = recordings.X.shape[2] - 1
        recordings = recordings.transform_signals(lambda X: sosfiltfilt(sos, X, padlen=padding))
    return resample_trials(recordings, config.resample) if config.resample else recordings


def resample_trials(recordings: Recordings, sfreq: float) -> Recordings:
    original = get_sfreq(recordings, "resample")
    if not math.isclose(original, sfreq, rel_tol=SFREQ_TOLERANCE):
        from mne.filter import resample

        recordings = recordings.transform_signals(
            lambda X: resample(X, sfreq, original, npad="auto", pad="edge", verbose="error")
        ).add_notes(f"Resampled from {original:g} Hz to {sfreq:g} Hz.")
    return replace(recordings, sfreq=sfreq)


def get_sfreq(recordings: Recordings, purpose: str) -> float:
    if recordings.sfreq is None:
        raise ValueError(f"{purpose} needs the sampling frequency, but sfreq was not given.")
    return recordings.sfreq
