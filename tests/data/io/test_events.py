"""Triggers, pauses and BIDS sidecars, in every format that can express them."""

import shutil
from dataclasses import replace

import mne
import mne_bids
import numpy as np
import pytest

from spdlab.data import read_recordings
from tests.data.io.helpers import (
    CONFIG,
    FORMATS,
    ONSETS,
    add_channel,
    make_raw,
    make_trigger,
    write_raw,
)


@pytest.fixture
def raw(small_eeg):
    return make_raw(small_eeg[:60])


@pytest.fixture
def codes(small_eeg):
    return small_eeg.labels[:60] + 1


def read_trials(raw, path, **options):
    return read_recordings(write_raw(raw, path), config=replace(CONFIG, **options))


def add_transients(trigger, where):
    """Multiply the codes by 3, with one of their two lines early or late by a sample."""
    one_line, trigger = trigger, 3 * trigger
    if "rise" in where:
        trigger[ONSETS] = one_line[ONSETS] * 2
    if "fall" in where:
        trigger[ONSETS + 31] = one_line[ONSETS] * 2
    return trigger


@pytest.mark.parametrize("where", ["rise", "fall", "rise and fall"])
def test_transient_codes_are_not_events(where, raw, codes, tmp_path):
    trigger = add_transients(make_trigger(raw, codes), where)
    trials = read_trials(
        add_channel(raw.set_annotations(None), "STI", "stim", trigger), tmp_path / "a_raw.fif"
    )
    assert trials.y.tolist() == [str(3 * code) for code in codes]


@pytest.mark.parametrize("idle, width", [(0, 1), (0, 256), (0xFF00, 32), (0xF0, 32), (0xFF00, 200)])
def test_codes_are_read_at_any_pulse_width_and_idle_level(idle, width, raw, codes, tmp_path):
    codes = np.arange(60) % 2 * 2 + 1 if width == 256 else codes  # held codes must alternate
    trigger = idle + make_trigger(raw, codes, width)
    trials = read_trials(
        add_channel(raw.set_annotations(None), "STI", "stim", trigger), tmp_path / "a_raw.fif"
    )
    assert trials.y.tolist() == list(map(str, codes))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("channel, option", [("Trigger", None), ("Marker", None), ("X7", "X7")])
def test_untyped_trigger_channel_gives_events_and_is_no_feature(
    channel, option, name, raw, codes, tmp_path
):
    raw = add_channel(
        raw.set_annotations(mne.Annotations(1, 0, "Start")),
        channel,
        "eeg",
        1e-6 * make_trigger(raw, codes),
    )
    trials = read_trials(raw, tmp_path / name, stim_channel=option)
    assert trials.y.tolist() == list(map(str, codes))
    assert channel not in trials.channels and channel in trials.notes[0]


def test_analogue_stim_channel_is_rejected(raw, tmp_path):
    with pytest.raises(ValueError, match="discrete codes, but C3"):
        read_trials(raw, tmp_path / "a.edf", stim_channel="C3")


def test_annotations_and_triggers_are_both_offered_and_not_duplicated(raw, codes, tmp_path):
    trigger = np.roll(make_trigger(raw, np.where(codes == 1, 1, 9)), 1)
    path = write_raw(add_channel(raw, "STI", "stim", trigger), tmp_path / "a_raw.fif")
    with pytest.raises(ValueError, match=r"2 \(30 times\).*9 \(30 times\)"):
        read_recordings(path)
    trials = read_recordings(path, config=replace(CONFIG, classes=("1", "9")))
    assert trials.y.tolist() == ["1" if code == 1 else "9" for code in codes]


def test_equal_codes_on_two_trigger_channels_are_two_classes(raw, codes, tmp_path):
    for code in (1, 2):
        add_channel(
            raw.set_annotations(None), f"DIN{code}", "stim", make_trigger(raw, codes == code)
        )
    assert read_trials(raw, tmp_path / "a_raw.fif").y.tolist() == [f"DIN{c}/1" for c in codes]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("marker", ["boundary", "EDGE boundary", "BAD_movement"])
def test_trial_across_a_pause_or_bad_segment_is_dropped_and_counted(
    marker, name, raw, codes, tmp_path
):
    # EEGLAB's duration is that of the removed signal, and must not drop the next trial.
    raw.annotations.append(7.5, 3 if marker == "boundary" else 0.1, marker)
    trials = read_trials(raw, tmp_path / name)
    assert trials.labels.tolist() == np.delete(codes - 1, 5).tolist()
    assert f"Dropped 1 trial(s) of {name}" in trials.notes[0]


def test_brainvision_segment_drops_only_the_trial_that_it_interrupts(raw, tmp_path):
    path = write_raw(raw, tmp_path / "a.vhdr")
    with path.with_suffix(".vmrk").open("a") as markers:
        markers.write(f"Mk98=New Segment,,{ONSETS[5] + 100},1,0\n")
        markers.write(f"Mk99=New Segment,,{ONSETS[9] + 1},1,0\n")  # between two trials
    assert read_recordings(path, config=CONFIG).notes == (
        "Dropped 1 trial(s) of a.vhdr: 1 across a pause.",
    )


@pytest.mark.parametrize("is_annotated", [True, False])
def test_nan_samples_drop_only_their_trial(is_annotated, raw, tmp_path):
    expected = read_trials(raw, tmp_path / "clean_raw.fif")
    raw[1, ONSETS[5] + 100 : ONSETS[5] + 120] = np.nan
    if is_annotated:
        raw.annotations.append(7.3, 0.3, "BAD_dropout")
    trials = read_trials(raw, tmp_path / "a_raw.fif")
    assert len(trials) == 59 and "Dropped 1 trial(s)" in trials.notes[0]
    np.testing.assert_allclose(trials.X[7:], expected.X[8:], atol=1e-3)


@pytest.mark.parametrize("location", ["data set", "inherited", "copied"])
def test_bids_sidecars_give_events_and_bad_channels(location, raw, codes, tmp_path):
    raw = mne.io.read_raw(write_raw(raw.set_annotations(None), tmp_path / "a.edf"), verbose="error")
    raw.info["bads"] = ["Cz"]
    path = mne_bids.BIDSPath("1", "2", "mi", root=tmp_path / "bids", datatype="eeg")
    events, names = np.c_[ONSETS, 0 * ONSETS, codes], {"left": 1, "right": 2}
    file = mne_bids.write_raw_bids(raw, path, events, names, verbose="error").fpath
    if location == "inherited":
        next(file.parent.glob("*events.tsv")).rename(tmp_path / "bids/task-mi_events.tsv")
    if location == "copied":
        file = shutil.copytree(file.parent, tmp_path / "copy") / file.name
    trials = read_recordings(file, *file.parent.glob("*.tsv"), config=CONFIG)
    assert trials.y.tolist() == [("left", "right")[code - 1] for code in codes]
    assert (trials.channels, trials.sessions) == (("C5", "C3", "C1"), ("2",))
