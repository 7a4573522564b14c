"""Information maximisation (IM): the loss, and the reference implementation of its descent."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spdlab.adaptation.base import Adaptation, Descent, Target
from spdlab.adaptation.readout import Readout


@dataclass(frozen=True)
class InfoMax:
    """SPDIM's settings. The defaults are its authors'.

    Attributes
    ----------
    steps : int
        The number of full-batch Adam steps.
    rate : float
        The learning rate.
    temperature : float or None
        The softmax temperature. By default 2 for two classes, and 0.8 for more.
    confidence, diversity : bool
        Whether the loss includes the conditional entropy, and the negative marginal entropy.
    exact : bool
        Use the reference implementation. The optimised one agrees with it to about 0.005 in
        the logits.
    """

    steps: int = 50
    rate: float = 0.01
    temperature: float | None = None
    confidence: bool = True
    diversity: bool = True
    exact: bool = False

    def __post_init__(self) -> None:
        if self.steps < 0 or not self.rate > 0 or not self.temperature_for(2) > 0:
            raise ValueError(f"steps must be >= 0, and rate and temperature > 0, got {self}.")

    def temperature_for(self, n_classes: int) -> float:
        """Return `temperature`, or its default for this number of classes."""
        if self.temperature is None:
            return 2.0 if n_classes == 2 else 0.8
        return self.temperature

    def terms(self, logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return both `entropies` of the logits (..., trials, classes), and the loss (Eq. 21)."""
        conditional, marginal = entropies(logits, self.temperature_for(logits.shape[-1]))
        return conditional, marginal, self.confidence * conditional - self.diversity * marginal


DEFAULT_SETTINGS = InfoMax()


def entropies(logits: Tensor, temperature: float) -> tuple[Tensor, Tensor]:
    """Compute the two terms of the IM loss, for predictions `p = softmax(logits / T)`.

    Parameters
    ----------
    logits : Tensor of shape (..., trials, classes)
    temperature : float
        T.

    Returns
    -------
    conditional_entropy, marginal_entropy : Tensor of shape (...)
        `mean_i H(p_i)` and `H(mean_i p_i)`, in nats. The loss is the first minus the second.

    References
    ----------
    Li, Kawanabe and Kobler, SPDIM, ICLR 2025, Eq. 21.
    """
    log_p = (logits / temperature).log_softmax(-1)
    log_mean = log_p.logsumexp(-2) - math.log(logits.shape[-2])
    return -(log_p.exp() * log_p).sum(-1).mean(-1), -(log_mean.exp() * log_mean).sum(-1)


class Adam:
    """Adam with one second moment for the whole parameter, as on a Riemannian manifold."""

    def __init__(self, learning_rate: float) -> None:
        self.learning_rate, self.step_count = learning_rate, 0
        self.first_moment: Any = 0.0
        self.second_moment = 0.0

    def compute_step[T: (Tensor, np.ndarray)](self, gradient: T) -> T:
        """Return the parameter update, whose norm is about the learning rate."""
        self.step_count += 1
        self.first_moment = 0.9 * self.first_moment + 0.1 * gradient
        self.second_moment = 0.999 * self.second_moment + 0.001 * float((gradient**2).sum())
        norm = math.sqrt(self.second_moment / (1 - 0.999**self.step_count)) + 1e-8
        return self.first_moment * (-self.learning_rate / (1 - 0.9**self.step_count) / norm)


@dataclass(frozen=True)
class Variant:
    """The parametrisation of W in one SPDIM variant. The parameter starts at 0."""

    compute_whitening: Callable[[Tensor], Tensor]  # parameters (..., *shape) -> W (..., n, n)
    shape: tuple[int, ...]
    bound: float = math.inf  # on the absolute value of each entry of the parameter
    step_scale: float = 1.0  # the distance that a unit step moves the reference point


@torch.enable_grad()
def minimise_loss(
    readout: Readout, target: Target, variant: Variant, settings: InfoMax
) -> Adaptation:
    """Descend the IM loss with Adam, and return the iterate with the lowest loss."""
    parameter, adam = target.mean.new_zeros(variant.shape), Adam(settings.rate)
    whitenings, logits = [], []
    for _ in range(settings.steps + 1):
        W = variant.compute_whitening(parameter.requires_grad_())
        z = readout.classify(target.features, W)
        _, _, loss = settings.terms(z)
        step = adam.compute_step(*torch.autograd.grad(loss, parameter))
        parameter = (parameter.detach() + step).clamp(-variant.bound, variant.bound)
        whitenings.append(W.detach())
        logits.append(z.detach())
    return select_best_iterate(torch.stack(whitenings), torch.stack(logits), settings)


def select_best_iterate(whitenings: Tensor, logits: Tensor, settings: InfoMax) -> Adaptation:
    path = Descent(whitenings, logits, *settings.terms(logits))
    return Adaptation(whitenings[path.best], path)
