"""Event extraction from continuous signals: annotations, trigger channels and BIDS sidecars."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import mne
import numpy as np
from mne.io import BaseRaw

from spdlab.data.channels import find_channel_indices
from spdlab.data.io.epochs import get_channel_types
from spdlab.data.io.selection import infer_channel_type, is_digital
from spdlab.data.preprocessing import assign_classes

type Event = tuple[int, str]  # the sample, and the name

# Discontinuities in EEGLAB, BrainVision, FIF and GDF, also after an export to BrainVision.
PAUSE_PATTERN = re.compile(r"(?i)(comment/)?(edge\b.*|boundary|-99(\.0)?|32766)$|new segment")
BAD_PATTERN = re.compile(r"(?i)(comment/)?bad")
PAUSE = "BAD_pause"
MAX_TRANSIENT_SAMPLES, MAX_TRANSIENT_SECONDS = 2, 0.002  # the larger applies
BIOSEMI_EPOCH_BIT = 1 << 16  # high when recording starts or resumes


def mark_bad_segments(raw: BaseRaw) -> None:
    """Rename pauses and bad segments to the `BAD` annotations by which MNE drops epochs."""
    annotations = raw.annotations
    names = set(annotations.description)
    bad = {name: name.removeprefix("Comment/") for name in filter(BAD_PATTERN.match, names)}
    annotations.rename(dict.fromkeys(filter(PAUSE_PATTERN.match, names), PAUSE) | bad)
    # EEGLAB gives a boundary the duration of the signal that was removed there.
    annotations.duration[annotations.description == PAUSE] = 0
    if "Status" in raw.ch_names and str(raw.filenames[0]).lower().endswith(".bdf"):
        is_start = (raw.get_data(["Status"])[0].astype(int) & BIOSEMI_EPOCH_BIT) > 0
        samples = np.flatnonzero(is_start[1:] & ~is_start[:-1]) + 1
        annotations.append(samples / raw.info["sfreq"], 0, PAUSE)


def apply_bids_sidecars(raw: BaseRaw, file: Path) -> None:
    """Take the events, channel types and bad channels from a BIDS recording's TSV files.

    `read_raw_bids` would need the whole data set, and would discard the file's own pause markers.
    """
    if not (match := re.match(r"(sub-.+)_(i?eeg|meg|emg)\.", file.name)):
        return
    import mne_bids
    import pandas as pd

    def find_sidecar(suffix: str) -> Path | None:
        if (path := file.with_name(f"{match[1]}_{suffix}.tsv")).is_file():
            return path
        if any((root / "dataset_description.json").is_file() for root in file.absolute().parents):
            bids_path = mne_bids.get_bids_path_from_fname(file.absolute())  # inherits from above
            return bids_path.find_matching_sidecar(suffix, ".tsv", on_error="ignore")
        return None

    if path := find_sidecar("events"):
        events, annotations = mne_bids.events_file_to_annotation_kwargs(path), raw.annotations
        kept = [PAUSE_PATTERN.match(n) or BAD_PATTERN.match(n) for n in annotations.description]
        annotations.delete([index for index, is_kept in enumerate(kept) if not is_kept])
        onsets = events["onset"] + raw.first_time
        annotations.append(onsets, events["duration"], events["description"])
    if path := find_sidecar("channels"):
        for row in pd.read_csv(path, sep="\t", dtype=str, na_filter=False).to_dict("records"):
            # MNE removes a type prefix from EDF's names, as in "EEG Fz".
            for name in {row["name"], row["name"].partition(" ")[2]} & set(raw.ch_names):
                raw.info["bads"] += [name] * (row.get("status", "").lower() == "bad")
                if not re.fullmatch("S?EEG|ECOG|DBS|MEG.*", kind := row["type"].upper()):
                    kind = {"TRIG": "stim", "EMG": "emg"}.get(kind, "misc")
                    raw.set_channel_types({name: kind}, on_unit_change="ignore")


def find_events(raw: BaseRaw, stim_channel: str | None) -> tuple[list[Event], list[Event]]:
    """Return the events in the annotations, and those on the trigger channels."""
    names = [name for name in set(raw.annotations.description) if not BAD_PATTERN.match(name)]
    annotated = []
    if names:
        codes = {name: code for code, name in enumerate(names)}
        table = mne.events_from_annotations(raw, codes, regexp=None)[0].tolist()
        annotated = [(sample, names[code].strip()) for sample, _, code in table]
    channels = {name: _decode_triggers(raw, name) for name in find_stim_channels(raw, stim_channel)}
    channels = {name: events for name, events in channels.items() if events}
    return annotated, [  # with several channels, equal codes have different meanings
        (sample, f"{name}/{code}" if len(channels) > 1 else str(code))
        for name, events in channels.items()
        for sample, code in events
    ]


def label_events(
    annotated: list[Event], triggered: list[Event], classes: Sequence[str] | None
) -> list[Event]:
    """Return the sample and class of each trial. Annotations take precedence over triggers."""
    if not classes:  # an annotation that occurs once is a comment, and not a class
        counts = Counter(name for _, name in annotated)
        is_usable = sum(count > 1 for count in counts.values()) > 1
        return sorted(set(annotated if is_usable or not triggered else triggered))
    labelled: list[Event] = []
    for events in (annotated, triggered):
        y = assign_classes(np.array([name for _, name in events], str), classes).tolist()
        taken = {"", *(label for _, label in labelled)}
        pairs = zip(events, y, strict=True)
        labelled += [(sample, label) for (sample, _), label in pairs if label not in taken]
    return sorted(set(labelled))


def find_stim_channels(raw: BaseRaw, stim_channel: str | None) -> list[str]:
    declared = get_channel_types(raw.info)
    names = [name for name, kind in declared.items() if infer_channel_type(name, kind) == "stim"]
    names = [name for name in names if name in ("STI101", "STI 014")][:1] or names  # composites
    if stim_channel:
        names = [raw.ch_names[find_channel_indices(raw.ch_names, [stim_channel])[0]]]
    names = [n for n in names if declared[n] == "stim" or is_digital(raw.get_data([n])[0])]
    if stim_channel and not names:
        raise ValueError(f"stim_channel must hold discrete codes, but {stim_channel} does not.")
    return names


def _decode_triggers(raw: BaseRaw, channel: str) -> list[tuple[int, int]]:
    """Return the sample and code of each trigger, without idle bits and transient codes."""
    signal, sfreq = np.nan_to_num(raw.get_data([channel])[0]), raw.info["sfreq"]
    scale = 1e6 if np.abs(signal).max() < 0.5 else 1  # MNE converts a unit of uV to volts
    codes = np.round(scale * signal).astype(int) & 0xFFFF  # BioSemi's status bits are higher
    # Unconnected inputs are always high. Low bits count only if they are also the resting level.
    idle = np.bitwise_and.reduce(codes)
    codes &= ~(idle if np.mean(codes == idle) > 0.6 else idle & 0xFF00)
    cleaned = mne.io.RawArray(codes[None], mne.create_info(1, sfreq, "stim"), raw.first_samp)
    steps = mne.find_stim_steps(cleaned, pad_stop=0, stim_channel=cleaned.ch_names)

    # Lines settle a sample apart, so within a pulse of non-zero codes, short ones are transients.
    # If all are short, the largest is the one with every line high.
    max_transient = max(MAX_TRANSIENT_SAMPLES, MAX_TRANSIENT_SECONDS * sfreq)
    levels = np.c_[steps[:-1, 0], steps[:-1, 2], np.diff(steps[:, 0])].tolist()
    events = []
    for pulse in (list(group) for is_on, group in groupby(levels, lambda x: x[1] > 0) if is_on):
        settled = [x for x in pulse if x[2] > max_transient] or [max(pulse, key=lambda x: x[1])]
        events += [(next(group)[0], code) for code, group in groupby(settled, lambda x: x[1])]
    return events
