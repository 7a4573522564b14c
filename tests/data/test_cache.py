import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

from spdlab import study
from spdlab.data import cache
from spdlab.tsmnet import Training


def test_unwritable_cache_is_ignored(small_eeg, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SPDLAB_CACHE", str(tmp_path / "file/cache"))
    assert len(study.prepare(study.as_dataset(small_eeg), model="tangent").features) == 60


def test_cache_evicts_the_least_recently_used_entry(empty_cache, monkeypatch):
    made = []

    def request_entry(key):
        write_npz, load = (
            (lambda _, path: path.write_bytes(bytes(100))),
            (lambda path: path.read_bytes()),
        )
        cache.load_or_compute(key, lambda: made.append(key), write_npz, load)
        time.sleep(0.02)

    monkeypatch.setattr(cache, "MAX_BYTES", 250)
    for key in "abacab":
        request_entry(key)
    assert made == list("abcb") and len(list(empty_cache.glob("*/*.npz"))) == 2


SHORT_TRAINING = Training(max_epochs=3)


def test_anything_that_changes_the_model_changes_the_cache_key(
    small_eeg, trained_sources, monkeypatch
):
    def needs_training(recordings=small_eeg, training=SHORT_TRAINING, seed=0):
        before = len(trained_sources)
        study.prepare(study.as_dataset(recordings), seed=seed, training=training)
        return len(trained_sources) > before

    assert needs_training() and not needs_training()
    assert needs_training(seed=1) and needs_training(
        training=replace(SHORT_TRAINING, head_penalty=0)
    )
    for change in [
        {"X": 2 * small_eeg.X},
        {"y": small_eeg.y[::-1]},
        {"block": small_eeg.block // 2},
    ]:
        assert needs_training(replace(small_eeg, **change))
    monkeypatch.setattr(cache, "get_code_version", lambda: "another")
    assert needs_training()


@pytest.mark.parametrize(
    "corrupt", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:9000] + bytes(8) + b[9008:]]
)
def test_corrupt_entry_is_recomputed(corrupt, small_eeg, trained_sources, empty_cache):
    first = study.prepare(study.as_dataset(small_eeg), training=SHORT_TRAINING)
    (entry,) = empty_cache.glob("entries/*.npz")
    entry.write_bytes(corrupt(entry.read_bytes()))
    assert torch.equal(
        study.prepare(study.as_dataset(small_eeg), training=SHORT_TRAINING).features, first.features
    )
    assert len(trained_sources) == 2


def test_concurrent_threads_train_once(small_eeg, trained_sources):
    with ThreadPoolExecutor(4) as pool:
        results = list(
            pool.map(
                lambda _: study.prepare(study.as_dataset(small_eeg), training=SHORT_TRAINING),
                range(4),
            )
        )
    assert len(trained_sources) == 1 and all(
        torch.equal(r.features, results[0].features) for r in results
    )


def test_second_process_waits_for_the_entry(empty_cache):
    script = (
        "import time; from spdlab.data.cache import load_or_compute as run\n"
        "def make(): print('made'); time.sleep(1.5); return 'whole'\n"
        "print(run('key', make, lambda v, p: p.write_text(v), lambda p: p.read_text()))"
    )
    processes = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    assert sorted(process.communicate()[0] for process in processes) == ["made\nwhole\n", "whole\n"]


def test_private_data_leaves_nothing_in_the_cache(small_eeg, empty_cache):
    study.prepare(study.as_dataset(small_eeg, private=True), training=SHORT_TRAINING)
    assert not empty_cache.exists()


def test_code_version_covers_files_in_any_subpackage(tmp_path):
    versions = set()
    for name in ("geometry/mean.py", "data/io/npz.py", "new/nested/module.py"):
        (tmp_path / name).parent.mkdir(parents=True)
        for source in ("x = 1", "x = 2"):
            (tmp_path / name).write_text(source)
            versions.add(cache.get_code_version.__wrapped__(tmp_path))
    assert len(versions) == 6
