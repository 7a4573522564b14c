from dataclasses import replace
from types import SimpleNamespace

import joblib
import pandas as pd
import pytest
from distributed import Client

from spdlab import study
from spdlab.study import sweeps
from spdlab.study.comparison import run_comparisons
from spdlab.tsmnet import Training

SHORT_TRAINING = Training(max_epochs=3)


@pytest.mark.parametrize("copies, expected_jobs", [(1, 1), (5, 1), (6, 2), (9, 3), (10, -1)])
def test_worker_count_is_limited_by_available_memory(copies, expected_jobs, small_eeg, monkeypatch):
    """Each of four cores needs two copies of the data set, and the parent process two more."""
    job_counts = []

    def record_job_count(n_jobs, **options):
        job_counts.append(n_jobs)
        return joblib.Parallel(1, **options)

    memory = SimpleNamespace(available=copies * small_eeg.X.nbytes)
    monkeypatch.setattr(sweeps.psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(sweeps, "cpu_count", lambda: 4)
    monkeypatch.setattr(sweeps, "Parallel", record_job_count)
    study.sweep(study.as_dataset(small_eeg), methods=["rct"], model="tangent")
    assert job_counts == [expected_jobs]


def test_interrupted_sweep_repeats_no_training(cohort, trained_sources, monkeypatch):
    def interrupt_third_fold(*_):
        if len(trained_sources) == 3:
            raise KeyboardInterrupt
        return run_comparisons(*_)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("spdlab.study.sweeps.run_comparisons", interrupt_third_fold)
        study.sweep(cohort, methods=["rct"], training=SHORT_TRAINING, n_jobs=1)
    rows = study.sweep(cohort, methods=["rct"], training=SHORT_TRAINING, n_jobs=1)
    assert len(trained_sources) == 6 and len(rows) == 12


def test_rows_are_the_same_for_any_workers_and_under_dask(cohort):
    def run_sweep(**options):
        private = replace(cohort, private=True)  # so that every run trains for itself
        return study.sweep(
            private,
            ["8", "10"],
            [0.3],
            protocol="cross-subject",
            training=SHORT_TRAINING,
            **options,
        )

    serial = run_sweep(n_jobs=1)
    assert len(serial) == 2 * 2 * 6
    pd.testing.assert_frame_equal(run_sweep(n_jobs=2), serial, check_exact=True)
    cluster = Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1")
    with cluster, joblib.parallel_config("dask"):
        pd.testing.assert_frame_equal(run_sweep(), serial, check_exact=True)


def test_inferring_the_design_twice_loads_each_subject_once(cohort):
    loaded = []
    dataset = replace(cohort, load=lambda subject: loaded.append(subject) or cohort.load(subject))
    first, second = (sweeps.infer_design(dataset, None, None, None, None) for _ in range(2))
    assert first == second and loaded == list(cohort.subjects)
