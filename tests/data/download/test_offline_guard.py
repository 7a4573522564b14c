import logging

import joblib
import pytest
from distributed import Client

from spdlab.data.download.transfer import DownloadRequiredError
from tests.data.helpers import load_offline


def test_offline_load_requests_logs_and_creates_nothing(
    served_dataset, server, tmp_path, caplog, capfd
):
    (tmp_path / "mne").mkdir()
    with caplog.at_level(logging.INFO), pytest.raises(DownloadRequiredError):
        load_offline(*served_dataset)
    assert not server.requests and not list((tmp_path / "mne").iterdir())
    assert "Downloading" not in caplog.text + "".join(capfd.readouterr())


def test_offline_load_requests_nothing_under_dask(served_dataset, server, tmp_path):
    (tmp_path / "mne").mkdir()
    cluster = Client(processes=False, dashboard_address=None)
    with cluster, joblib.parallel_config("dask"), pytest.raises(DownloadRequiredError):
        load_offline(*served_dataset)
    assert not server.requests
