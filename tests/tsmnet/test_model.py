from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from spdlab import TSMNet
from spdlab.tsmnet import train
from spdlab.tsmnet.lagged import lagged_products
from spdlab.tsmnet.layers import reeig


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


@pytest.mark.parametrize("n_chans, n_times", [(13, 300), (2, 25), (5, 26), (40, 100)])
@pytest.mark.parametrize("prepare_input", [lambda x: lagged_products(x, 25), lambda x: x])
def test_optimised_paths_match_forward_in_values_and_gradients(n_chans, n_times, prepare_input):
    x, y = torch.randn(20, n_chans, n_times).double().cumsum(-1) + 50, torch.arange(20) % 3
    results = []
    for fast in (False, True):
        model = TSMNet(n_chans, 3, generator=torch.Generator().manual_seed(1)).double()
        torch.nn.init.normal_(model.head.weight, generator=torch.Generator().manual_seed(2))
        model.set_gains(x.var(-1))
        logits = model.from_latent(model.fast_latent(prepare_input(x))) if fast else model(x)
        loss = torch.nn.functional.cross_entropy(logits, y)
        results.append([logits, *torch.autograd.grad(loss, list(model.parameters()))])
    assert all(gradient.abs().max() > 0 for gradient in results[0])
    assert_close(*results, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("n_times", [25, 64, 101])
def test_temporal_filters_are_a_convolution_with_reflect_padding(n_times):
    layer, x = TSMNet(3, 2).temporal, torch.randn(5, 3, n_times)
    reference = torch.nn.Conv2d(1, 4, (1, 25), padding="same", padding_mode="reflect", bias=False)
    reference.weight.data = layer.weight.data[:, None, None]
    assert_close(layer(x), reference(x[:, None]).flatten(1, 2))


def test_default_sizes_are_the_published_ones_and_the_bimap_is_orthonormal(transfer):
    B = transfer.model.bimap.basis
    assert B.shape == (40, 20) and transfer.model.head.weight.shape == (2, 210)
    assert_close(B.T @ B, torch.eye(20))


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e8])
def test_reeig_floor_is_relative_and_preserves_well_conditioned_matrices(scale):
    C = scale * torch.tensor([[0.0, 1, 2], [1, 2, 3]]).double().diag_embed()
    assert_close(torch.linalg.eigvalsh(reeig(C)[0]) / scale, torch.tensor([1e-4, 1, 2]).double())
    assert torch.equal(reeig(C)[1], C[1])


def test_shape_errors_name_the_expected_and_actual_shape(small_eeg, transfer):
    with pytest.raises(ValueError, match=r"13 channels.*\(120, 4, 256\)"):
        transfer.model.features(small_eeg.X)
    with pytest.raises(ValueError, match=r"at least 25.*\(120, 4, 20\)"):
        train(replace(small_eeg, X=small_eeg.X[..., :20]))
