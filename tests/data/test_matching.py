import numpy as np
import pytest
from scipy.signal import resample

from spdlab.data import read_recordings
from tests.helpers import make_epochs


def test_common_channels_are_kept_and_the_others_reported(tmp_path, small_eeg):
    first, second, third = (
        make_epochs(small_eeg[:40]),
        make_epochs(small_eeg[40:80]),
        make_epochs(small_eeg[80:]),
    )
    second.drop_channels("Cz").rename_channels(lambda name: name.lower() + "..")
    third.info["bads"] = ["C5"]
    for name, epochs in zip("abc", (first, second, third), strict=True):
        epochs.save(tmp_path / f"{name}-epo.fif", verbose="error")
    joined = read_recordings(*sorted(tmp_path.glob("*.fif")))
    assert joined.channels == ("C3", "C1") and "C5, Cz: missing or bad" in " ".join(joined.notes)
    np.testing.assert_allclose(joined.X.std(-1), small_eeg.X[:, 1:3].std(-1), rtol=1e-4)


@pytest.mark.parametrize("sfreq, n_times", [(256 * (1 + 1e-7), 256), (256, 255), (512, 512)])
def test_sampling_frequencies_and_lengths_are_matched(sfreq, n_times, write_npz, small_eeg):
    later = resample(small_eeg.X[60:], round(sfreq), axis=2)[..., :n_times]
    paths = [
        write_npz("a.npz", small_eeg[:60], session=None, sfreq=256),
        write_npz("b.npz", small_eeg[60:], X=later, session=None, sfreq=sfreq),
    ]
    joined = read_recordings(*paths)
    assert joined.sfreq == 256 and joined.X.shape[2] == min(n_times, 256)
    assert np.corrcoef(joined.X[70, 1, :255], small_eeg.X[70, 1, :255])[0, 1] > 0.99
