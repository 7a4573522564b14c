"""The optimised implementation of `minimise_loss`, with a few eigendecompositions instead of fifty.

The logits are almost linear in SPDIM's parameter, because log(e^(S/2) e^L e^(S/2)) is L + S up to
double commutators. So the logits and their Jacobian are computed exactly at a few expansion
points, and the steps in between need only matrix-vector products. Those use NumPy, whose overhead
per operation is a third of torch's.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from numpy import ndarray
from torch import Tensor

from spdlab.adaptation.base import Adaptation, Descent, Target
from spdlab.adaptation.information import Adam, InfoMax, Variant, minimise_loss, select_best_iterate
from spdlab.adaptation.readout import Readout
from spdlab.geometry import congruence, spectral, unvectorise, vectorise
from spdlab.geometry.parallel import map_batch

MAX_TRUST_RADIUS = 0.2  # around an expansion point, within which its linearisation is used
LOGIT_TOLERANCE = 0.002  # on the error that `_estimate_error` measures
KNOT_SPACING = 1.0  # the distance that the reference point moves between two spline knots
MAX_JACOBIAN_ELEMENTS = 5e7  # beyond the first direction's; above this, autograd needs less memory


class Linearisation(NamedTuple):
    """Near one parameter, the logits are `logits + loadings @ jacobian @ offset`."""

    logits: ndarray  # (classes, trials)
    jacobian: ndarray  # (directions * trials, parameters), along the head's directions

    def extrapolate_logits(self, loadings: ndarray, offset: ndarray) -> ndarray:
        return self.logits + loadings @ (self.jacobian @ offset).reshape(loadings.shape[1], -1)


type Surrogate = Callable[[ndarray], Linearisation]


@torch.no_grad()
def minimise_linearised_loss(
    readout: Readout, target: Target, variant: Variant, settings: InfoMax
) -> Adaptation:
    """Match `minimise_loss` to about 0.005 in every logit, or call it where that is no slower."""
    loadings, directions = _factorise_normals(readout.normals)
    if settings.exact or (len(directions) - 1) * target.features.numel() > MAX_JACOBIAN_ELEMENTS:
        return minimise_loss(readout, target, variant, settings)
    linearise = partial(_linearise_logits, readout, target, variant, directions)
    descend = partial(_descend_surrogate, loadings, variant, settings)
    if math.prod(variant.shape) == 1:
        spacing = KNOT_SPACING / max(variant.step_scale, 2)
        return descend(_build_spline(linearise, loadings, spacing))

    initial = linearise(np.zeros(math.prod(variant.shape)))
    radius = MAX_TRUST_RADIUS * min(len(target.mean) / 20, 1)  # small matrices are less linear
    tolerance = LOGIT_TOLERANCE / max(1, 2 * settings.steps * settings.rate)  # errors accumulate
    while radius > 2 * settings.rate:
        offsets: list[float] = []
        result = descend(_build_piecewise_linear(linearise, loadings, initial, radius, offsets))
        assert result.path is not None
        if (error := _estimate_error(readout, target, result.path, offsets)) < tolerance:
            return result
        radius *= 0.8 * math.sqrt(tolerance / error)  # the error is quadratic in the radius
    return minimise_loss(readout, target, variant, settings)


def _descend_surrogate(
    loadings: ndarray, variant: Variant, settings: InfoMax, surrogate: Surrogate
) -> Adaptation:
    """Run the loop of `minimise_loss`, with the surrogate instead of the readout and autograd."""
    parameter, adam = np.zeros(math.prod(variant.shape), np.float32), Adam(settings.rate)
    parameters, logits = [], []
    for _ in range(settings.steps + 1):
        z, jacobian = surrogate(parameter)
        parameters.append(parameter)
        logits.append(z)
        along_directions = loadings.T @ _compute_loss_gradient(z, settings)
        gradient = along_directions.ravel().astype(np.float32) @ jacobian
        parameter = (parameter + adam.compute_step(gradient)).clip(-variant.bound, variant.bound)
    iterates = torch.from_numpy(np.array(parameters, float)).view(-1, *variant.shape)
    W = variant.compute_whitening(iterates)
    return select_best_iterate(W, torch.from_numpy(np.array(logits)).mT, settings)


def _build_piecewise_linear(
    linearise: Surrogate,
    loadings: ndarray,
    local: Linearisation,
    radius: float,
    offsets: list[float],
) -> Surrogate:
    """Use the latest linearisation until the path leaves its trust radius.

    The distance of each step from its expansion point is appended to `offsets`.
    """
    centre = previous = np.zeros_like(local.jacobian[0])

    def evaluate_at(parameter: ndarray) -> Linearisation:
        nonlocal centre, previous, local
        if (offset := float(np.linalg.norm(parameter - centre))) > radius:
            # An expansion point ahead of the path covers the steps both before and after it.
            offset, step = 0.9 * radius, parameter - previous
            centre = parameter + offset * step / np.linalg.norm(step)
            local = linearise(centre)
        previous = parameter
        offsets.append(offset)
        return Linearisation(local.extrapolate_logits(loadings, parameter - centre), local.jacobian)

    return evaluate_at


def _build_spline(linearise: Surrogate, loadings: ndarray, spacing: float) -> Surrogate:
    """Interpolate the logits of a scalar parameter by a cubic Hermite spline.

    Such a descent oscillates around its minimum, which a constant Jacobian would displace.
    """

    @cache
    def get_knot(index: int) -> Linearisation:
        return linearise(np.array([index * spacing]))

    @cache
    def fit_segment(index: int) -> tuple[ndarray, ndarray, ndarray]:
        """Return the derivative as a + b u + c u^2, for u from 0 to 1 between two knots."""
        left, right = get_knot(index), get_knot(index + 1)
        chord = (np.linalg.pinv(loadings) @ (right.logits - left.logits)).reshape(-1, 1) / spacing
        quadratic = 3 * (left.jacobian + right.jacobian) - 6 * chord
        return left.jacobian, right.jacobian - left.jacobian - quadratic, quadratic

    def evaluate_at(parameter: ndarray) -> Linearisation:
        index, u = divmod(parameter.item() / spacing, 1)
        a, b, c = fit_segment(int(index))
        secant = Linearisation(get_knot(int(index)).logits, a + b * (u / 2) + c * (u**2 / 3))
        logits = secant.extrapolate_logits(loadings, np.array([u * spacing], a.dtype))
        return Linearisation(logits, a + b * u + c * u**2)

    return evaluate_at


def _estimate_error(readout: Readout, target: Target, path: Descent, offsets: list[float]) -> float:
    """Return the largest logit error of 32 trials, at the steps where errors are most likely."""
    # The error grows with the distance from the expansion point, and with the step number.
    risk = torch.tensor(offsets) * torch.linspace(1, 2, len(offsets))
    candidates = risk.argsort(descending=True)[: len(risk) // 5 + 1]
    trials = torch.linspace(0, len(target.features) - 1, 32).long()
    steps = candidates[torch.arange(len(trials)) % len(candidates)]
    expected = readout.classify(target.features[trials], path.whitenings[steps])
    return (expected - path.logits[steps, trials]).abs().max().item()


def _factorise_normals(normals: Tensor) -> tuple[ndarray, Tensor]:
    """Factor normals = loadings @ directions at the lowest rank, which is 1 for two classes."""
    U, singular_values, directions = torch.linalg.svd(normals, full_matrices=False)
    rank = int((singular_values >= 1e-5 * singular_values[0]).sum())
    return (U * singular_values)[:, :rank].numpy(), unvectorise(directions[:rank]).float()


@torch.enable_grad()
def _linearise_logits(
    readout: Readout, target: Target, variant: Variant, directions: Tensor, point: ndarray
) -> Linearisation:
    """Return the logits, and their Jacobian along the head's directions A, at one parameter.

    With W C W^T = U diag(l) U^T and D the Loewner matrix of log, a perturbation E = dW W^-1
    changes <A, log(W C W^T)> by 2 <U (D * U^T A U) diag(l) U^T, E>. Autograd chains that to the
    parameter.
    """
    parameter = torch.tensor(point, dtype=torch.float64, requires_grad=True)
    W = variant.compute_whitening(parameter.view(variant.shape))

    def differentiate_chunk(C: Tensor, values: Tensor, U: Tensor) -> tuple[Tensor, Tensor]:
        if point.any():  # otherwise W is RCT's, whose spectrum is known
            values, U = spectral.decompose_matrix(congruence(W.detach(), C).to(readout.weight))
        values, U = values.to(readout.weight), U.to(readout.weight)
        logs = spectral.compose_matrix(spectral.ensure_positive(values).log(), U)
        values, U = values.float(), U.float()[:, None]
        loewner = (2 * spectral.compute_log_loewner(values) * values[:, None])[:, None]
        return readout.logits(vectorise(logs)), U @ (loewner * (U.mT @ directions @ U)) @ U.mT

    logits, gradients = map_batch(differentiate_chunk, target.features, *target.spectrum)
    E = W @ torch.linalg.inv(W.detach())

    def backpropagate(gradient: Tensor) -> Tensor:
        # The hook does the work of `grad_outputs`, whose check imports SymPy, which takes 0.3 s.
        with E.register_hook(lambda _: gradient.double()):
            return torch.autograd.grad(E.sum(), parameter, retain_graph=True)[0].float()

    rows, chunk_size = gradients.transpose(0, 1).flatten(0, 1), 1 + 10**6 // E.numel()
    jacobian = torch.vmap(backpropagate, chunk_size=chunk_size)(rows)
    return Linearisation(logits.T.contiguous().numpy(), jacobian.numpy())


def _compute_loss_gradient(logits: ndarray, settings: InfoMax) -> ndarray:
    """Return the gradient of the IM loss with respect to the logits (classes, trials)."""
    temperature = settings.temperature_for(len(logits))
    z = (logits - logits.max(0)) / temperature
    p = np.exp(z)
    p /= p.sum(0)
    # The softmax ignores constants, so z can replace log(p), and the sum can replace the mean.
    log_marginal = np.log(p.sum(1, keepdims=True) + 1e-30)
    weighted = p * (settings.diversity * log_marginal - settings.confidence * z)
    return (weighted - p * weighted.sum(0)) / (temperature * logits.shape[1])
