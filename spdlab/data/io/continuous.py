"""Continuous recordings: read by MNE, filtered, and epoched at their events."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np

from spdlab.data.io import events, headers
from spdlab.data.io.epochs import convert_epochs, get_channel_types
from spdlab.data.io.errors import check_file_size, check_same_directory, report_read_errors
from spdlab.data.io.selection import select_channels
from spdlab.data.preprocessing import EpochingConfig, check_band, get_sfreq, resample_trials
from spdlab.data.recordings import Recordings, sort_names

# MNE truncates the scaled values of an EDF stim channel, so `events` rounds them instead.
READER_OPTIONS: dict[str, dict] = {
    ".edf": {"infer_types": True, "stim_channel": None},
    ".bdf": {"infer_types": True, "stim_channel": "status"},
}


def read_continuous(file: Path, config: EpochingConfig, limit: int) -> Recordings:
    """Return one file's trials in microvolts, preprocessed as MOABB would."""
    recordings, duration = _epoch_file(file, config, limit)  # releases the continuous signal
    sfreq = config.resample or get_sfreq(recordings, "window")
    recordings = resample_trials(recordings, sfreq)
    return replace(recordings, X=np.ascontiguousarray(recordings.X[..., : round(duration * sfreq)]))


def _epoch_file(file: Path, config: EpochingConfig, limit: int) -> tuple[Recordings, float]:
    """Return the filtered trials, and the window's duration in seconds."""
    raw = load_raw(file, limit)
    annotated, triggered = events.find_events(raw, config.stim_channel)
    usable = [] if config.stim_channel else annotated
    trials = events.label_events(usable, triggered, config.classes)
    if not (config.band and config.window and trials):
        raise ValueError(_format_usage_hint(config, annotated, triggered))
    if len(dict(trials)) < len(trials):
        raise ValueError("Events of two classes have the same onset. Select with --classes.")
    sfreq, (start, end) = raw.info["sfreq"], config.window
    check_band(config.band, sfreq)
    check_file_size(file.name, 8 * len(trials) * len(raw.ch_names) * (end - start) * sfreq, limit)

    types = get_channel_types(raw.info)
    if config.stim_channel:
        types[events.find_stim_channels(raw, config.stim_channel)[0]] = "stim"
    picks, notes = select_channels(types, raw.info["bads"], config.channels, lambda i: raw[i][0])
    if any(np.isnan(raw[index][0]).any() for index in picks):
        gaps = mne.preprocessing.annotate_nan(raw.pick(picks))  # copies the signal, so only here
        picks = list(range(len(picks)))
        onsets = gaps.onset + raw.first_time * (gaps.orig_time is None)
        raw.annotations.append(onsets, gaps.duration, gaps.description)
    discontinuities = "bad boundary", "bad_acq_skip", "bad_nan", events.PAUSE
    raw.filter(*config.band, picks=picks, method="iir", skip_by_annotation=discontinuities)

    # MNE's window includes its end point, which adds one sample.
    codes = {name: code for code, name in enumerate(sort_names(dict(trials).values()), 1)}
    table = np.array([(sample, 0, codes[name]) for sample, name in trials])
    options = {"baseline": None, "proj": False, "reject_tmax": end - 1 / sfreq}
    epochs = mne.Epochs(raw, table, codes, start, end, picks=picks, **options)
    return convert_epochs(epochs, file.name, epochs.ch_names).add_notes(*notes), end - start


def load_raw(file: Path, limit: int) -> mne.io.BaseRaw:
    if (suffix := file.suffix.lower()) == ".vhdr":
        headers.read_brainvision_fields(file)  # checks the paths before MNE follows them
    with report_read_errors(file):
        raw = mne.io.read_raw(file, preload=False, **READER_OPTIONS.get(suffix, {}))
    check_same_directory(file, raw.filenames)
    check_file_size(file.name, 8 * raw.n_times * len(raw.ch_names), limit)
    headers.check_timeline(file, raw.n_times, raw.info["sfreq"])
    with report_read_errors(file):
        events.apply_bids_sidecars(raw.load_data(), file)
        events.mark_bad_segments(raw)
    return raw


def _format_usage_hint(config: EpochingConfig, *sources: list[events.Event]) -> str:
    counts = [Counter(name for _, name in source) for source in sources]
    found = ", ".join(f"{n} ({c[n]} times)" for c in counts for n in sort_names(c)[:30])
    if not found:
        return "The file has no annotations and no triggers. Name its marker with --stim-channel."
    if config.band and config.window:
        return f"classes must be among the events {found}, got {config.classes}."
    return (
        "A continuous file needs a band in Hz and a window in seconds from each event, as in "
        f"--band 8 32 --window 0 3. Select among its events with --classes: {found}."
    )
