"""Supervised calibration: update the head from a few labelled target trials.

A calibration method maps the readout, the target's re-centred tangent vectors v (N, d) and their
labels (N,) to a readout with a new head. It **uses target labels**, but no source trials.
"""

import math

import numpy as np
import torch
from torch import Tensor

from spdlab.adaptation.base import Target
from spdlab.adaptation.finetuning import finetune_head
from spdlab.adaptation.readout import Readout
from spdlab.geometry import congruence, spectral, unvectorise, vectorise
from spdlab.geometry.tangent import compute_log_vectors

UNLABELLED = -1
MAX_ROTATION_STEPS, ROTATION_TOLERANCE = 500, 1e-5


def rotate_head(readout: Readout, v: Tensor, labels: Tensor) -> Readout:
    """Apply the stretching and the rotation of Riemannian Procrustes analysis to the head.

    Both are linear in the tangent space, because log(Q C^s Q^T) = s Q log(C) Q^T.
    """
    dispersion = v.norm().item() / math.sqrt(len(v))
    stretch = readout.radius / dispersion if math.isfinite(readout.radius) and dispersion else 1
    classes = labels[labels != UNLABELLED].unique()
    target_means = stretch * torch.stack([v[labels == k].mean(0) for k in classes])
    source_means = unvectorise(readout.get_class_means())
    Q = fit_rotation(spectral.exp(source_means[classes]), spectral.exp(unvectorise(target_means)))
    normals = vectorise(congruence(Q.T, unvectorise(readout.normals.double())))
    means = vectorise(congruence(Q.T, source_means))
    return readout.replace_head(stretch * normals, readout.bias, means / stretch)


def fit_rotation(source: Tensor, target: Tensor) -> Tensor:
    """Find the orthogonal Q that minimises `sum_k |S_k - Q T_k Q^T|_F^2`.

    That is the loss of pyRiemann's `TLRotate`, which applies `Q^T` to the source instead.

    Parameters
    ----------
    source, target : Tensor of shape (classes, n, n)
        The re-centred class means S_k and T_k.

    Returns
    -------
    Tensor of shape (n, n)

    References
    ----------
    Rodrigues, Jutten and Congedo, IEEE Transactions on Biomedical Engineering 66(8), 2019.
    """
    (a, U), (b, V) = torch.linalg.eigh(source), torch.linalg.eigh(target)
    identity = torch.eye(U.shape[-1]).to(U)
    # Subtracting multiples of I changes the loss by a constant, and speeds up the iteration.
    S, T = source - a[:, :1, None] * identity, target - b[:, :1, None] * identity
    starts = [identity]
    for U_k, V_k in zip(U[:8], V[:8], strict=True):
        # U_k V_k^T aligns class k exactly. The other classes determine the eigenvectors' signs.
        agreement = (congruence(U_k.T, S) * congruence(V_k.T, T)).sum(0).fill_diagonal_(0)
        signs = torch.linalg.eigh(agreement).eigenvectors[:, -1]
        starts.append(torch.where(signs < 0, -U_k, U_k) @ V_k.T)
    Q, previous = torch.stack(starts), 0.0
    for _ in range(MAX_ROTATION_STEPS):
        # The loss is a constant minus twice sum_k tr(S_k Q T_k Q^T), which is convex in Q.
        # So the polar factor of that sum's gradient never increases the loss.
        gradient = (S @ Q[:, None] @ T).sum(1)
        scores = (gradient * Q).sum((1, 2))
        if (scores - previous <= ROTATION_TOLERANCE**2 * scores).all():
            break
        left, _, right = torch.linalg.svd(gradient + 1e-9 * Q)  # keeps Q where it is undetermined
        Q, previous = left @ right, scores
    return Q[scores.argmax()]


CALIBRATIONS = {"finetune": finetune_head, "procrustes": rotate_head}


@torch.no_grad()
def calibrate_readout(
    readout: Readout, target: Target, W: Tensor, labels: np.ndarray, method: str = "finetune"
) -> Readout:
    """Update the head from labelled target trials. This **uses target labels**.

    Parameters
    ----------
    readout : Readout
    target : Target
        The labelled and the unlabelled trials. Its outliers are ignored.
    W : Tensor of shape (n, n)
        The whitening matrix of a label-free method.
    labels : ndarray of shape (trials,)
        Class indices from 0, and -1 for an unlabelled trial.
    method : {"finetune", "procrustes"}

    Returns
    -------
    Readout
        With the new head and its class means, for `classify(features, W)`.
    """
    inlier_labels = torch.as_tensor(labels, device="cpu")[target.kept]
    if (inlier_labels == UNLABELLED).all():
        raise ValueError("Calibration needs a labelled trial that is not an outlier, got none.")
    v = compute_log_vectors(W.cpu(), target.features, torch.float64)
    return CALIBRATIONS[method](readout, v, inlier_labels)
