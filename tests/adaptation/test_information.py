import math

import pytest
import torch
from torch.testing import assert_close

from spdlab.adaptation import InfoMax, adapt, entropies
from spdlab.adaptation.information import Adam


def test_entropies_match_closed_forms():
    confident = 1000 * torch.eye(2)
    assert torch.sub(*entropies(confident[[0, 1, 1, 1, 1, 1]], 2)).item() == pytest.approx(
        -0.451, abs=1e-3
    )
    assert [float(h) for h in entropies(torch.zeros(4, 3), 1)] == pytest.approx([math.log(3)] * 2)


@pytest.mark.parametrize("term", ["confidence", "diversity"])
def test_each_loss_term_can_be_disabled(imbalanced_features, term):
    path = adapt(*imbalanced_features, settings=InfoMax(steps=2, **{term: False})).path
    assert_close(
        path.loss, -path.marginal_entropy if term == "confidence" else path.conditional_entropy
    )


def test_adam_on_a_scalar_matches_torch():
    actual, expected = torch.ones(1).double(), torch.ones(1).double().requires_grad_()
    adam, reference = Adam(0.1), torch.optim.Adam([expected], 0.1)
    for _ in range(30):
        actual, expected.grad = actual + adam.compute_step(actual.cos()), expected.detach().cos()
        reference.step()
    assert_close(actual, expected.detach())
