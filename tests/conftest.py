import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings
from pyriemann.estimation import Covariances

from spdlab import SPDClassifier, TSMNetClassifier, study
from spdlab.data import concatenate, simulate
from spdlab.data.download.offline_guard import install_audit_hook
from spdlab.study import transfer as transfer_module

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)  # the tests themselves run in parallel


def block_network(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", "localhost", None):
        raise OSError(f"The tests are offline, but {arguments[0]} was looked up.")


install_audit_hook()  # first, so that spdlab sees an attempt before it is blocked
sys.addaudithook(block_network)


@pytest.fixture(scope="session", autouse=True)
def isolated_directories(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("SPDLAB_CACHE", "MNE_DATA", "_MNE_FAKE_HOME_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        patch.setenv("MOABB_DOWNLOAD_PROVIDER", "upstream")  # its mirror retries for a minute
        yield


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPDLAB_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def use_real_files(variable, monkeypatch):
    if variable not in os.environ:
        pytest.skip(f"{variable} does not name a directory with the real files")
    monkeypatch.setenv("MNE_DATA", os.environ[variable])
    return Path(os.environ[variable])


@pytest.fixture
def physionet_directory(monkeypatch):
    return use_real_files("SPDLAB_TEST_PHYSIONET", monkeypatch)


@pytest.fixture
def myo_directory(monkeypatch):
    return use_real_files("SPDLAB_TEST_MYO", monkeypatch)


@pytest.fixture(scope="session")
def transfer(isolated_directories):
    return study.prepare("simulated", 1)


@pytest.fixture(scope="session")
def emg_transfer(isolated_directories):
    return study.prepare("emg", 1)


@pytest.fixture(scope="session")
def small_eeg():
    """Two short sessions of a subject with well-separated classes, on four channels."""
    original = simulate(8, n_trials=60, n_times=256)
    return replace(original, X=original.X[:, 3:7].copy(), channels=original.channels[3:7])


@pytest.fixture(scope="session")
def eeg():
    """Well-separated classes and a large session shift, so that the methods differ."""
    return simulate(2, n_trials=120, n_times=384)


@pytest.fixture
def write_npz(tmp_path, small_eeg):
    """Return a writer of `small_eeg` as an .npz file, with arrays replaced or (None) omitted."""

    def write_file(name="trials.npz", recordings=small_eeg, **changes):
        arrays = {"X": recordings.X, "y": recordings.y, "session": recordings.session} | changes
        np.savez(tmp_path / name, **{key: a for key, a in arrays.items() if a is not None})
        return tmp_path / name

    return write_file


@pytest.fixture(scope="session", params=["tsmnet", "tangent"])
def fitted_case(request, eeg):
    """An estimator fitted to the first session, and both sessions in its input format."""
    estimator, X = TSMNetClassifier(max_epochs=20, random_state=0), eeg.X
    if request.param == "tangent":
        estimator, X = SPDClassifier(), Covariances("oas").transform(eeg.X.astype(float))
    return estimator.fit(X[:120], eeg.y[:120]), X[:120], X[120:]


@pytest.fixture(scope="module")
def tangent_transfer(isolated_directories):
    return study.prepare("simulated", 1, model="tangent")


@pytest.fixture
def cohort(small_eeg):
    """Three subjects with independent signals."""
    others = [simulate(subject, n_trials=60, n_times=256) for subject in (9, 10)]
    return study.as_dataset(concatenate([small_eeg, *others]))


@pytest.fixture
def trained_sources(monkeypatch, empty_cache):
    """The source of every training that is not served from the cache."""
    sources, train = [], transfer_module.train
    monkeypatch.setattr(
        transfer_module, "train", lambda s, *rest: sources.append(s) or train(s, *rest)
    )
    return sources
