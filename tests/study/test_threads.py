from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import torch
from threadpoolctl import threadpool_info, threadpool_limits

from spdlab import study
from spdlab.study.threads import use_single_thread


def test_only_the_main_thread_sets_the_thread_count(tangent_transfer, monkeypatch):
    counts = []
    monkeypatch.setattr(torch, "get_num_threads", lambda: counts[-1] if counts else 4)
    monkeypatch.setattr(torch, "set_num_threads", counts.append)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(study.compare, tangent_transfer, methods=["rct"]).result()
    assert counts == []
    study.compare(tangent_transfer, methods=["rct"])
    assert counts == [1, 4]


def test_blas_is_limited_when_torch_already_has_one_thread():
    with threadpool_limits(2, "blas"), use_single_thread():
        counts = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    assert counts == {1}


def get_blas_thread_counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_is_limited_and_restored_to_its_latest_thread_count():
    for count in (2, 1, 2):
        with threadpool_limits(count, "blas"):
            expected = get_blas_thread_counts()
            with use_single_thread():
                assert get_blas_thread_counts() == {1}
            assert get_blas_thread_counts() == expected


def test_other_threads_do_not_scan_the_libraries(monkeypatch):
    """A scan holds the dynamic loader's lock, and can deadlock with another thread's import."""
    monkeypatch.setattr("spdlab.study.threads._find_blas_libraries", scan := Mock())
    with ThreadPoolExecutor(1) as pool:
        pool.submit(use_single_thread()(lambda: None)).result()
    scan.assert_not_called()
