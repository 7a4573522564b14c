"""Supervised calibration, on tangent vectors whose rotation is known, and beside pyRiemann."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pyriemann.transfer import TLRotate, encode_domains
from torch.testing import assert_close

from spdlab import study
from spdlab.adaptation import Target, adapt, calibrate_readout, fit_rotation
from spdlab.adaptation.finetuning import finetune_head
from spdlab.adaptation.statistics import recalls
from spdlab.geometry import congruence, expm, from_tangent, unvectorise
from spdlab.tangent import fit_readout


def sample_rotation(n, rng):
    return torch.from_numpy(np.linalg.qr(rng.normal(size=(n, n))).Q)


def build_problem(n=5, n_classes=4, noise=0.25, is_rotated=True, seed=0):
    """Return a source's readout, and a target's features and labels, with 40 trials per class."""
    rng, d = np.random.default_rng(seed), n * (n + 1) // 2
    means, labels = rng.normal(size=(n_classes, d)) / d**0.5, np.arange(40 * n_classes) % n_classes
    v = torch.from_numpy(
        (means - means.mean(0))[labels] + noise * rng.normal(size=(2, len(labels), d))
    )
    source, target = from_tangent(v, torch.eye(n).double())
    Q = sample_rotation(n, rng) if is_rotated else torch.eye(n).double()
    return fit_readout([source], labels, np.zeros_like(labels)), congruence(Q, target), labels


def compute_recalls(readout, features, labels, known=None, method="finetune"):
    W = adapt(readout, features, "balanced").whitening
    if known is not None:
        readout = calibrate_readout(readout, Target(features, readout.radius), W, known, method)
    return recalls(readout.classify(features, W), labels)


def keep_first_labels(labels, count):
    return np.where(np.arange(len(labels)) < count * (labels.max() + 1), labels, -1)


@pytest.mark.parametrize("method", ["finetune", "procrustes"])
@pytest.mark.parametrize("seed", range(3))
def test_labels_undo_a_rotation_that_recentring_cannot(method, seed):
    problem = build_problem(seed=seed)
    known = keep_first_labels(problem[2], 5)
    assert compute_recalls(*problem).mean() < 0.6
    assert compute_recalls(*problem, known, method).mean() > 0.9


def test_one_label_per_class_harms_procrustes_but_not_finetune_where_classes_overlap():
    changes = []
    for seed in range(10):
        problem = build_problem(8, 2, noise=0.6, is_rotated=False, seed=seed)
        known, before = keep_first_labels(problem[2], 1), compute_recalls(*problem).mean()
        changes.append(
            [
                compute_recalls(*problem, known, m).mean() - before
                for m in ("finetune", "procrustes")
            ]
        )
    finetune, procrustes = np.mean(changes, 0)
    assert finetune > -0.01 and procrustes < -0.1


def test_class_without_labels_keeps_its_recall():
    problem = build_problem(is_rotated=False)
    known = keep_first_labels(problem[2], 3)
    after = compute_recalls(*problem, np.where(known == 1, -1, known))
    assert after[1] >= compute_recalls(*problem)[1] - 0.03 and after.mean() > 0.9


def test_rotation_is_recovered_exactly_and_equals_pyriemann():
    rng = np.random.default_rng(0)
    source = expm(unvectorise(torch.from_numpy(0.4 * rng.normal(size=(4, 6)))))
    target = congruence(sample_rotation(3, rng), source)
    assert_close(congruence(fit_rotation(source, target), target), source, rtol=0, atol=1e-6)

    noise = expm(unvectorise(torch.from_numpy(0.03 * rng.normal(size=(4, 6)))))
    target, domains = congruence(noise, target), np.repeat(["source", "target"], 4)
    X, y = encode_domains(torch.cat([source, target]).numpy(), np.arange(8) % 4, domains)
    expected = torch.from_numpy(TLRotate("target").fit_transform(X, y)[:4])
    assert_close(congruence(fit_rotation(source, target).T, source), expected, rtol=0, atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_rotation_loss_is_not_above_pyriemanns_on_unrelated_means(seed):
    vectors = np.random.default_rng(seed).normal(size=(2, 4, 10))
    source, target = expm(unvectorise(torch.from_numpy(0.3 * vectors)))
    domains = np.repeat(["source", "target"], 4)
    X, y = encode_domains(torch.cat([source, target]).numpy(), np.arange(8) % 4, domains)
    expected = np.square(TLRotate("target", maxiter=200).fit_transform(X, y)[:4] - X[4:]).sum()
    loss = (congruence(fit_rotation(source, target), target) - source).square().sum().item()
    assert loss < expected or loss == pytest.approx(expected)  # or the same minimum


def test_few_trials_of_many_channels_give_the_same_head_as_the_full_space(monkeypatch):
    readout, features, labels = build_problem(n=12)
    arguments = readout, Target(features[:20]), torch.eye(12).double(), labels[:20]
    reduced = calibrate_readout(*arguments)
    monkeypatch.setattr(
        torch.linalg, "qr", lambda A: torch.return_types.linalg_qr([torch.eye(78).double(), A])
    )
    assert_close(reduced.weight, calibrate_readout(*arguments).weight)


def test_model_without_class_means_says_why_it_cannot_calibrate():
    readout, features, labels = build_problem()
    with pytest.raises(ValueError, match="needs the source's class means"):
        compute_recalls(replace(readout, class_means=None), features, labels, labels)


@pytest.mark.myo
def test_myo_gains_from_three_labels_even_if_one_in_ten_is_wrong(myo_directory):
    rng, gains = np.random.default_rng(0), []
    for subject in ("10101", "12378"):  # the development subjects among the test files
        transfer = study.prepare("myo", subject, model="tangent")
        run = study.compare(transfer, methods=["balanced", "finetune"], labels_per_class=3)
        known = np.full(len(transfer.labels), -1)
        for k in range(8):
            known[np.flatnonzero(transfer.labels == k)[:3]] = k
        wrong = rng.choice(np.flatnonzero(known >= 0), 3, replace=False)
        known[wrong] = (known[wrong] + rng.integers(1, 8, 3)) % 8
        W, target = run.outcomes["balanced"].adaptation.whitening, Target(transfer.features)
        logits = calibrate_readout(transfer.readout, target, W, known).classify(
            transfer.features, W
        )
        scores = run.accuracy["finetune"], recalls(logits[run.kept], run.labels).mean()
        gains.append(np.subtract(scores, run.accuracy["balanced"]))
    assert (np.mean(gains, 0) > 0.02).all()


@pytest.mark.parametrize("seed", range(3))
def test_an_error_of_recentring_does_not_merge_the_classes_in_many_dimensions(seed):
    rng, labels = np.random.default_rng(seed), np.arange(400) % 2
    means = 0.03 * rng.normal(size=(2, 210))
    v = torch.from_numpy((means - means.mean(0))[labels] + 0.2 * rng.normal(size=(2, 400, 210)))
    readout = fit_readout([expm(unvectorise(v[0]))], labels, 0 * labels)
    readout = replace(readout, spread=0.03, bias=0 * readout.bias)  # small logits, as on real EEG
    offset = torch.from_numpy(0.2 * rng.normal(size=210))
    normal = readout.normals[1] - readout.normals[0]
    offset -= normal * (offset @ normal) / (normal @ normal)  # invisible to the source's head
    v, labels = v[1, :60] + offset, labels[:60]
    known = torch.from_numpy(keep_first_labels(labels, 3))
    before = recalls(readout.logits(v), labels).mean()
    assert recalls(finetune_head(readout, v, known).logits(v), labels).mean() > before - 0.05
