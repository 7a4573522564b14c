import pytest
import torch
from hypothesis import given
from pyriemann.geometry import base, tangentspace
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.geodesic import geodesic_riemann
from pyriemann.geometry.mean import mean_riemann
from torch.autograd import gradcheck
from torch.testing import assert_close

from spdlab import geometry as g
from spdlab.geometry import spectral
from tests.geometry.helpers import make_diagonal, sample_normal, sample_spd, seeds, sizes


@given(seeds, sizes)
def test_functions_invert_each_other(seed, n):
    C = sample_spd(seed, 3, n)
    assert_close(g.expm(g.logm(C)), C)
    assert_close(g.sqrtm(C) @ g.sqrtm(C), C)
    assert_close(g.congruence(g.invsqrtm(C), C), torch.eye(n).double().expand_as(C))
    assert_close(
        g.powm(C, torch.tensor([2.0, 1.0, -1.0])), torch.stack([C[0] @ C[0], C[1], C[2].inverse()])
    )


DEGENERATE_MATRICES = [
    make_diagonal(1, 1, 1),
    make_diagonal(2, 2, 5),
    make_diagonal(1, 1 + 1e-12, 3),
    make_diagonal(1, 1 + 1e-6, 3),
    sample_spd(0, 1, 3)[0],
]


FUNCTIONS = {
    "log": g.logm,
    "exp": g.expm,
    "sqrt": g.sqrtm,
    "invsqrt": g.invsqrtm,
    "power": lambda C: g.powm(C, 1.7),
    "clamp": lambda C: spectral.clamp_eigenvalues(spectral.symmetrise(C), 1.5),
    "squared distance": lambda C: g.distance(make_diagonal(1, 1, 1), C) ** 2,
    "geodesic": lambda C: g.geodesic(C, make_diagonal(1, 1, 1), 0.3),
    "mean": lambda C: g.frechet_mean(
        torch.stack([C, make_diagonal(1, 1, 1), sample_spd(1, 1, 3)[0]])
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_gradients_are_correct_at_repeated_eigenvalues(name):
    for C in DEGENERATE_MATRICES:
        assert gradcheck(FUNCTIONS[name], C.clone().requires_grad_())


def test_gradient_does_not_depend_on_the_rest_of_the_batch():
    C = (
        torch.stack([make_diagonal(0.1, 1, 2), 1e6 * make_diagonal(1, 1, 1)])
        .float()
        .requires_grad_()
    )
    exact = make_diagonal(0.1, 1, 2).requires_grad_()
    g.logm(C).sum().backward()
    g.logm(exact).sum().backward()
    assert_close(C.grad[0], exact.grad.float())


def test_functions_match_pyriemann():
    C, w = sample_spd(0, 30, 8, 0.7), sample_normal(5, 30).abs()
    A, B = C[:2]
    a, b = A.numpy(), B.numpy()
    for actual, expected in [
        (g.logm(A), base.logm(a)),
        (g.expm(A), base.expm(a)),
        (g.invsqrtm(A), base.invsqrtm(a)),
        (g.powm(A, 0.3), base.powm(a, 0.3)),
        (g.distance(A, B), distance_riemann(a, b)),
        (g.geodesic(A, B, 0.3), geodesic_riemann(a, b, 0.3)),
        (g.to_tangent(C, A), tangentspace.tangent_space(C.numpy(), a)),
        (
            g.frechet_mean(C, w),
            mean_riemann(C.numpy(), tol=1e-11, maxiter=200, sample_weight=w.numpy()),
        ),
    ]:
        assert_close(actual, torch.as_tensor(expected), rtol=0, atol=1e-8)


def test_shrinkage_keeps_the_trace_and_restores_the_rank():
    X = sample_normal(0, 6, 4) + 100
    assert_close(g.covariance(X), X.cov(correction=0))
    assert_close(g.covariance(X, 0.1).trace(), g.covariance(X).trace())
    assert torch.linalg.matrix_rank(g.covariance(X, 0.1)) == 6


def test_integer_input_is_converted_to_floating_point():
    C = torch.tensor([[4, 0], [0, 9]])
    assert_close(g.powm(C, torch.tensor(0.5)), make_diagonal(2, 3))
    assert_close(g.unvectorise(torch.tensor([4, 0, 9])), C.double())
    assert_close(g.from_tangent(torch.tensor([0, 0, 0]), C), C.double())
