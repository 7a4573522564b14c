import json
import os
import socket
from unittest.mock import Mock

import numpy as np
import pytest
import requests

from spdlab import study
from spdlab.cli import main
from spdlab.data import moabb_loader, simulate
from spdlab.data.download import transfer
from spdlab.data.download.transfer import DownloadRequiredError
from spdlab.tsmnet import Training
from tests.data.helpers import write_session


@pytest.fixture
def bnci(tmp_path, monkeypatch):
    monkeypatch.setenv("MNE_DATA", str(tmp_path / "mne"))
    return [
        write_session(tmp_path / "mne", s, x)
        for s, letters in [(7, "AB"), (8, "ABC")]
        for x in letters
    ]


def test_bnci_has_the_published_shape_labels_and_unit_offline(bnci):
    dataset = study.open_dataset("bnci2015-001", download=False)
    seven, truth = dataset.load("7"), simulate(8, seed=ord("A"), n_trials=20, n_times=1280)[:20]
    assert len(dataset.subjects) == 12 and seven.X.shape == (40, 13, 768) and seven.sfreq == 256
    assert seven.y[:20].tolist() == truth.y.tolist() and seven.channels == truth.channels
    assert seven.X.std() == pytest.approx(truth.X.std(), rel=0.25)
    assert np.corrcoef(seven.X[3, 4], truth.X[3, 4, 256:1024])[0, 1] > 0.8


def test_each_of_three_sessions_is_a_target(bnci):
    rows = study.sweep(
        "bnci2015-001", [8], [1.0], methods=["rct"], training=Training(max_epochs=2), n_jobs=1
    )
    assert rows.session.tolist() == ["0A", "1B", "2C"]


def test_any_imagery_data_set_accepts_a_band_and_window(bnci):
    dataset = study.open_dataset("BNCI2015_001", band=(8, 12), window=(0, 2), download=False)
    assert dataset.load("7").X.shape == (40, 13, 512)
    other = study.open_dataset("bnci2014_001")
    assert len(other.subjects) == 9 and "unknown size" in other.download.format_notice(1)


def test_epochs_are_cached_until_a_file_changes(bnci, monkeypatch, tmp_path):
    load = study.open_dataset("bnci2015-001").load
    first = load("7")
    with monkeypatch.context() as patch:
        patch.setattr(moabb_loader, "_run_loader", lambda *_, **__: pytest.fail("read again"))
        assert np.array_equal(load("7").X, first.X)
    write_session(tmp_path / "mne", 7, "B", gain=3)
    assert load("7").X[20:].std() == pytest.approx(3 * first.X[20:].std(), rel=1e-3)


def test_missing_files_need_permission_and_a_failed_download_is_reported(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("MNE_DATA", str(tmp_path / "not made yet"))
    with pytest.raises(DownloadRequiredError):
        study.open_dataset("bnci2015-001", download=False).load("1")
    with pytest.raises(SystemExit, match="connection failed"):
        main(["download", "bnci2015-001", "--subjects", "1"])
    assert "150 MB" in (output := capsys.readouterr().out) and "CC BY-NC-ND" in output


def test_html_saved_as_a_data_file_is_reported_as_corrupt(bnci):
    bnci[0].write_text("<html>Not found</html>")
    with pytest.raises(ValueError, match="S07A.mat is corrupt.*--subjects 7"):
        study.open_dataset("bnci2015-001").load("7")


@pytest.mark.parametrize(
    "name, message",
    [
        ("simulted", "Did you mean simulated"),
        ("Cho2071", "Did you mean Cho2017"),
        ("Nakanishi2015", "not motor imagery"),
        ("Kaneshiro2015", "not motor imagery"),
        ("Shin2017A", "accept=True"),
        ("BNCI2022_001", "one event type"),
        ("Stieger2021", "network"),
    ],
)
def test_invalid_names_give_a_suggestion_or_the_reason(name, message):
    with pytest.raises(ValueError, match=message):
        study.open_dataset(name)


@pytest.mark.physionet
def test_physionet_transfers_across_subjects_offline(physionet_directory):
    dataset = study.open_dataset("physionet", download=False)
    assert dataset.load("2").X.shape == (45, 64, 481) and 1 < dataset.load("2").X.std() < 100
    comparison = study.compare(study.prepare(dataset, 7), 1.0, methods=["rct"])
    assert comparison.transfer.protocol == "cross-subject"
    assert len(comparison.transfer.model.batchnorm.mean) == 11 and comparison.accuracy["rct"] > 0.7


@pytest.mark.physionet
def test_physionet_by_its_moabb_name_has_the_other_classes(physionet_directory):
    dataset = study.open_dataset("PhysionetMI", classes=["hands", "feet"], download=False)
    assert len(dataset.subjects) == 109 and dataset.load("1").classes == ("feet", "hands")


def test_trials_past_the_end_of_a_run_are_counted(bnci):
    dataset = study.open_dataset("bnci2015-001", window=(0, 9), download=False)
    for recordings in (dataset.load("7"), dataset.load("7")):  # the second is from the cache
        assert len(recordings) == 38 and "Dropped 2 trial(s) of subject 7" in recordings.notes[0]


def test_band_is_checked_against_the_resampling_of_the_recipe():
    with pytest.raises(ValueError, match="Nyquist frequency, 128 Hz"):
        study.open_dataset("bnci2015-001", band=(8, 200))


@pytest.mark.parametrize("error", [ImportError("no reader"), MemoryError()])
def test_environment_errors_do_not_replace_a_file(error, bnci, monkeypatch):
    monkeypatch.setattr("moabb.datasets.bnci.base.create_info", Mock(side_effect=error))
    with pytest.raises(ValueError, match=type(error).__name__):
        study.open_dataset("bnci2015-001", repair=True).load("7")
    assert all(path.exists() for path in bnci)


def test_loader_with_its_own_downloader_is_retried(bnci, monkeypatch):
    from moabb.datasets import BNCI2015_001

    read, failures = BNCI2015_001._get_single_subject_data, [requests.ConnectionError()] * 2

    def fail_twice(*arguments):
        socket.getaddrinfo("127.0.0.1", 80)
        if failures:
            raise failures.pop()
        return read(*arguments)

    monkeypatch.setattr(BNCI2015_001, "_get_single_subject_data", fail_twice)
    monkeypatch.setattr(transfer, "RETRY_DELAYS", (0, 0))
    assert len(study.open_dataset("bnci2015-001").load("7")) == 40 and not failures


@pytest.fixture
def mirror(server, tmp_path, monkeypatch):
    """MOABB's default provider, with a mirror that writes its local store or is unreachable."""
    from moabb.datasets import BNCI2015_001, download

    files = [write_session(tmp_path / "served", 7, letter) for letter in "AB"]
    server.files = {file.name: file.read_bytes() for file in files}
    store = tmp_path / "mne/NEMAR" / BNCI2015_001.nemar_id / "sourcedata"

    def fill_store(*_, **__):
        store.mkdir(parents=True, exist_ok=True)
        for name, content in server.files.items():
            if not (store / name).exists():
                (store / name).write_bytes(content)
        manifest = {"files": [{"file": name, "subject": "7"} for name in server.files]}
        (store / "sourcedata_provenance.json").write_text(json.dumps(manifest))

    fetch = Mock(
        side_effect=fill_store, error=download.NemarDownloadError("unreachable"), store=store
    )
    monkeypatch.setattr(BNCI2015_001, "sourcedata_path", fetch)
    monkeypatch.setenv("MOABB_DOWNLOAD_PROVIDER", "auto")
    return fetch


def test_files_in_the_mirror_store_count_as_present_and_are_repaired(mirror, server):
    mirror()  # as MOABB's own download() does
    expected = study.open_dataset("bnci2015-001", download=False).load("7")
    assert mirror.call_count == 1
    os.truncate(mirror.store / "S07B.mat", 1000)  # and so its hard link in MOABB's layout
    repaired = study.open_dataset("bnci2015-001", repair=True).load("7")
    assert np.array_equal(repaired.X, expected.X) and not server.requests


def test_unreachable_mirror_is_tried_once(mirror, server):
    mirror.side_effect = mirror.error
    assert len(study.open_dataset("bnci2015-001").load("7")) == 40
    assert mirror.call_count == 1 and len(server.requests) == 2
