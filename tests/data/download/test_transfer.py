from pathlib import Path

import numpy as np
import pytest

from spdlab import study
from tests.data.helpers import SIGN_IN_PAGE, load_offline, run_download


@pytest.mark.parametrize("faults", [[], [503], ["truncate"]])
def test_download_retries_a_transient_failure_and_is_then_read_offline(
    faults, served_dataset, server
):
    server.faults = list(faults)
    run_download(*served_dataset)
    assert len(server.requests) == len(server.files) + len(faults) and all(server.verified)
    assert len(study.open_dataset(served_dataset[0]).load(served_dataset[1])) > 30
    assert len(server.requests) == len(server.files) + len(faults)


@pytest.mark.parametrize(
    "fault, cause", [(404, "answered 404"), ("truncate", "interrupted"), ("sign in", "sign-in")]
)
def test_persistent_failure_is_reported_and_leaves_no_file(
    fault, cause, served_dataset, server, tmp_path
):
    server.faults = [fault] * 9
    with pytest.raises(SystemExit, match=cause):
        run_download(*served_dataset)
    assert not [path for path in (tmp_path / "mne").rglob("*") if path.is_file()]


@pytest.mark.parametrize(
    "corrupt", [lambda original: SIGN_IN_PAGE, lambda original: original[: len(original) // 2]]
)
def test_corrupt_file_is_reported_and_replaced_on_request(
    corrupt, served_dataset, server, tmp_path
):
    run_download(*served_dataset)
    original = load_offline(*served_dataset)
    file = next((tmp_path / "mne").rglob(Path(max(server.files)).name))
    file.write_bytes(corrupt(file.read_bytes()))
    with pytest.raises(ValueError, match=f"{file.name} is corrupt.*spdlab download"):
        study.open_dataset(served_dataset[0]).load(served_dataset[1])
    run_download(*served_dataset)
    assert np.array_equal(load_offline(*served_dataset).X, original.X)


def test_physionet_file_must_have_its_published_checksum(server):
    server.files = {".edf": b"0       and not the published recording"}
    with pytest.raises(SystemExit, match="not the published file"):
        run_download("physionet", "1")
