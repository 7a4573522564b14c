"""Complete files are read, and truncated or discontinuous ones are rejected with the cause."""

from concurrent.futures import ThreadPoolExecutor

import mne
import numpy as np
import pytest
from scipy.io import savemat

from spdlab.data import read_recordings
from tests.data.io.helpers import CONFIG, make_raw, write_raw
from tests.helpers import make_epochs


@pytest.fixture
def edf(small_eeg, tmp_path):
    return write_raw(make_raw(small_eeg[:60]), tmp_path / "a.edf")


def overwrite_bytes(path, offset, value):
    content = path.read_bytes()
    path.write_bytes(content[:offset] + value + content[offset + len(value) :])


@pytest.mark.parametrize(
    "offset, value",
    [
        (236, b"-1      "),
        (236, b"0       "),
        (236, b"10      "),
        (176, b"xx.yy.zz"),
        (192, b"EDF+D"),
    ],
)
def test_complete_edf_with_an_unusual_header_is_read(offset, value, edf):
    expected = read_recordings(edf, config=CONFIG)
    overwrite_bytes(edf, offset, value)
    np.testing.assert_array_equal(read_recordings(edf, config=CONFIG).X, expected.X)


def test_edf_with_a_gap_is_rejected_as_discontinuous(edf):
    overwrite_bytes(edf, 192, b"EDF+D")
    edf.write_bytes(edf.read_bytes().replace(b"+63\x14\x14", b"+65\x14\x14"))
    with pytest.raises(ValueError, match="a.edf is discontinuous"):
        read_recordings(edf, config=CONFIG)


def test_truncated_edf_is_rejected_on_every_thread(edf):
    edf.write_bytes(edf.read_bytes()[: edf.stat().st_size // 2])
    with ThreadPoolExecutor(4) as pool, mne.use_log_level("critical"):
        jobs = [pool.submit(read_recordings, edf, config=CONFIG) for _ in range(12)]
        assert all("declares 64 s, but holds 31 s" in str(job.exception()) for job in jobs)


@pytest.mark.parametrize("position", [0, 64 * 256 + 2, 10**6])
def test_one_marker_outside_the_signal_is_no_truncation(position, small_eeg, tmp_path):
    path = write_raw(make_raw(small_eeg[:60]), tmp_path / "a.vhdr")
    with path.with_suffix(".vmrk").open("a") as markers:
        markers.write(f"Mk99=Comment,note,{position},1,0\n")
    trials = read_recordings(path, config=CONFIG)
    assert np.char.count(trials.y, "note").tolist().count(0) == 60


def test_errors_keep_the_reason_from_mne(edf, small_eeg, tmp_path):
    edf.write_bytes(edf.read_bytes().replace(b"\x142\x14", b"\x14\xfc\x14"))
    with pytest.raises(ValueError, match="a.edf.*encoding"):
        read_recordings(edf, config=CONFIG)
    header = write_raw(make_raw(small_eeg[:60]), tmp_path / "b.vhdr")
    header.with_suffix(".eeg").rename(tmp_path / "renamed.eeg")
    with pytest.raises(ValueError, match="b.vhdr.*FileNotFoundError.*b.eeg"):
        read_recordings(header, config=CONFIG)


def test_memory_error_is_not_reported_as_a_corrupt_file(edf, monkeypatch):
    def raise_memory_error(*_, **__):
        raise MemoryError

    monkeypatch.setattr(mne.io, "read_raw", raise_memory_error)
    with pytest.raises(ValueError, match="not enough memory to read a.edf"):
        read_recordings(edf, config=CONFIG)


@pytest.mark.parametrize("is_continuous", [True, False])
def test_all_parts_of_a_split_file_are_one_recording(is_continuous, small_eeg, tmp_path):
    trials = small_eeg[np.arange(720) % 120]
    signals, name = (
        (make_raw(trials), "a_raw.fif") if is_continuous else (make_epochs(trials), "a-epo.fif")
    )
    signals.save(tmp_path / name, split_size="2MB", verbose="error")
    parts = sorted(tmp_path.glob("*.fif"))
    recordings = read_recordings(*parts, config=CONFIG if is_continuous else None)
    assert len(parts) > 1 and len(recordings) == 720 and recordings.sessions == ("1",)


def test_inactive_projectors_are_not_applied(small_eeg, tmp_path):
    epochs = make_epochs(small_eeg).set_eeg_reference(projection=True, verbose="error")
    epochs.save(tmp_path / "a-epo.fif", verbose="error")
    assert np.linalg.matrix_rank(read_recordings(tmp_path / "a-epo.fif").X[0], 1e-2) == 4


def test_epochs_files_are_cropped_to_their_common_interval(small_eeg, tmp_path):
    epochs = make_epochs(small_eeg)
    epochs.copy().crop(0, 0.75).save(tmp_path / "a-epo.fif", verbose="error")
    epochs.copy().crop(0.25, None).save(tmp_path / "b-epo.fif", verbose="error")
    trials = read_recordings(*sorted(tmp_path.glob("*.fif")))
    assert trials.tmin == 0.25 and trials.X.shape[2] == 129
    np.testing.assert_allclose(*np.split(np.diff(trials.X), 2), atol=1e-3)


def test_epoched_eeglab_file_is_read_as_trials(small_eeg, tmp_path):
    def make_records(**fields):
        return np.rec.fromarrays([np.array(v, object) for v in fields.values()], names=list(fields))

    numbers, y = 1.0 + np.arange(120), small_eeg.y.tolist()
    fields = {
        "nbchan": 4,
        "pnts": 256,
        "trials": 120,
        "srate": 256.0,
        "xmin": 0.0,
        "xmax": 255 / 256,
    }
    fields["chanlocs"] = make_records(labels=small_eeg.channels)
    fields["event"] = make_records(type=y, latency=256 * numbers - 255, epoch=numbers)
    fields["epoch"] = make_records(event=numbers, eventtype=y)
    savemat(tmp_path / "a.set", {"EEG": fields | {"data": small_eeg.X.transpose(1, 2, 0)}})
    trials = read_recordings(tmp_path / "a.set")
    assert trials.y.tolist() == y
    np.testing.assert_allclose(trials.X.std(-1), small_eeg.X.std(-1), rtol=1e-4)
    savemat(tmp_path / "b.set", {"EEG": fields | {"data": "../other.fdt"}})
    with pytest.raises(ValueError, match="same directory"):
        read_recordings(tmp_path / "b.set")
