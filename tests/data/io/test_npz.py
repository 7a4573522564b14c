import numpy as np
import pytest

from spdlab import study
from spdlab.data import from_arrays, read_recordings, save_recordings
from tests.data.helpers import compare_files, get_predictions

EQUIVALENT_ENCODINGS = {
    "volts": lambda r: {"X": r.X * 1e-6},
    "tesla": lambda r: {"X": r.X * 1e-14},
    "float64 with a large offset": lambda r: {"X": r.X.astype(float) + 1e8},
    "integers": lambda r: {"X": (r.X * 1e4).round().astype(np.int32)},
    "big-endian, Fortran order": lambda r: {"X": np.asfortranarray(r.X).astype(">f4")},
    "labels 1 and 2": lambda r: {"y": r.labels + 1},
    "whole floats": lambda r: {"y": r.labels + 1.0},
    "a column": lambda r: {"y": r.y[:, None]},
    "bytes": lambda r: {"y": r.y.astype(bytes)},
    "one subject, as text": lambda r: {"subject": "anna", "sfreq": [256]},
    "an unrelated pickled array": lambda r: {"notes": np.array([{}], dtype=object)},
}


@pytest.mark.parametrize("variant", EQUIVALENT_ENCODINGS)
def test_equivalent_encodings_give_the_same_predictions(variant, write_npz, small_eeg):
    assert get_predictions(
        write_npz("variant.npz", **EQUIVALENT_ENCODINGS[variant](small_eeg))
    ) == get_predictions(write_npz())


def test_output_keeps_the_label_names(write_npz, small_eeg):
    assert list(compare_files(write_npz(y=small_eeg.labels + 1.0)).counts) == ["1", "2"]


def remove_component(X):
    direction = np.array([1, 0, 0, -1]) / np.sqrt(2)
    return X - np.outer(direction, direction) @ X


DEGENERATE_SIGNALS = {
    "average reference": lambda X: X - X.mean(1, keepdims=True),
    "an ICA component removed": remove_component,
    "a flat channel": lambda X: X * np.array([0, 1, 1, 1])[:, None],
    "a float32 offset": lambda X: X + np.float32(5e4),
    "two channels": lambda X: X[:, [1, 3]],
    "three channels, average reference": lambda X: X[:, 1:] - X[:, 1:].mean(1, keepdims=True),
}


@pytest.mark.parametrize("variant", DEGENERATE_SIGNALS)
def test_tsmnet_matches_the_tangent_model_on_rank_deficient_and_offset_signals(
    variant, write_npz, small_eeg
):
    path = write_npz(X=DEGENERATE_SIGNALS[variant](small_eeg.X))
    tangent = study.prepare(study.open_dataset(path), model="tangent")
    reference = study.compare(tangent, 0.5, methods=["oracle"]).accuracy["oracle"]
    assert compare_files(path).accuracy["oracle"] > reference - 0.08 > 0.5


def copy_with(X, index, value):
    X = X.copy()
    X[index] = value
    return X


INVALID_RECORDINGS = {
    r"NaN.*X\[7, 2\]": lambda r: {"X": copy_with(r.X, (7, 2, 5), np.nan)},
    r"X\[3\] has no signal": lambda r: {"X": copy_with(r.X, 3, 0)},
    r"\(120, 256, 4\).*swapped": lambda r: {"X": r.X.mT},
    r"got \(120, 256\)": lambda r: {"X": r.X[:, 0]},
    r"y must have shape \(120,\).*\(119,\)": lambda r: {"y": r.y[1:]},
    r"y\[4\] is missing": lambda r: {"y": copy_with(r.labels * 1.0, 4, np.nan)},
    "there is no y": lambda r: {"y": None},
    "pickled": lambda r: {"y": r.y.astype(object)},
    "real numbers": lambda r: {"X": r.X.astype(complex)},
    "sfreq must be": lambda r: {"sfreq": -1},
    "holds one recording": lambda r: {"session": None},
    "got one class": lambda r: {"y": copy_with(r.y, slice(60), "feet")},
    r"classes \['feet'\], but scoring needs": lambda r: {
        "y": copy_with(r.y, slice(60, None), "feet")
    },
    "also in the source": lambda r: {"X": copy_with(r.X, slice(60, None), r.X[:60])},
    "use spdlab.SPDClassifier": lambda r: {"X": r.X @ r.X.mT},
    "has 1 trial": lambda r: {"session": copy_with(r.session, -1, "3")},
    "scale is .*different units": lambda r: {"X": copy_with(r.X, slice(60, None), 1e-6 * r.X[60:])},
}


@pytest.mark.parametrize("message", INVALID_RECORDINGS)
def test_invalid_recordings_raise_with_the_cause(message, write_npz, small_eeg):
    with pytest.raises(ValueError, match=message):
        compare_files(write_npz(**INVALID_RECORDINGS[message](small_eeg)))


def test_common_array_names_are_recognised(write_npz, small_eeg):
    names = {"Subjects": small_eeg.session, "ch_names": small_eeg.channels, "fs": 256}
    actual = read_recordings(write_npz(session=None, **names))
    assert (actual.subjects, actual.channels, actual.sfreq) == (("1", "2"), small_eeg.channels, 256)
    with pytest.raises(ValueError, match="Two arrays could be subject"):
        read_recordings(write_npz(subjects=small_eeg.session, subject_id=small_eeg.y))


def test_unnamed_subject_is_taken_from_the_file_name(tmp_path, small_eeg):
    paths = [tmp_path / f"sub-{name}.npz" for name in "ab"]
    for path, half in zip(paths, (small_eeg[:60], small_eeg[60:]), strict=True):
        save_recordings(from_arrays(half.X, half.y), path)
    assert read_recordings(*paths).subjects == ("a", "b")


def test_recordings_round_trip(tmp_path, small_eeg):
    save_recordings(small_eeg, tmp_path / "copy.npz")
    np.testing.assert_equal(vars(read_recordings(tmp_path / "copy.npz")), vars(small_eeg))
