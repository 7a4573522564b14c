"""`finetune`: spdlab's own supervised calibration, by a Gaussian prior on the class means.

The tangent vectors of class k are N(mu_k, Sigma). The target's mean mu_k has the correlation rho
with the source's mean m_k, and the same expected size:

    mu_k ~ N(rho m_k, Sigma / kappa),    1 / kappa = (1 - rho^2) |m|^2 / trace(Sigma).

So the source counts as kappa trials of each class, and the posterior mean is

    mu_k = (kappa (rho m_k + c) + sum of the class's trials) / (kappa + their number).

The offset c is common to all classes. It is what re-centring has left of the shift.
The marginal likelihood of the labelled trials determines rho. Where the classes overlap,
|m|^2 / trace(Sigma) is small and kappa is large, so a few noisy trials cannot spoil the head.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from spdlab.adaptation.readout import Readout

# The hyperprior is log-uniform in 1 - rho, from almost the same class means to unrelated ones.
CORRELATIONS = 1 - torch.logspace(-2, 0, 40, dtype=torch.float64)
EM_ITERATIONS = 5


def finetune_head(readout: Readout, v: Tensor, labels: Tensor) -> Readout:
    """Update the head from tangent vectors v (N, d) and labels (N,), of which -1 is unlabelled."""
    (N, d), K, m = v.shape, readout.n_outputs, readout.get_class_means()
    source_logits = readout.logits(v).double()
    known = one_hot(labels + 1, K + 1)[:, 1:].to(v)  # (N, K), with zero rows for unlabelled trials
    has_labels = known.any(0)
    # The prior on Sigma is isotropic, has the source's within-class variance, and counts d trials.
    total = readout.radius**2 if math.isfinite(readout.radius) else v.square().sum().item() / N
    prior_trace = max(total - m.square().sum().item() / K, 0.05 * total, 1e-12)
    basis = None
    if d > N + K:  # every mean lies in the span of the trials and the source's means
        basis = torch.linalg.qr(torch.cat([v, m]).T).Q
        v, m = v @ basis, m @ basis
    scatter, degrees = v.T @ v + prior_trace * torch.eye(v.shape[1]).to(v), max(N - K, 0) + d

    def estimate_covariance(members: Tensor) -> Tensor:
        sums = members.T @ v
        return (scatter - (sums.T / (members.sum(0) + 1e-9)) @ sums) / degrees

    predicted = (labels < 0)[:, None] * one_hot(source_logits.argmax(1), K)
    Sigma = estimate_covariance(known + predicted)
    variances = Sigma.new_full((d - len(Sigma),), prior_trace / degrees)  # outside the basis
    trace = Sigma.trace() + variances.sum()
    dimension = trace**2 / (Sigma.square().sum() + variances.square().sum())
    rho, kappa = _infer_source_weight(v, known, m, trace, dimension)
    # The source's head keeps a weight: the squared coefficient of m in the labelled trials'
    # posterior mean, or more while Sigma is mostly its prior. This rule is empirical.
    coefficient = rho * kappa / (kappa + known.sum(0)[has_labels].mean())
    source_weight = coefficient ** (2 * N / (N + d))

    # A class without labels keeps the source's mean as its prior, and the source's predictions.
    prior_means = torch.where(has_labels[:, None], rho * m, m)
    members = fixed = known + predicted * ~has_labels
    for iteration in range(EM_ITERATIONS + 1):  # EM adds the other trials after the first pass
        counts = members.sum(0)[:, None]
        shifts = (members.T @ v - counts * prior_means) / (kappa + counts)
        # c, by weighted least squares. Otherwise the largest class absorbs it, and then all trials.
        offset = shifts.sum(0) / (counts / (kappa + counts)).sum() if iteration else 0
        means = prior_means + shifts + offset * kappa / (kappa + counts)
        # Linear discriminant analysis, with uniform class priors as in balanced accuracy.
        normals = (1 - source_weight) * torch.linalg.solve(Sigma, means.T).T
        bias = -(normals * means).sum(1) / 2
        logits = v @ normals.T + bias + source_weight * source_logits
        members = fixed + (1 - fixed.sum(1, True)) * (logits + has_labels.log()).softmax(1)
        Sigma = estimate_covariance(members)
    if basis is not None:
        normals, means = normals @ basis.T, means @ basis.T
    normals, bias = normals + source_weight * readout.normals, bias + source_weight * readout.bias
    return readout.replace_head(normals, bias, means)


def _infer_source_weight(
    v: Tensor, known: Tensor, m: Tensor, trace: Tensor, dimension: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the posterior mean of rho, and kappa. Sigma has this trace and effective dimension."""
    size = m.square().sum() / (len(m) - 1) / trace + 1e-12
    counts = known.sum(0)
    observed, expected = (known.T @ v / counts[:, None])[counts > 0], m[counts > 0]
    residuals = observed - CORRELATIONS[:, None, None] * expected  # (correlations, classes, d)
    # An offset that all classes share is drift or an error of re-centring, not a new pattern.
    squares = (residuals - residuals.mean(1, keepdim=True)).square().sum((1, 2)) / trace
    variances = (1 - CORRELATIONS**2) * size + (1 / counts[counts > 0]).mean()
    log_evidence = -dimension / 2 * ((len(observed) - 1) * variances.log() + squares / variances)
    posterior = log_evidence.softmax(0)
    return posterior @ CORRELATIONS, 1 / (posterior @ (1 - CORRELATIONS**2) * size)
