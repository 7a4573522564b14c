"""Per-class statistics of features and logits: the source's class means, and recalls."""

import numpy as np
from torch import Tensor
from torch.nn.functional import one_hot


def compute_class_statistics(v: Tensor, logits: Tensor, members: Tensor) -> tuple[Tensor, Tensor]:
    """Return the centred class means of v, and the within-class covariance of the logits.

    `members` (trials, classes) holds soft or one-hot labels. Classes are weighted equally.
    """
    weights = members / (members.sum(0) + 1e-12)
    means, class_logits = weights.T @ v, weights.T @ logits
    scatter = (logits.T * weights.sum(1)) @ logits - class_logits.T @ class_logits
    return means - means.mean(0), scatter / len(means)


def compute_source_statistics(
    v: Tensor, labels: Tensor, normals: Tensor, logits: Tensor, held_out: Tensor
) -> tuple[Tensor, Tensor]:
    """Estimate the class statistics of new trials, from a head not trained on `held_out`.

    A head overfits its training trials, so the class means are shrunk by the ratio of the held-out
    trials' mean logits to the training trials'.
    """
    members = one_hot(labels).to(v)
    means, _ = compute_class_statistics(v, logits, members)
    weights = 2 * members / members.sum(0)  # a pseudocount, for a class with no held-out trial
    weights[held_out] += members[held_out]
    observed, scatter = compute_class_statistics(logits - logits.mean(1, True), logits, weights)
    predicted = means @ (normals - normals.mean(0)).T
    shrinkage = (observed * predicted).sum() / (predicted.square().sum() + 1e-12)
    return shrinkage.clamp(0.05, 1) * means, scatter


def recalls(logits: Tensor, labels: np.ndarray) -> np.ndarray:
    """Compute the recall of each class. Their mean is the balanced accuracy.

    Parameters
    ----------
    logits : Tensor of shape (..., trials, classes)
    labels : ndarray of shape (trials,)
        Class indices from 0.

    Returns
    -------
    ndarray of shape (..., classes)
    """
    correct = logits.argmax(-1).cpu().numpy() == labels
    return np.stack([correct[..., labels == k].mean(-1) for k in range(logits.shape[-1])], -1)
