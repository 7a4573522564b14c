"""SPD domain-specific momentum batch normalisation (SPDDSMBN), fused with LogEig."""

import math

import torch
from torch import Tensor, nn

from spdlab.geometry import class_balanced_mean, congruence, frechet_mean, spectral, to_tangent

FINAL_MOMENTUM = 0.2
INITIAL_SCALE = 3.0  # gives the features enough dispersion for the head to learn in a few epochs


class SPDBatchNorm(nn.Module):
    """Whiten by the domain's mean G, raise to a power p that sets the dispersion, and take the log.

    Each domain has its own mean and variance, and all share one learned scale. Since
    log(X^p) = p log X, batch norm and LogEig need only one eigendecomposition:
    C -> scale / sqrt(variance) * log(G^-1/2 C G^-1/2).
    """

    mean: Tensor  # (domains, n, n)
    variance: Tensor  # (domains,) the mean squared distance from `mean`
    update_count: Tensor  # (domains,)

    def __init__(self, size: int, n_domains: int) -> None:
        super().__init__()
        self.log_scale = nn.Parameter(torch.tensor(math.log(INITIAL_SCALE)))
        self.mean = nn.Buffer(torch.eye(size).repeat(n_domains, 1, 1))
        self.variance = nn.Buffer(torch.ones(n_domains))
        self.update_count = nn.Buffer(torch.zeros(n_domains))

    def forward(self, C: Tensor, domains: Tensor | None = None) -> Tensor:
        """Without `domains`, training uses domain 0, and evaluation the mean of all domains."""
        if domains is None:
            if not self.training:
                means, variance = self.get_source_statistics()
                whitening = spectral.power(frechet_mean(means.double()), -0.5).to(C)
                return self.compute_exponent(variance) * spectral.log(congruence(whitening, C))
            domains = torch.zeros(len(C), dtype=torch.long, device=C.device)
        present, local = domains.unique(return_inverse=True)
        if present[0] < 0 or present[-1] >= len(self.mean):
            raise ValueError(f"domains must be in [0, {len(self.mean)}), got {present.tolist()}.")
        if self.training:
            logs = self._update_statistics(C, present, local)
        else:
            logs = spectral.log(congruence(spectral.power(self.mean[present], -0.5)[local], C))
        return self.compute_exponent(self.variance[domains])[:, None, None] * logs

    def _update_statistics(self, C: Tensor, present: Tensor, local: Tensor) -> Tensor:
        """Move each running mean by a partial Karcher step, and return the logs at the new mean.

        The step is the mean of the logs, which the layer computes anyway.
        """
        members = nn.functional.one_hot(local).T.to(C.dtype)  # (domains present, B)
        counts = members.sum(1)
        weights = members / counts[:, None]
        # A single trial is its own mean and has no variance, so it must not update the statistics.
        momentum = (1 / (1 + self.update_count[present])).clamp_min(FINAL_MOMENTUM) * (counts > 1)
        is_first = (momentum == 1)[:, None, None]
        mean = torch.where(is_first, torch.tensordot(weights, C.detach(), 1), self.mean[present])

        whitening = spectral.power(mean, -0.5)
        logs = spectral.log(congruence(whitening[local], C))
        step = torch.tensordot(momentum[:, None] * weights, logs.detach(), 1)
        logs = logs - step[local]

        self.mean[present] = spectral.symmetrise(congruence(mean @ whitening, spectral.exp(step)))
        variance = weights @ logs.detach().square().sum((1, 2))
        self.variance[present] = self.variance[present].lerp(variance, momentum)
        self.update_count[present] += counts > 1
        return logs

    def compute_exponent(self, variance: Tensor) -> Tensor:
        """Return p = scale / sqrt(variance). Distances are unitless, so epsilon is a constant."""
        return self.log_scale.exp() * (variance + 1e-5).rsqrt()

    def get_source_statistics(self) -> tuple[Tensor, Tensor]:
        """Return the means and average variance of the trained domains, or of all if none is."""
        trained = (self.update_count > 0) | ~self.update_count.any()
        return self.mean[trained], self.variance[trained].mean()

    @torch.no_grad()
    def refit_domain(self, C: Tensor, labels: Tensor, domain: int) -> Tensor:
        """Make a domain's statistics exact and class-balanced, and return its tangent vectors."""
        mean = class_balanced_mean(C, labels)
        v = to_tangent(C, mean)
        self.mean[domain], self.variance[domain] = mean, v.square().sum(1).mean()
        self.update_count[domain] += 1
        return v
