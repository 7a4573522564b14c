import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from spdlab.data import from_epochs, from_moabb, read_recordings
from tests.data.helpers import compare_files, get_predictions
from tests.helpers import make_epochs


def test_epochs_files_match_channels_and_classes_by_name(tmp_path, write_npz, small_eeg):
    paths = tmp_path / "day1-epo.fif", tmp_path / "day2-epo.fif.gz"
    make_epochs(small_eeg[:60]).save(paths[0], verbose="error")
    make_epochs(small_eeg[60:], order=(3, 1, 0, 2), codes=(9, 4)).save(paths[1], verbose="error")
    both = read_recordings(*paths)
    assert both.channels == small_eeg.channels and both.sessions == ("day1", "day2")
    assert get_predictions(*paths) == get_predictions(write_npz())


def test_file_names_determine_subjects_and_protocol(write_npz, small_eeg):
    paths = [
        write_npz(f"sub-{i}_mi.npz", small_eeg[small_eeg.session == i], session=None) for i in "12"
    ]
    assert compare_files(*paths).transfer.protocol == "cross-subject"
    with pytest.raises(ValueError, match="twice"):
        read_recordings(paths[0], paths[0])


@pytest.mark.parametrize("name", ["x.npz", "x-epo.fif", "x-epo.fif.gz"])
@pytest.mark.parametrize("corrupt", ["truncated", "web page", "empty"])
def test_corrupt_files_are_rejected_by_name(name, corrupt, tmp_path, write_npz, small_eeg):
    path = tmp_path / name
    write_npz(name) if name.endswith("npz") else make_epochs(small_eeg).save(path, verbose="error")
    original = path.read_bytes()
    path.write_bytes(
        {
            "truncated": original[: len(original) // 2],
            "web page": b"<html>404</html>",
            "empty": b"",
        }[corrupt]
    )
    with pytest.raises(ValueError, match=f"{name} is (not a readable|truncated)"):
        read_recordings(path)


@pytest.mark.parametrize(
    "continuation, cause", [("../other-epo.fif", "same directory"), ("a-epo.fif", "circular")]
)
def test_split_file_cannot_refer_to_another_directory_or_itself(
    continuation, cause, tmp_path, small_eeg
):
    (tmp_path / "in").mkdir()
    first = tmp_path / "in/a-epo.fif"
    make_epochs(small_eeg[np.arange(480) % 120]).save(first, split_size="3MB", verbose="error")
    assert len(read_recordings(first)) == 480  # an unmodified split file is read
    (tmp_path / "in/a-epo-1.fif").rename(tmp_path / "other-epo.fif")
    name, new_name = b"a-epo-1.fif", continuation.encode()
    before, _, after = first.read_bytes().rpartition(name)
    first.write_bytes(before[:-8] + len(new_name).to_bytes(4) + before[-4:] + new_name + after)
    with pytest.raises(ValueError, match=cause):
        read_recordings(first)


def test_size_limit_applies_to_the_uncompressed_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("X.npy", bytes(10**7))
    (tmp_path / "big-epo.fif.gz").write_bytes(gzip.compress(bytes(10**7)))
    for path in tmp_path.glob("big*"):
        with pytest.raises(ValueError, match="limit of 0.001 GB"):
            read_recordings(path, limit=10**6)


def test_epochs_metadata_and_moabb_results_name_the_recordings(small_eeg):
    epochs, metadata = (
        make_epochs(small_eeg),
        pd.DataFrame({"subject": [7] * 120, "session": small_eeg.session}),
    )
    epochs.metadata = metadata
    for recordings in (
        from_epochs(epochs),
        from_moabb(epochs, small_eeg.y, metadata),
        from_moabb(small_eeg.X, small_eeg.y, metadata),
    ):
        assert recordings.subjects == ("7",) and recordings.sessions == ("1", "2")
        np.testing.assert_allclose(recordings.X.std(-1), small_eeg.X.std(-1), rtol=1e-4)
