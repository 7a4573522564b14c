import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from spdlab import geometry, study
from spdlab.adaptation import Target, rct
from spdlab.data import from_arrays
from spdlab.geometry import parallel
from spdlab.tsmnet import Training, train


@pytest.fixture
def three_threads(monkeypatch):
    monkeypatch.setattr(parallel, "THREAD_COUNT", 3)
    parallel._start_pool.cache_clear()
    yield
    parallel._start_pool.cache_clear()


@pytest.mark.parametrize("model", ["tsmnet", "tangent"])
def test_a_study_is_bit_identical_on_one_and_three_threads(model, three_threads, monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    X = rng.normal(size=(160, 33, 301)) * (1 + 0.2 * np.eye(33))[y][..., None]
    dataset = study.as_dataset(from_arrays(X, y, session=np.arange(160) // 80), private=True)
    results = []
    for count in (3, 1):
        monkeypatch.setattr(parallel, "THREAD_COUNT", count)
        run = study.compare(study.prepare(dataset, training=Training(2), model=model), 0.5)
        results.append([outcome.logits for outcome in run.outcomes.values()])
    assert_close(*results, rtol=0, atol=0)


def test_chunks_get_one_torch_thread_and_other_threads_keep_theirs(three_threads):
    expected, barrier = torch.get_num_threads(), threading.Barrier(3, timeout=30)
    counts = parallel.map_threads(lambda _: (barrier.wait(), torch.get_num_threads())[1], range(3))
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == torch.get_num_threads() == expected
    assert counts == [1, 1, 1]


def test_chunks_inherit_inference_mode_and_raise_their_errors(three_threads):
    with torch.inference_mode():
        results = torch.zeros(4)
        parallel.map_threads(lambda index: results[index].fill_(index), range(4))
    assert results.tolist() == [0, 1, 2, 3]
    with pytest.raises(ZeroDivisionError):
        parallel.map_threads(lambda index: 1 / index, range(4))


@pytest.mark.parametrize("chunk_size", [1, 4, 10, 11])
def test_concatenated_chunks_equal_the_whole_batch(chunk_size, three_threads):
    x = torch.arange(30.0).view(10, 3)
    actual = parallel.concatenate_chunks(lambda i: (x[i].sum(1), x[i].long()), len(x), chunk_size)
    assert_close(actual, [x.sum(1), x.long()])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_starts_its_own_threads(three_threads):
    assert parallel.map_threads(abs, [-1, -2]) == [1, 2]
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(parallel.map_threads, [abs, [-3, -4]]).get(30) == [3, 4]


def test_mean_and_logarithm_of_many_chunks_equal_those_of_one(three_threads, monkeypatch):
    signals = torch.randn(300, 12, 30, generator=torch.Generator().manual_seed(0))
    C, weights = geometry.covariance(signals.double()), torch.arange(300.0)
    actual = geometry.frechet_mean(C, weights), geometry.logm(C.view(3, 100, 12, 12))
    monkeypatch.setattr(parallel, "CHUNK_ELEMENTS", C.numel())
    assert_close(actual, (geometry.frechet_mean(C, weights), geometry.logm(C).view(3, 100, 12, 12)))


def test_training_is_independent_of_the_thread_count_of_torch(eeg, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    states = []
    for count in (1, 3):
        torch.set_num_threads(count)
        states.append(train(eeg[:120], Training(3)).state_dict())
        assert torch.get_num_threads() == count
    assert_close(*states, rtol=0, atol=0)


def test_a_replay_calls_a_custom_method_in_order_on_the_main_thread(
    three_threads, tangent_transfer
):
    calls = []

    def record_call(readout, target):
        calls.append((len(target), threading.current_thread()))
        return rct(readout, target)

    study.replay(tangent_transfer, methods=["rct", record_call])
    lengths, threads = zip(*calls, strict=True)
    assert list(lengths) == sorted(lengths) and set(threads) == {threading.current_thread()}


def test_chunked_logits_and_their_gradient_equal_the_unchunked(tangent_transfer, monkeypatch):
    C, readout = tangent_transfer.features, tangent_transfer.readout
    W, results = geometry.invsqrtm(C[:3, None]).requires_grad_(), []
    for chunk_elements in (10**9, 1000):
        monkeypatch.setattr(parallel, "CHUNK_ELEMENTS", chunk_elements)
        gradient = torch.autograd.grad(readout.classify(C, W).square().sum(), W)
        logits = [readout.classify(C, whitening.detach()) for whitening in (W, W[0, 0])]
        results.append([*gradient, *logits, Target(C).vectors])
    assert_close(*results)
