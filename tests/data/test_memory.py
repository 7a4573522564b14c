import tracemalloc

import mne
import numpy as np
import pytest

from spdlab import study
from spdlab.data import from_arrays, read_recordings
from spdlab.data.preprocessing import EpochingConfig
from spdlab.study.transfer import MODELS
from spdlab.tsmnet import Training


def measure_peak_memory(work):
    """Return the peak bytes of NumPy and Python, and the result. A first run does the imports."""
    work()
    tracemalloc.start()
    try:
        result = work()
        return tracemalloc.get_traced_memory()[1], result
    finally:
        tracemalloc.stop()


N_TRIALS = 6000


LABELS = np.arange(N_TRIALS) % 2


@pytest.fixture(scope="module")
def X():
    return np.random.default_rng(0).standard_normal((N_TRIALS, 10, 400), np.float32)


@pytest.mark.parametrize("model", MODELS)
def test_source_with_an_artefact_and_a_faulty_channel_is_not_copied(model, X):
    X, subject = X.copy(), np.arange(N_TRIALS) // 300
    X[0] *= 100
    X[subject == 3, 2] = 0
    dataset = study.as_dataset(from_arrays(X, LABELS, subject), private=True)
    training = Training(max_epochs=1, batch_size=1000, latent_size=4)
    peak_bytes, transfer = measure_peak_memory(
        lambda: study.prepare(dataset, 3, training=training, model=model)
    )
    assert "Excluded 1 source trial" in transfer.notes[0] and "#2" in transfer.notes[1]
    assert peak_bytes < 0.3 * X.nbytes


def test_filtering_and_joining_files_needs_twice_their_size(X, tmp_path):
    for day, part in enumerate(np.split(X, 10)):
        names = [*"abcdefghi", f"extra{day}"]
        np.savez(tmp_path / f"{day}.npz", X=part, y=LABELS[:600], sfreq=100, channels=names)
    peak_bytes, actual = measure_peak_memory(
        lambda: read_recordings(*tmp_path.iterdir(), config=EpochingConfig(band=(8, 32)))
    )
    assert actual.X.shape == (N_TRIALS, 9, 400) and peak_bytes < 2.1 * X.nbytes


def test_epochs_file_is_never_held_in_float64(X, tmp_path):
    epochs = mne.EpochsArray(X, mne.create_info(10, 100, "eeg"), verbose="error")
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    peak_bytes, actual = measure_peak_memory(lambda: read_recordings(tmp_path / "a-epo.fif"))
    assert actual.X.shape == X.shape and peak_bytes < 1.3 * X.nbytes


def test_continuous_file_is_held_once_beside_its_trials(X, tmp_path):
    raw = mne.io.RawArray(np.hstack(X, dtype=float), mne.create_info(10, 100, "eeg"), verbose=False)
    raw.info["bads"] = ["3"]
    raw.set_annotations(mne.Annotations(40 * np.arange(600), 0, LABELS[:600]))
    raw.save(tmp_path / "a_raw.fif", verbose="error")
    config = EpochingConfig(band=(8, 32), window=(0, 4))
    peak_bytes, actual = measure_peak_memory(
        lambda: read_recordings(tmp_path / "a_raw.fif", config=config)
    )
    assert actual.X.shape == (600, 9, 400) and peak_bytes < 1.7 * 2 * X.nbytes
