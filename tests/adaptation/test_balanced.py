import importlib
from dataclasses import replace

import numpy as np
import pytest
import torch

from spdlab import geometry, tangent
from spdlab.adaptation import adapt
from spdlab.data import label_shift
from spdlab.data.simulated import SEPARATIONS
from spdlab.study import compare, prepare


@pytest.mark.parametrize("ratio", [0.2, 0.4, 1.0])
def test_balanced_estimates_the_class_priors(transfer, ratio):
    priors = compare(transfer, ratio, methods=["balanced"]).outcomes["balanced"].adaptation.shares
    assert priors.tolist() == pytest.approx([ratio / (1 + ratio), 1 / (1 + ratio)], abs=0.06)


@pytest.mark.parametrize("ratio", [0.2, 0.4, 1.0])
def test_standard_errors_of_the_priors_are_calibrated(ratio):
    errors_abs, errors, clear = np.zeros(12), np.zeros(12), np.array(SEPARATIONS) >= 4
    for i in range(12):
        transfer = prepare("simulated", i + 1, model="tangent")
        actual = compare(transfer, ratio, methods=["balanced"]).outcomes["balanced"].adaptation
        errors_abs[i], errors[i] = (
            abs(actual.shares[0] - ratio / (1 + ratio)),
            actual.share_errors[0],
        )
    assert (errors_abs > 2 * errors).sum() <= 1
    assert np.median(errors_abs[clear]) < 0.06 and errors[clear].mean() < errors[~clear].mean()


@pytest.mark.parametrize("n_trials", [2, 3, 12])
def test_priors_sum_to_one_for_tiny_and_constant_batches(imbalanced_features, n_trials):
    model, features = imbalanced_features
    for batch in (features[:n_trials], features[:1].expand(n_trials, -1, -1)):
        assert adapt(model, batch, "balanced").shares.sum().item() == pytest.approx(1)


def test_balanced_is_finite_for_a_source_radius_of_zero(transfer):
    result = adapt(replace(transfer.readout, radius=0.0), transfer.features, "balanced")
    assert result.shares.isfinite().all() and result.left_out == 0


@pytest.mark.parametrize("ratio", [1, 0.2, 0.05])
def test_hypothesis_screening_for_many_classes_preserves_the_result(ratio, monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(900) % 30
    logs = 0.25 * rng.normal(size=(30, 55))[y] + 0.2 * rng.normal(size=(2, 900, 55))
    source, target = geometry.expm(geometry.unvectorise(torch.from_numpy(logs)))
    readout, target = tangent.fit_readout([source], y, 0 * y), target[label_shift(y, ratio, 0, 7)]
    module, counts = importlib.import_module("spdlab.adaptation.balanced"), []
    fit = module.fit_mixture
    monkeypatch.setattr(
        module, "fit_mixture", lambda *args: counts.append(len(args[2])) or fit(*args)
    )
    screened = adapt(readout, target, "balanced")
    assert sum(counts) == 3
    monkeypatch.setattr(module, "MIN_HYPOTHESES", 1000)
    exhaustive = adapt(readout, target, "balanced")
    assert geometry.distance(screened.reference, exhaustive.reference) < 0.02
