"""Inspect what the TSMNet of a transfer has learned: frequency responses and spatial patterns."""

import numpy as np
import torch

from spdlab.geometry import covariance, invsqrtm, unvectorise
from spdlab.study.transfer import Transfer
from spdlab.tsmnet import TSMNet
from spdlab.tsmnet.training import best_epoch as best_epoch


def get_network(transfer: Transfer) -> TSMNet:
    if not isinstance(transfer.model, TSMNet):
        raise ValueError(f"model must be tsmnet to have filters, got {transfer.model.name}.")
    return transfer.model


def filter_responses(transfer: Transfer) -> tuple[np.ndarray, np.ndarray]:
    """Compute the magnitude response of each temporal filter.

    Parameters
    ----------
    transfer : Transfer

    Returns
    -------
    frequencies : ndarray of shape (257,)
        In Hz, or in cycles per sample if the sampling frequency is unknown.
    gains : ndarray of shape (filters, 257)
    """
    model = get_network(transfer)
    frequencies = np.fft.rfftfreq(512, 1 / (model.sfreq or 1))
    return frequencies, np.abs(np.fft.rfft(model.temporal.weight.numpy(force=True), 512))


@torch.no_grad()
def spatial_patterns(transfer: Transfer) -> np.ndarray:
    """Compute the spatial pattern of the component whose power most favours each class.

    A filter's weights also cancel noise, so they do not locate a source. Its pattern does: the
    covariance of its output with each input, here on the target's example trials.

    Parameters
    ----------
    transfer : Transfer

    Returns
    -------
    ndarray of shape (classes, channels)
        Magnitudes, with a maximum of 1 in each row.
    """
    model, X = get_network(transfer), torch.from_numpy(transfer.examples.X)
    normals, W = model.readout.normals, invsqrtm(transfer.balanced_mean).float()
    leading = torch.linalg.eigh(unvectorise(normals - normals.mean(0))).eigenvectors[..., -1]
    filters = leading @ W @ model.bimap.basis.T @ model.spatial.filters
    inputs = covariance(model.temporal(X - X.mean(-1, keepdim=True)).double()).mean(0)
    patterns = (filters.double() @ inputs).unflatten(1, (-1, model.n_chans)).norm(dim=1)
    return (patterns / patterns.amax(1, keepdim=True)).numpy()
