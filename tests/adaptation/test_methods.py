import copy

import pytest
import torch
from torch.testing import assert_close

from spdlab import geometry
from spdlab.adaptation import LABEL_FREE, METHODS, adapt


@pytest.mark.parametrize("method", METHODS)
def test_methods_are_pure_deterministic_and_whiten_their_reference(imbalanced_features, method):
    model, features = imbalanced_features
    options = {"labels": torch.arange(len(features)) % 2} if method == "oracle" else {}
    before = copy.deepcopy((model.state_dict(), features, torch.get_rng_state()))
    with torch.no_grad():
        first = adapt(model, features, method, **options)
    assert torch.equal(first.whitening, adapt(model, features, method, **options).whitening)
    assert_close((model.state_dict(), features, torch.get_rng_state()), before, rtol=0, atol=0)
    assert not model.training and all(p.grad is None for p in model.parameters())
    assert_close(geometry.congruence(first.whitening, first.reference), torch.eye(20).double())


@pytest.mark.parametrize("method", LABEL_FREE)
def test_only_the_oracle_accepts_labels(transfer, method):
    with pytest.raises(TypeError, match="labels"):
        adapt(transfer.model, transfer.features, method, labels=transfer.labels)


def test_none_equals_the_forward_pass(transfer):
    model, X = transfer.model, transfer.examples.X
    features = model.features(X)
    logits = model.classify(features, adapt(model, features, "none").whitening)
    assert_close(logits, model(torch.from_numpy(X)), rtol=0, atol=1e-3)


@pytest.mark.parametrize("method", LABEL_FREE)
def test_a_change_of_unit_is_removed_or_rejected(transfer, method):
    model, features = transfer.model, transfer.features[:60]
    if method in ("none", "spdim-geodesic"):
        with pytest.raises(ValueError, match="scale is .*e-0[67] times"):
            adapt(model, 1e-12 * features, method)
    else:
        logits = [
            model.classify(f, adapt(model, f, method).whitening)
            for f in (features, 1e-12 * features)
        ]
        assert_close(*logits, rtol=0, atol=0.01)


def test_single_trial_and_unknown_method_are_rejected(transfer):
    with pytest.raises(ValueError, match="at least 2 trials"):
        adapt(transfer.model, transfer.features[:1], "rct")
    with pytest.raises(ValueError, match="method must be .*rct.*magic"):
        adapt(transfer.model, transfer.features, "magic")
