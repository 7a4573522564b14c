import numpy as np
import pytest

from spdlab import study


def test_class_selects_events_by_tag(write_npz, small_eeg):
    tagged = np.char.add(small_eeg.y, np.array(["/fast", "/slow"] * 60))
    dataset = study.open_dataset(write_npz(y=tagged), classes=small_eeg.classes)
    assert dataset.load("1").y.tolist() == small_eeg.y.tolist()


def test_drift_is_reported_and_removed_by_a_band_pass(write_npz, small_eeg):
    drift = 300 * np.random.default_rng(0).normal(size=(120, 4, 1)) * np.linspace(-1, 1, 256)

    def prepare_input(X, **options):
        return study.prepare(
            study.open_dataset(write_npz(X=X, sfreq=256), **options), model="tangent"
        )

    assert "slow drift" in prepare_input(small_eeg.X + drift).notes[0]
    filtered, clean = (prepare_input(X, band=(8, 32)) for X in (small_eeg.X + drift, small_eeg.X))
    assert not filtered.notes
    assert study.compare(filtered).accuracy == pytest.approx(
        study.compare(clean).accuracy, abs=0.02
    )
