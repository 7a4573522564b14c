import pytest
import torch
from torch.testing import assert_close

from spdlab import TSMNet, geometry
from spdlab.tsmnet.batchnorm import SPDBatchNorm


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def test_batch_norm_centres_and_scales_each_domain_separately():
    C = geometry.covariance(torch.randn(60, 4, 80))
    C[30:] = geometry.congruence(5 * torch.randn(4, 4), C[30:])
    layer = SPDBatchNorm(4, 2)
    for logs in layer(C, torch.arange(60) // 30).split(30):
        assert logs.mean(0).norm() < 0.02
        assert_close(
            logs.square().sum((1, 2)).mean().sqrt(), layer.log_scale.exp(), rtol=1e-3, atol=0
        )


def test_running_mean_moves_along_the_geodesic_with_decaying_momentum():
    layer, domains = SPDBatchNorm(2, 1), torch.zeros(2, dtype=torch.long)
    for power, expected in [(1, 1), (3, 2), (2, 2), (2, 2), (2, 2), (2, 2), (7, 3)]:
        layer(10.0**power * torch.eye(2).expand(2, 2, 2), domains)
        assert_close(layer.mean[0], 10.0**expected * torch.eye(2), rtol=1e-4, atol=1e-4)


def test_single_trial_batch_does_not_update_the_statistics():
    model = TSMNet(4, 2)
    model(torch.randn(30, 4, 100))
    before = model.batchnorm.mean.clone(), model.batchnorm.variance.clone()
    assert model(torch.randn(1, 4, 100)).isfinite().all()
    assert_close((model.batchnorm.mean, model.batchnorm.variance), before)
