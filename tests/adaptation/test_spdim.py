import pytest
from torch.testing import assert_close

from spdlab import geometry
from spdlab.adaptation import InfoMax, adapt, entropies
from spdlab.study import compare


@pytest.mark.parametrize(
    "method, options", [("spdim", {}), ("spdim", {"released": True}), ("spdim-geodesic", {})]
)
def test_spdim_starts_at_rct_and_returns_the_lowest_loss_iterate(
    imbalanced_features, method, options
):
    model, features = imbalanced_features
    result = adapt(model, features, method, settings=InfoMax(steps=12, rate=0.3), **options)
    path, rct = result.path, adapt(model, features, "rct").whitening
    assert len(path.whitenings) == 13 and path.loss.min() < path.loss[0]
    assert_close(path.whitenings[0], rct)
    assert_close(path.logits[0], model.classify(features, rct), rtol=0, atol=2e-3)
    logits = model.classify(features, result.whitening)
    conditional_entropy, marginal_entropy = entropies(logits, 2.0 if logits.shape[1] == 2 else 0.8)
    assert_close(conditional_entropy - marginal_entropy, path.loss.min(), rtol=0, atol=1e-4)


def test_spdim_follows_equation_19_and_the_geodesic_variant_commutes_with_the_mean(
    imbalanced_features,
):
    model, features = imbalanced_features
    M, few = geometry.frechet_mean(features), InfoMax(steps=5)
    root_phi = adapt(model, features, "spdim", settings=few).whitening @ geometry.sqrtm(M)
    assert_close(root_phi, root_phi.T)
    assert 0.03 < geometry.logm(root_phi @ root_phi).norm() < 0.06  # five steps of about 0.01
    W = adapt(model, features, "spdim-geodesic", settings=few).whitening
    assert_close(W @ M, M @ W)


def test_label_shift_biases_rct_and_the_corrections_reduce_the_bias(transfer):
    balanced, imbalanced = compare(transfer, 1.0, methods=["rct"]), compare(transfer, 0.2)
    assert balanced.outcomes["rct"].bias < 1e-6
    for method in ("spdim", "balanced", "oracle"):
        assert imbalanced.accuracy[method] > imbalanced.accuracy["rct"] + 0.04
        assert imbalanced.outcomes[method].bias < imbalanced.outcomes["rct"].bias
