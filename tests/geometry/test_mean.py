import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.autograd import gradcheck
from torch.testing import assert_close

from spdlab import geometry as g
from spdlab.geometry import newton
from tests.geometry.helpers import (
    make_diagonal,
    sample_invertible,
    sample_normal,
    sample_spd,
    seeds,
    sizes,
)


@given(seeds, sizes)
def test_mean_commutes_with_congruence(seed, n):
    C, W = sample_spd(seed, 7, n), sample_invertible(seed, n)
    assert g.distance(g.frechet_mean(g.congruence(W, C)), g.congruence(W, g.frechet_mean(C))) < 1e-7


def compute_gradient_norm(C, G):
    return g.to_tangent(C, G).mean(0).norm()


@given(seeds, st.integers(2, 6), st.integers(2, 30), st.sampled_from([0.01, 0.3, 1.0, 3.0]))
def test_mean_meets_its_tolerance_at_any_dispersion(seed, n, count, dispersion):
    C = sample_spd(seed, count, n, dispersion)
    assert compute_gradient_norm(C, g.frechet_mean(C)) < 1e-8


def test_mean_converges_where_the_unit_step_does_not():
    rotation = torch.tensor([[1.0, -1], [1, 1]]).double() / math.sqrt(2)
    C = torch.stack([make_diagonal(100, 0.01), g.congruence(rotation, make_diagonal(100, 0.01))])
    assert compute_gradient_norm(C, g.frechet_mean(C)) < 1e-8
    wide = g.expm(g.unvectorise(4 * sample_normal(0, 40, 3)))
    assert compute_gradient_norm(wide, g.frechet_mean(wide)) < 1e-8


def test_non_convergence_raises(monkeypatch):
    monkeypatch.setattr(newton, "MAX_ITERATIONS", 1)
    with pytest.raises(ValueError, match="did not converge"):
        g.frechet_mean(sample_spd(0, 10, 4, dispersion=2))


def test_weights_are_normalised_and_apply_to_matrices_not_rows():
    C = sample_spd(0, 3, 3)
    assert_close(g.frechet_mean(C, torch.tensor([2, 0, 6])), g.geodesic(C[0], C[2], 0.75))
    assert_close(g.class_balanced_mean(C[[0, 1, 1, 1]], [0, 1, 1, 1]), g.geodesic(C[0], C[1], 0.5))


def test_leading_axes_are_separate_means():
    C = sample_spd(0, 8, 3).view(2, 4, 3, 3)
    assert_close(g.frechet_mean(C), torch.stack([g.frechet_mean(stack) for stack in C]))


def test_mean_is_differentiable_in_its_weights():
    C = sample_spd(0, 3, 3)
    assert gradcheck(
        lambda w: g.frechet_mean(C, w), torch.tensor([1.0, 2, 3]).double().requires_grad_()
    )


def test_newton_mean_matches_the_karcher_flow():
    signals = torch.randn(40, 5, 12, generator=torch.Generator().manual_seed(0)).double()
    C = g.covariance(signals)
    assert (
        g.distance(g.frechet_mean(C), g.karcher_mean(C))
        < 1e-8
        < g.distance(g.frechet_mean(C), C.mean(0))
    )
