import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from spdlab import geometry, study
from spdlab.data import from_arrays, load_emg
from spdlab.data.protocol import select_validation_trials
from spdlab.study.learned import best_epoch
from spdlab.tsmnet import Training, TSMNet, train, training
from spdlab.tsmnet.batches import group_training_trials, sample_batches

SHORT_TRAINING = Training(max_epochs=4)


def test_training_without_lagged_products_gives_the_same_model(small_eeg, monkeypatch):
    fast = train(small_eeg, SHORT_TRAINING)
    monkeypatch.setattr(training, "MAX_STATISTICS_BYTES", 0)
    monkeypatch.setattr(training, "LaggedProducts", None)
    x = torch.from_numpy(small_eeg.X)
    assert_close(train(small_eeg, SHORT_TRAINING)(x), fast(x), rtol=0, atol=0.02)


def test_default_training_converges_and_stops_early(transfer):
    history = transfer.model.history
    best = best_epoch(history)
    assert best["valid_loss"] < 0.4 and best["valid_accuracy"] > 0.85
    assert len(history) == best["epoch"] + Training().patience


def test_best_epoch_is_restored(small_eeg):
    model = train(small_eeg, Training(patience=5))
    truncated = train(
        small_eeg, Training(max_epochs=best_epoch(model.history)["epoch"], patience=5)
    )
    assert len(model.history) > len(truncated.history)
    assert_close(model.state_dict(), truncated.state_dict())


def test_training_is_seeded_and_preserves_global_random_state(small_eeg):
    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (train(small_eeg, SHORT_TRAINING, seed).head.weight for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()  # noqa: NPY002


def test_imbalanced_source_is_centred_on_its_balanced_mean(small_eeg):
    source = small_eeg[
        (small_eeg.session == "1") & ((small_eeg.y == "feet") | (np.arange(120) < 20))
    ]
    model = train(source, SHORT_TRAINING)
    balanced = geometry.class_balanced_mean(model.features(source.X), source.labels)
    assert geometry.distance(model.source_mean, balanced) < 0.01


def test_validation_never_splits_a_block_and_batches_are_balanced():
    source, rng = load_emg(1), np.random.default_rng(0)
    held_out = select_validation_trials(source.labels, source.domains, source.block, 0.2, rng)
    groups = group_training_trials(source.labels, source.domains, held_out)
    batch = next(sample_batches(groups, 48, rng))
    training_trials = np.concatenate(sum(groups, []))
    assert len(held_out) and not set(source.block[held_out]) & set(source.block[training_trials])
    assert np.bincount(source.labels[batch] + 4 * source.domains[batch]).tolist() == [6] * 8


def test_source_with_missing_classes_is_rejected(small_eeg):
    with pytest.raises(ValueError, match="one class, 'feet'"):
        train(small_eeg[small_eeg.y == "feet"])
    with pytest.raises(ValueError, match="session 2 has no trials of class 'right_hand'"):
        train(small_eeg[(small_eeg.y == "feet") | (small_eeg.session == "1")])


@pytest.mark.parametrize("bad", [{"max_epochs": 0}, {"validation": 1}, {"device": "abacus"}])
def test_invalid_settings_are_rejected(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Training(**bad)


def test_training_is_independent_of_the_default_dtype(small_eeg):
    expected = train(small_eeg, SHORT_TRAINING).head.weight
    torch.set_default_dtype(torch.float64)
    try:
        actual = train(small_eeg, SHORT_TRAINING).head.weight
    finally:
        torch.set_default_dtype(torch.float32)
    assert_close(actual, expected, rtol=0, atol=1e-3)


def test_twelve_classes_do_not_underfit():
    rng, y = np.random.default_rng(0), np.arange(960) % 12
    X = rng.normal(size=(960, 12, 128)) * (1 + 0.4 * np.eye(12))[y][..., None]
    dataset = study.as_dataset(from_arrays(X, y, session=np.arange(960) // 480))
    network, baseline = (
        study.compare(study.prepare(dataset, model=model), 1.0, methods=["rct", "spdim"]).accuracy
        for model in ("tsmnet", "tangent")
    )
    assert min(network.values()) > baseline["rct"] - 0.05 > 0.9


def test_optimiser_equals_torchs_adamw_without_importing_the_compiler(small_eeg):
    X, y = torch.from_numpy(small_eeg.X), torch.from_numpy(small_eeg.labels)
    generators = [torch.Generator().manual_seed(0) for _ in range(2)]
    actual, expected = (TSMNet(4, generator=generator).double() for generator in generators)
    rates = {"spatial": 0.003, "bimap": 0.003, "temporal": 0.001, "head": 0.01, "batchnorm": 0.01}
    groups = [{"params": getattr(expected, k).parameters(), "lr": lr} for k, lr in rates.items()]
    optimiser = torch.optim.AdamW(groups, weight_decay=1e-4, fused=True)
    take_step = training._build_optimiser(actual, 0.01)
    for _ in range(3):
        take_step(cross_entropy(actual(X), y))
        optimiser.zero_grad()
        cross_entropy(expected(X), y).backward()
        optimiser.step()
    assert_close(actual.state_dict(), expected.state_dict())
    script = (
        "import sys; from spdlab import data, tsmnet;"
        "tsmnet.train(data.simulate(n_trials=20, n_times=64), tsmnet.Training(max_epochs=1));"
        "sys.exit('torch._dynamo' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
