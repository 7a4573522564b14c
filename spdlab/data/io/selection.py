"""Channel selection: which channels of a file or of Epochs are features, and why others are not."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from spdlab.data.channels import find_channel_indices, get_channel_names
from spdlab.data.recordings import Recordings

BRAIN_TYPES = re.compile("eeg|mag|grad|csd|seeg|ecog|dbs|hb[or]|fnirs.*")
# Most formats have no channel types, so MNE types every channel as EEG. These words, delimited by
# anything but a letter, reveal the real type.
TYPE_PATTERNS = {
    "stim": "stim?|stimulus|status|trig(ger)?s?|trg|mark(er)?s?|mkidx|events?|din|ttl|labels?",
    "eog": "[hvlr]{0,2}eog[lrhvb]?|[lr]oc",
    "ecg": "e[ck]g[lr]?",
    "emg": r"emg[lr]?|exg(?=\d)",
    "misc": "acc(el|elerometer)?[xyz]?|gyro?(scope)?[xyz]?|[xyz][_ ]dir|mag[xyz]|quat|aux|misc|"
    "samples?|index|counter|packet|time(stamp)?s?|battery|validation|interpolated|cq|analog|"
    "digital|sync|photo(diode)?|resp(iration)?|gsr|eda|temp(erature)?|pulse|ppg|pleth|spo2",
}


def infer_channel_type(name: str, declared_type: str) -> str:
    if declared_type in ("eeg", "emg", "misc"):
        for kind, pattern in TYPE_PATTERNS.items():
            if re.search(f"(?<![a-z])({pattern})(?![a-z])", name, re.IGNORECASE):
                return kind
    return declared_type


def is_digital(signal: np.ndarray) -> bool:
    """Return whether a signal (..., time) is a trigger or a counter: linear between a few steps."""
    stride = signal.shape[-1] // 5000 + 1
    curvature = signal[..., :-2:stride] - 2 * signal[..., 1:-1:stride] + signal[..., 2::stride]
    extent = np.ptp(signal, -1).max()
    return bool(extent > 0 and np.mean(np.abs(curvature) < 1e-6 * extent) > 0.9)


def select_channels(
    types: dict[str, str],
    bads: Sequence[str],
    selected: Sequence[str] | None,
    get_signal: Callable[[int], np.ndarray],
) -> tuple[list[int], list[str]]:
    """Return the indices of the feature channels, and notes that name the others.

    Without an explicit `selected`, those are the good brain channels or, if there are none, the
    good EMG channels. `types` maps each name to its declared type.
    """
    names = list(types)
    if selected:
        picks = find_channel_indices(names, selected)
        reasons = dict.fromkeys(names, "not selected")
    else:
        reasons = {name: f"type {infer_channel_type(name, types[name])}" for name in names}
        reasons |= dict.fromkeys(bads, "marked bad")
        kinds = [reasons[name].removeprefix("type ") for name in names]
        picks = [index for index, kind in enumerate(kinds) if BRAIN_TYPES.fullmatch(kind)]
        picks = picks or [index for index, kind in enumerate(kinds) if kind == "emg"]
        digital = [index for index in picks if is_digital(get_signal(index))]
        reasons |= {names[index]: "a trigger or counter waveform" for index in digital}
        picks = [index for index in picks if index not in digital]
    excluded = defaultdict(list)
    for index in np.delete(np.arange(len(names)), picks):
        excluded[reasons[names[index]]].append(names[index])
    notes = [f"Excluded channel(s) {', '.join(group)}: {why}." for why, group in excluded.items()]
    if not picks:
        raise ValueError(f"No EEG, MEG or EMG channel is left: use --channels. {' '.join(notes)}")
    return picks, notes


def select_array_channels(part: Recordings, selected: Sequence[str] | None) -> Recordings:
    """Apply `select_channels` to trials that have no channel types, and may have no names."""
    types = dict.fromkeys(get_channel_names(part.channels, part.X.shape[1]), "eeg")
    sample = part.X[:: len(part) // 16 + 1]
    picks, notes = select_channels(types, (), selected, lambda index: sample[:, index])
    return part.pick_channels(picks).add_notes(*notes)
