"""The optimised implementation of `karcher_mean`: the same mean, by Newton's method.

The Karcher flow converges slowly, and not at all on widely dispersed matrices. Newton's method
corrects the same step for curvature, and usually needs two iterations, the first in float32.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from spdlab.geometry import spectral
from spdlab.geometry.metric import congruence
from spdlab.geometry.parallel import count_chunks, limit_torch_threads, map_threads
from spdlab.geometry.spectral import symmetrise

TOLERANCE = 1e-8  # on the gradient norm, which bounds the distance to the true mean
MAX_ITERATIONS = 100

type LinearMap = Callable[[Tensor], Tensor]
type Spectrum = tuple[Tensor, Tensor]  # log eigenvalues, and eigenvectors


def compute_newton_mean(C: Tensor, w: Tensor) -> Tensor:
    """Return the Frechet mean of float64 matrices C (N, n, n), for weights w (N,) that sum to 1."""
    with torch.no_grad():
        root = _run_newton(C, w)[0]
    if torch.is_grad_enabled() and (C.requires_grad or w.requires_grad):
        # Implicit differentiation: a Newton step at the solution has the solution's gradient.
        whitened = congruence(torch.linalg.inv(root), C)
        hessian = _build_hessian(*_decompose_log(whitened.detach()), w.detach())
        mean_log = torch.tensordot(w, spectral.log(whitened), 1)
        root = root @ spectral.exp(_LinearSolve.apply(mean_log, hessian) / 2)
    return symmetrise(root @ root.mT)


def compute_mean_and_spectrum(C: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the mean M, and the eigenvalues and eigenvectors of each M^-1/2 C M^-1/2.

    These are reused from the last iteration, whose iterate is within 1e-4 of M.
    """
    root, spectra = _run_newton(C, C.new_full(C.shape[:1], 1 / len(C)))
    mean = symmetrise(root @ root.mT)
    rotation = spectral.power(mean, -0.5) @ root
    logs, rows = torch.cat([logs for logs, _ in spectra]), torch.cat([U.mT for _, U in spectra])
    for chunk in rows.tensor_split(count_chunks(rows)):  # in place, to save a copy
        chunk.copy_(chunk @ rotation.T)
    return mean, logs.exp(), rows.mT


@limit_torch_threads()
def _run_newton(C: Tensor, w: Tensor) -> tuple[Tensor, Sequence[Spectrum]]:
    """Return a factor L of the mean L L^T, and the last spectrum of each chunk of C."""
    chunks = [tensor.tensor_split(count_chunks(C)) for tensor in (C, w)]
    root = accepted = _initialise_root(*chunks)
    step, best_residual = torch.zeros_like(root), torch.inf
    for iteration in range(MAX_ITERATIONS):
        dtype = torch.float64 if iteration else torch.float32
        expand = partial(_expand_cost, torch.linalg.inv(root), dtype)
        spectra, logs, hessians = zip(*map_threads(expand, *chunks), strict=True)
        mean_log = torch.stack(logs).sum(0)  # the negative gradient
        if (residual := mean_log.norm().item()) < best_residual:
            accepted, best_residual = root, residual if iteration else torch.inf
            tolerance = max(min(residual, 0.1) ** 2 / 50, TOLERANCE / 10)
            b = mean_log.float()
            step = _solve_by_conjugate_gradients(partial(_apply_sum, hessians), b, tolerance)
        else:
            step = step / 2  # backtrack: the last step increased the residual
        root = accepted @ spectral.exp(step.double() / 2)
        # Convergence is quadratic, so the new iterate needs no further check.
        if iteration and residual**2 < TOLERANCE:
            return root, spectra
        del spectra, hessians  # they take twice the memory of C
    raise ValueError(
        f"The Frechet mean did not converge: the residual is {best_residual:.2g}, expected below "
        f"{TOLERANCE:g}. The matrices are nearly singular; use shrinkage."
    )


def _initialise_root(chunks: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
    """Factor the midpoint of the arithmetic and harmonic means, which bracket the solution."""

    def sum_chunk(C: Tensor, w: Tensor) -> Tensor:
        identity, roots = torch.eye(C.shape[-1]).to(C), torch.linalg.cholesky(C)
        inverse_roots = torch.linalg.solve_triangular(roots, identity, upper=False)
        rows = (w.sqrt()[:, None, None] * inverse_roots).flatten(0, 1)
        return torch.stack([torch.tensordot(w, C, 1), rows.T @ rows])

    arithmetic, inverse_harmonic = torch.stack(map_threads(sum_chunk, chunks, weights)).sum(0)
    L = torch.linalg.cholesky(arithmetic)
    return L @ spectral.power(symmetrise(congruence(L.mT, inverse_harmonic)), -0.25)


def _expand_cost(
    W: Tensor, dtype: torch.dtype, C: Tensor, w: Tensor
) -> tuple[Spectrum, Tensor, LinearMap]:
    """Return the spectrum of each W C W^T, the weighted sum of their logs, and the Hessian."""
    logs, U = _decompose_log(congruence(W, C).to(dtype))
    rows = U.mT.flatten(0, 1)
    log_sum = rows.T @ ((w[:, None].to(dtype) * logs).view(-1, 1) * rows)
    # The Hessian affects the step but not the solution, so float32 is sufficient.
    return (logs, U), log_sum, _build_hessian(logs.float(), U.float(), w.float())


def _decompose_log(C: Tensor) -> Spectrum:
    values, U = spectral.decompose_matrix(C)
    return spectral.ensure_positive(values).log(), U


def _build_hessian(logs: Tensor, U: Tensor, w: Tensor) -> LinearMap:
    """Return the Hessian of sum_i w_i d(G, C_i)^2 / 2 at G = I.

    In C_i's eigenbasis it scales each entry by x / tanh(x), with x half a log-eigenvalue gap.
    """
    curvature = w[:, None, None] / spectral.tanhc(spectral.compute_half_gaps(logs))
    rows = U.mT.contiguous()  # stacking the eigenvectors makes two of the four products unbatched
    return lambda V: rows.flatten(0, 1).T @ ((curvature * (rows @ V @ U)) @ rows).flatten(0, 1)


def _apply_sum(maps: Sequence[LinearMap], V: Tensor) -> Tensor:
    return torch.stack(map_threads(lambda A: A(V), maps)).sum(0)


def _solve_by_conjugate_gradients(A: LinearMap, b: Tensor, tolerance: float) -> Tensor:
    """Return x with |A(x) - b| < tolerance, for a positive definite linear map A."""
    x, residual, direction = torch.zeros_like(b), b, b
    error = residual.square().sum()
    for _ in range(b.numel()):
        if error <= tolerance**2:
            break
        image = A(direction)
        step_size = error / (direction * image).sum()
        x, residual = x + step_size * direction, residual - step_size * image
        previous_error, error = error, residual.square().sum()
        direction = residual + error / previous_error * direction
    return symmetrise(x)


class _LinearSolve(torch.autograd.Function):
    """b -> A^-1 b. A is symmetric, so the backward pass is the same solve."""

    @staticmethod
    def forward(ctx: Any, b: Tensor, A: LinearMap) -> Tensor:
        ctx.A = A
        return _solve_by_conjugate_gradients(A, b, 1e-12 * b.norm().item())

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _LinearSolve.apply(symmetrise(grad), ctx.A), None
