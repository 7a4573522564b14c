import mne
import numpy as np
import pytest

from spdlab import TSMNetClassifier, study
from spdlab.cli import main
from spdlab.data import from_epochs, read_recordings
from spdlab.data.io.selection import infer_channel_type
from tests.data.io.helpers import CONFIG, FORMATS, add_channel, make_raw, make_trigger, write_raw
from tests.helpers import make_epochs

AUXILIARY = (
    "STI 014,TRIGGER,Accel X,ACCY,x_dir,Gyro Z,Sample Index,COUNTER,LEOG,EOG-left,ECG,EXG3,AUX1"
)


@pytest.mark.parametrize("name", AUXILIARY.split(","))
def test_auxiliary_names_are_recognised(name):
    assert infer_channel_type(name, "eeg") != "eeg"


def test_electrode_names_are_not_mistaken_for_auxiliary_ones():
    names = ["EXG Channel 0", "EEG 001", "Ch1", "Temporal", "Fc5.", "EEG Fp1-Ref"]
    for montage in mne.channels.get_builtin_montages():
        if "standard" not in montage:  # deprecated names of other montages
            names += mne.channels.make_standard_montage(montage).ch_names
    assert [name for name in names if infer_channel_type(name, "eeg") != "eeg"] == []


@pytest.mark.parametrize("name", FORMATS)
def test_auxiliary_channels_of_continuous_files_are_excluded_and_named(name, small_eeg, tmp_path):
    raw = make_raw(small_eeg[:60])
    add_channel(raw, "Accel X", "eeg", 1e-5 * np.random.default_rng(0).normal(size=raw.n_times))
    add_channel(raw, "Ch9", "eeg", 1e-5 * make_trigger(raw, small_eeg.labels[:60]))
    trials = read_recordings(write_raw(raw, tmp_path / name), config=CONFIG)
    assert trials.channels == small_eeg.channels
    assert "Accel X: type misc" in trials.notes[0] and "Ch9: a trigger" in trials.notes[1]


def test_trigger_waveform_in_unnamed_trials_is_excluded(small_eeg, write_npz):
    trigger = small_eeg.labels[:, None, None] * (np.arange(256) < 32)
    trials = read_recordings(write_npz(X=np.concatenate([small_eeg.X, trigger], 1)))
    assert trials.X.shape == small_eeg.X.shape and "#4: a trigger" in trials.notes[0]


def test_epochs_name_their_bad_and_auxiliary_channels(small_eeg):
    epochs = make_epochs(small_eeg)
    epochs.info["bads"] = ["Cz"]
    notes = " ".join(from_epochs(epochs).notes)
    assert all(text in notes for text in ("STI: type stim", "Cz: marked bad", "EOG: type eog"))
    with pytest.warns(UserWarning, match="Excluded channel") as caught:
        TSMNetClassifier(max_epochs=1).fit(epochs, small_eeg.y)
    assert len(caught) == 3


def test_explicit_channels_override_the_inference(small_eeg, tmp_path):
    make_epochs(small_eeg).save(tmp_path / "a-epo.fif", verbose="error")
    selected = study.open_dataset(tmp_path / "a-epo.fif", channels=["eog", "C3"]).load("1")
    assert selected.channels == ("EOG", "C3")
    assert study.open_dataset("simulated", channels=["C3", "Cz"]).load("1").channels == ("C3", "Cz")
    with pytest.raises(ValueError, match="Oz.*C3"):
        study.open_dataset(tmp_path / "a-epo.fif", channels=["Oz"])


def test_run_prints_what_it_read(small_eeg, tmp_path, capsys):
    paths = []
    for session in "12":
        trials = small_eeg[small_eeg.session == session]
        raw = make_raw(trials).set_annotations(mne.Annotations(7.5, 0.1, "BAD_blink"))
        add_channel(raw, "X7", "eeg", 1e-6 * make_trigger(raw, trials.labels + 1))
        paths.append(str(write_raw(raw, tmp_path / f"day{session}.edf")))
    options = "--band 8 32 --window 0 1 --model tangent --stim-channel X7 --channels C3 C1 Cz"
    main(["run", "--dataset", *paths, *options.split()])
    output = capsys.readouterr().out
    counts = [np.bincount(np.delete(y, 5)) for y in np.split(small_eeg.labels, 2)]
    assert "Channels used (3): C3, C1, Cz" in output and "C5, X7: not selected" in output
    assert (
        "Source trials: {} 1, {} 2\nTarget trials: {} 1, {} 2".format(*np.ravel(counts)) in output
    )
    assert "Dropped 1 trial(s) of day2.edf: 1 marked BAD_blink" in output
