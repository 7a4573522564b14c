from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from spdlab import geometry, tangent
from spdlab.adaptation import InfoMax, adapt
from spdlab.data import label_shift

VARIANTS = [("spdim", {}), ("spdim", {"released": True}), ("spdim-geodesic", {})]


def assert_same_path(model, features, method, settings, **options):
    fast, plain = (
        adapt(model, features, method, settings=replace(settings, exact=exact), **options).path
        for exact in (False, True)
    )
    assert_close(fast.logits, plain.logits, rtol=0, atol=0.006)
    assert_close(fast.loss, plain.loss, rtol=0, atol=1e-3)
    assert geometry.distance(fast.references, plain.references).max() < 0.02


@cache
def make_problem(n_classes):
    """A readout and a shifted, uneven target of simulated 6 x 6 matrices."""
    rng, y = np.random.default_rng(n_classes), np.arange(30 * n_classes) % n_classes
    logs = 0.3 * rng.normal(size=(n_classes, 21))[y] + 0.4 * rng.normal(size=(2, len(y), 21))
    source, target = geometry.expm(geometry.unvectorise(torch.from_numpy(logs)))
    mixing = torch.from_numpy(np.eye(6) + 0.2 * rng.normal(size=(6, 6)))
    target = geometry.congruence(mixing, target)[label_shift(y, 0.3)]
    return tangent.fit_readout([source], y, 0 * y), target


@pytest.mark.parametrize("method, options", VARIANTS)
@pytest.mark.parametrize("n_classes", [2, 3, 4, 8])
@pytest.mark.parametrize("rate", [0.01, 0.03, 0.3])
def test_optimised_matches_reference_for_every_variant_class_count_and_learning_rate(
    method, options, n_classes, rate
):
    assert_same_path(*make_problem(n_classes), method, InfoMax(rate=rate), **options)


@pytest.mark.parametrize("method, options", VARIANTS)
@pytest.mark.parametrize("name", ["transfer", "emg_transfer"])
def test_optimised_matches_reference_on_trained_networks(method, options, name, request):
    transfer = request.getfixturevalue(name)
    features = transfer.features[label_shift(transfer.labels, 0.2)]
    assert_same_path(transfer.model, features, method, InfoMax(), **options)


@pytest.mark.parametrize(
    "settings",
    [
        InfoMax(confidence=False),
        InfoMax(diversity=False),
        InfoMax(200),
        InfoMax(0),
        InfoMax(20, 0.01, 5),
    ],
)
def test_optimised_matches_reference_with_other_settings(settings):
    assert_same_path(*make_problem(3), "spdim", settings)


@pytest.mark.parametrize("method, options", VARIANTS)
def test_fifty_steps_need_few_eigendecompositions(method, options, transfer, monkeypatch):
    stacks, eigh = [], torch.linalg.eigh
    monkeypatch.setattr(torch.linalg, "eigh", lambda C: stacks.append(C.shape[:-2]) or eigh(C))
    adapt(transfer.model, transfer.features[label_shift(transfer.labels, 0.2)], method, **options)
    assert 2 <= stacks.count((120,)) <= 7  # two of them for the mean
    assert sum(shape.numel() for shape in stacks) <= 7 * 120  # including the smaller stacks
