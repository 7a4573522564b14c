"""The input pipeline of studies and estimators: match channels, sampling frequency and gains.

Both pass each recording through `conform_recordings`, and compare its channels with the source's
through `InputSpec`. A study sees the target before training, so it can choose a format that suits
every recording, and exclude a faulty channel. A fitted estimator must raise in those cases.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from spdlab.data.channels import (
    ChannelStats,
    compute_channel_stats,
    find_channel_faults,
    find_channel_indices,
    get_channel_names,
    normalise_channel_name,
)
from spdlab.data.joined import JoinedTrials
from spdlab.data.preprocessing import SFREQ_TOLERANCE, resample_trials
from spdlab.data.recordings import TRIAL_COLUMNS, Recordings, copy_signals
from spdlab.data.validation import remove_offsets

LENGTH_TOLERANCE = 0.02  # relative; without sfreq, a larger difference may be one in frequency


@dataclass(frozen=True)
class InputSpec:
    """The format and the channel statistics of a model's source."""

    channels: tuple[str, ...] | None
    sfreq: float | None
    stats: ChannelStats
    takes_covariances: bool = False
    recorded_channels: tuple[str, ...] | None = None  # of source Epochs, including auxiliary ones

    @classmethod
    def from_source(cls, parts: Sequence[Recordings], are_covariances: bool = False) -> InputSpec:
        stats = compute_channel_stats([part.X for part in parts], are_covariances)
        return cls(parts[0].channels, parts[0].sfreq, stats, are_covariances)

    @property
    def n_channels(self) -> int:
        return len(self.stats.amplitudes)

    def compare_channels(self, X: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return gain corrections that broadcast against X, and the faulty channels' names."""
        stats = compute_channel_stats([X], self.takes_covariances)
        gains, faulty = find_channel_faults(self.stats, stats)
        gains = np.outer(gains, gains) if self.takes_covariances else gains[:, None].astype(X.dtype)
        return gains, np.array(get_channel_names(self.channels, len(gains)))[faulty].tolist()


def conform_recordings(
    part: Recordings, channels: tuple[str, ...] | None, sfreq: float | None
) -> Recordings:
    """Select `channels` by name and downsample to `sfreq`, where both sides specify them."""
    if part.channels and channels and part.channels != channels:
        indices = find_channel_indices(part.channels, channels)
        part = replace(part.pick_channels(indices), channels=channels)
    if not (part.sfreq and sfreq):
        return part
    if part.sfreq < (1 - SFREQ_TOLERANCE) * sfreq:
        raise ValueError(f"sfreq must be at least the model's {sfreq:g} Hz, got {part.sfreq:g} Hz.")
    return resample_trials(part, sfreq)


def match_recordings(parts: Sequence[Recordings]) -> list[Recordings]:
    """Reduce the parts to their common channels, lowest frequency and common time interval."""
    channels, notes = _find_common_channels([part.channels for part in parts if part.channels])
    sfreq = min((part.sfreq for part in parts if part.sfreq), default=None)
    parts = [conform_recordings(part, channels, sfreq) for part in parts]
    if len(counts := sorted({part.X.shape[1] for part in parts})) > 1:
        raise ValueError(f"Recordings without `channels` need equal channel counts, got {counts}.")
    if sfreq and len(tmins := {part.tmin for part in parts if part.tmin is not None}) > 1:
        parts = [_crop_start(part, max(tmins), sfreq) for part in parts]
    shortest, *longer = sorted({part.X.shape[2] for part in parts})
    if longer:
        if longer[-1] > (1 + LENGTH_TOLERANCE) * shortest and not all(p.sfreq for p in parts):
            raise ValueError(
                f"The trials have {shortest} and {longer[-1]} samples, so their windows or "
                "sampling frequencies differ. Give `sfreq` for each recording."
            )
        notes.append(f"Cropped the trials to the shortest length, {shortest} samples.")
    return [replace(part, X=part.X[..., :shortest]).add_notes(*notes) for part in parts]


def concatenate(parts: Sequence[Recordings]) -> Recordings:
    """Join recordings, on their common channels, lowest frequency and common time interval.

    Parameters
    ----------
    parts : sequence of Recordings

    Returns
    -------
    Recordings
        Its `notes` say what was excluded or changed.
    """
    return copy_signals(join_parts(match_recordings(parts)))


def match_source_and_target(
    sources: Sequence[Recordings], target: Recordings
) -> tuple[Recordings, Recordings]:
    """Match both sides, correct the target's gains, and exclude channels faulty on one side.

    The source is a result of `join_parts`.
    """
    *sources, target = match_recordings([*sources, target])
    spec = InputSpec.from_source(sources)
    gains, faulty = spec.compare_channels(target.X)
    names = np.array(get_channel_names(spec.channels, spec.n_channels))
    if rescaled := ", ".join(names[gains.ravel() != 1]):
        note = f"Rescaled channel(s) {rescaled}, whose gain differs from the source's."
        target = replace(target, X=target.X * gains).add_notes(note)
    if not faulty:
        return join_parts(sources), target
    note = f"Excluded channel(s) {', '.join(faulty)}: flat or noisy in the source or target only."
    kept = ~np.isin(names, faulty)
    return join_parts(sources, kept), copy_signals(join_parts([target], kept)).add_notes(note)


def _crop_start(part: Recordings, tmin: float, sfreq: float) -> Recordings:
    if part.tmin is None or not (start := round((tmin - part.tmin) * sfreq)):
        return part
    if start >= part.X.shape[2]:
        raise ValueError(f"The trials must overlap in time, got tmin {part.tmin:g} and {tmin:g} s.")
    note = f"Cropped the trials to their common start, {tmin:g} s from the event."
    return replace(part, X=remove_offsets(part.X[..., start:]), tmin=tmin).add_notes(note)


def join_parts(parts: Sequence[Recordings], channel_mask: np.ndarray | None = None) -> Recordings:
    """Concatenate matched parts and select channels. X is `JoinedTrials`, or the only part's."""
    if len(parts) == 1 and channel_mask is None:
        return parts[0]
    channels = next((part.channels for part in parts if part.channels), None)
    if channel_mask is not None:
        names = get_channel_names(channels, len(channel_mask))
        channels = tuple(np.array(names)[channel_mask].tolist())
    selection = slice(None) if channel_mask is None else channel_mask
    return Recordings(
        cast(np.ndarray, JoinedTrials([part.X for part in parts], selection)),
        **{key: np.concatenate([getattr(part, key) for part in parts]) for key in TRIAL_COLUMNS},
        sfreq=next((part.sfreq for part in parts if part.sfreq), None),
        channels=channels,
        tmin=next((part.tmin for part in parts if part.tmin is not None), None),
        unnamed=frozenset.intersection(*(part.unnamed for part in parts)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _find_common_channels(lists: list[tuple[str, ...]]) -> tuple[tuple[str, ...], list[str]]:
    """Return the channels in every list, as the first spells them, and a note on the others."""
    if not lists:
        return (), []
    keys = set.intersection(*(set(map(normalise_channel_name, names)) for names in lists))
    common = tuple(name for name in lists[0] if normalise_channel_name(name) in keys)
    if len(common) < min(2, *map(len, lists)):
        examples = " and ".join(str(names[:3]) for names in dict.fromkeys(lists))
        raise ValueError(f"Recordings must share at least 2 channel names, got {examples}, ...")
    spellings = {normalise_channel_name(name): name for names in lists[::-1] for name in names}
    others = ", ".join(sorted(name for key, name in spellings.items() if key not in keys))
    return common, [f"Excluded channel(s) {others}: missing or bad in a recording."] * bool(others)
