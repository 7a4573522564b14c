"""`balanced`: spdlab's own method, not part of the SPDIM paper.

By Proposition 2, RCT's mean is biased by an amount that depends on the class priors. Each of
several hypotheses about the priors gives a class-balanced mean. The method re-centres on their
posterior average.
"""

import torch
from torch import Tensor

from spdlab.adaptation.base import Adaptation, Target
from spdlab.adaptation.mixture import MixtureFit, estimate_log_evidence, fit_mixture
from spdlab.adaptation.readout import Readout
from spdlab.adaptation.statistics import compute_class_statistics
from spdlab.geometry import from_tangent, invsqrtm, to_tangent, vectorise

LABEL_RATIOS = (0.05, 0.2, 0.5)  # of the hypotheses with one majority class
# With K classes, the hyperprior's odds against uniform priors are this times 1 / K for one majority
# class, and times (2 / K)^3 for a single class.
IMBALANCE_ODDS = 0.25
MIN_SHIFT_STD = 0.5  # of a session shift along the head's axes, in within-class standard deviations
LOG_GAIN_SCALE = 3  # a much larger change in log power is treated as a change of unit
# The hyperprior favours uniform priors, because a needless correction costs accuracy. That does
# not apply to the reported priors, where the uniform hypothesis is weighted by this factor.
UNIFORM_DISCOUNT = 0.3
MAX_CHUNK_ELEMENTS = 4e6  # responsibilities in memory at once
# Fitting one hypothesis costs K^2 per trial. Up to eight classes, all 4 K + 1 are fitted; with
# more, only the uniform one and the most probable others.
HYPOTHESIS_BUDGET, MIN_HYPOTHESES = 33 * 8**2, 3


@torch.no_grad()
def balanced(readout: Readout, target: Target) -> Adaptation:
    """Re-centre on an unsupervised estimate of the class-balanced mean. This is spdlab's own.

    The hypotheses are uniform class priors, one majority class, and a single class. Each is
    weighted by the likelihood of the trials under a Gaussian mixture tied to the source's class
    means, and by the prior probability of the session shift that it implies. A class with no
    trials keeps the source's mean.

    Parameters
    ----------
    readout : Readout
    target : Target

    Returns
    -------
    Adaptation
        With the estimated class priors in `shares`, and their standard errors in `share_errors`.
    """
    v, K = target.vectors, readout.n_outputs
    template, axes = _compute_template_and_axes(readout, v)
    x, (hypotheses, hyperprior) = v @ axes, build_prior_hypotheses(K)
    if len(hypotheses) > (count := max(MIN_HYPOTHESES, HYPOTHESIS_BUDGET // K**2)):
        scores = estimate_log_evidence(x, template @ axes, hypotheses) + hyperprior.log()
        kept = torch.cat([torch.tensor([0]), 1 + scores[1:].topk(count - 1).indices])
        hypotheses, hyperprior = hypotheses[kept], hyperprior[kept]
    chunks = hypotheses.split(int(MAX_CHUNK_ELEMENTS / (K * len(v))) + 1)
    fits = [fit_mixture(x, template @ axes, priors) for priors in chunks]
    fit = MixtureFit(*map(torch.cat, zip(*fits, strict=True)))

    centres = fit.trial_weights @ v + fit.template_weights @ template
    centres[0] = 0  # under uniform priors, RCT's mean is unbiased
    shifts = centres - to_tangent(readout.source_mean.to(v), target.mean)
    identity = vectorise(torch.eye(len(target.mean)).to(v))
    log_gains = (shifts @ identity)[:, None] / identity.sum()  # common to all channels
    traceless = shifts - log_gains * identity  # invariant to a change of unit
    log_prior = _compute_shift_log_prior(traceless, axes, fit.centre_variance, readout.radius)
    posterior = (hyperprior.log() + fit.log_evidence + log_prior).softmax(0)

    # An absent class keeps the source's mean. exp(-count) is the Poisson probability of absence.
    trial_counts = len(v) * fit.counts / fit.counts[0].sum()
    unobserved = (-trial_counts).exp().mean(1, keepdim=True)
    same_unit = torch.exp(-((log_gains / LOG_GAIN_SCALE) ** 2))
    centres -= unobserved * (traceless + same_unit * log_gains * identity)

    reference = from_tangent(posterior @ centres, target.mean)
    return Adaptation(invsqrtm(reference), None, *_estimate_priors(posterior, fit.counts))


def build_prior_hypotheses(n_classes: int) -> tuple[Tensor, Tensor]:
    """Return the class priors (hypotheses, classes), and the hyperprior (hypotheses,).

    No hypothesis has free priors: with two overlapping classes, it would infer that one is absent.
    A hypothesis only has to be close enough to assign the trials, whose counts refine it.
    """
    one_hot = torch.eye(n_classes, dtype=torch.float64)

    def build_family(*ratios: float) -> Tensor:
        counts = torch.cat([one_hot + ratio * (1 - one_hot) for ratio in ratios])
        return counts / counts.sum(1, keepdim=True)

    families = [
        (one_hot.mean(0, keepdim=True), 1.0),  # uniform
        (build_family(1e-4), IMBALANCE_ODDS * (2 / n_classes) ** 3),  # a single class
        (build_family(*LABEL_RATIOS), IMBALANCE_ODDS / n_classes),  # one majority class
    ]
    odds = torch.cat([rows.new_full((len(rows),), mass / len(rows)) for rows, mass in families])
    return torch.cat([rows for rows, _ in families]), odds / odds.sum()


def _compute_template_and_axes(readout: Readout, v: Tensor) -> tuple[Tensor, Tensor]:
    """Return the source's class means (K, d), and the head's discriminant axes (d, K - 1).

    The axes are scaled to give the source a within-class standard deviation of 1.
    """
    means, scatter = readout.class_means, readout.logit_scatter
    if means is None or scatter is None:  # trained by another library: use RCT's pseudo-labels
        logits = readout.logits(v).double()
        means, scatter = compute_class_statistics(v, logits, (2 * logits).softmax(1))
    identity = torch.eye(len(means)).to(v)
    contrasts = identity[1:] - identity[0]  # only differences between logits matter
    variances, U = torch.linalg.eigh(contrasts @ scatter.to(v) @ contrasts.T)
    stds = variances.clamp_min(1e-4 * variances.max() + 1e-12).sqrt()
    return means.to(v), readout.normals.to(v).T @ contrasts.T @ U / stds


def _compute_shift_log_prior(shifts: Tensor, axes: Tensor, noise: Tensor, radius: float) -> Tensor:
    """Return the log density of each shift along `axes`, with `noise` its estimation variance.

    The shift has no preferred direction, so its norm determines its variance along any axis.
    """
    magnitude = shifts.norm(dim=1).min() / radius
    variance = magnitude**2 + MIN_SHIFT_STD**2 + noise
    return -((shifts @ axes).square() / variance[:, None] + variance.log()[:, None]).sum(1) / 2


def _estimate_priors(posterior: Tensor, counts: Tensor) -> tuple[Tensor, Tensor]:
    """Return the posterior mean and standard error of the class priors."""
    posterior = torch.cat([UNIFORM_DISCOUNT * posterior[:1], posterior[1:]])
    posterior, n = posterior / posterior.sum(), counts[0].sum()
    priors = posterior @ counts / n
    between = posterior @ (counts / n - priors).square()
    within = posterior @ ((counts + 1) * (n - counts + 1)) / (n + 2) ** 3
    within *= 2  # measured on real recordings: misassigned trials about double the variance
    return priors, (between + within).sqrt()
