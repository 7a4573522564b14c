"""Simulated motor-imagery EEG from the generative model behind Proposition 2.

Latent sources z carry mu and beta rhythms with covariance E, where log E = class mean + noise,
over a 1/f background. Session j records x = Q exp(P_j) z, plus sensor noise.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator

from spdlab.data.matching import concatenate
from spdlab.data.recordings import Recordings, from_arrays
from spdlab.data.validation import check_choice
from spdlab.geometry import expm

CLASSES = ("feet", "right_hand")
SFREQ = 256.0
POSITIONS = {  # on the grid of the 10-10 system: (left to right, back to front)
    **{"FC3": (-2, 1), "FCz": (0, 1), "FC4": (2, 1)},
    **{name: (x, 0) for x, name in enumerate(["C5", "C3", "C1", "Cz", "C2", "C4", "C6"], -3)},
    **{"CP3": (-2, -1), "CPz": (0, -1), "CP4": (2, -1)},
}
CHANNELS = tuple(POSITIONS)

# For subjects 1 to 12. Subject 1, the default, is in the middle of both ranges.
SEPARATIONS = (4.0, 5.5, 3.0, 4.5, 2.0, 5.0, 3.5, 6.0, 0.8, 4.2, 3.8, 4.8)
SHIFTS = (1.0, 1.4, 0.6, 0.1, 1.2, 0.8, 1.8, 0.3, 0.9, 2.0, 0.4, 1.1)
SUBJECTS = tuple(str(number) for number in range(1, len(SHIFTS) + 1))

TRIAL_NOISE_STD = 0.25  # standard deviation of log E along any direction of the tangent space
BACKGROUND_STD, SENSOR_NOISE_STD = 0.6, 0.1  # relative to the rhythms
AMPLITUDE_UV = 8.0


@dataclass(frozen=True)
class TrueParameters:
    """The generative parameters of one simulated subject.

    Attributes
    ----------
    separation : float
        d', the distance between the class means of log E in standard deviations of the noise.
    shift : float
        `|P_2 - P_1|_F`.
    mu_frequency : float
        In Hz. The beta peak is at twice this frequency.
    class_means : ndarray of shape (2, n, n)
        The class means of log E.
    Q : ndarray of shape (n, n)
        The orthogonal factor, which both sessions share.
    P : ndarray of shape (2, n, n)
        The logarithm of each session's SPD factor.
    """

    separation: float
    shift: float
    mu_frequency: float
    class_means: np.ndarray
    Q: np.ndarray
    P: np.ndarray

    @property
    def mixing(self) -> np.ndarray:
        """The mixing matrices `A_j = Q exp(P_j)`, of shape (2, n, n)."""
        return self.Q @ _compute_expm(self.P)


def true_parameters(subject: int | str, seed: int = 0) -> TrueParameters:
    """Return the parameters from which `simulate` generates a subject.

    Parameters
    ----------
    subject : int or str
        From 1 to 12.
    seed : int
        Another seed gives another cohort.

    Returns
    -------
    TrueParameters
        With `separation`, `shift`, `mu_frequency`, `class_means`, `Q`, `P` and `mixing`.
    """
    check_choice("subject", str(subject), SUBJECTS)
    index, n = int(subject) - 1, len(CHANNELS)
    rng = np.random.default_rng([seed, index, 0])
    separation, shift = SEPARATIONS[index], SHIFTS[index]

    # Motor imagery attenuates the rhythm at C3 for the right hand, and at Cz for the feet.
    contrast = np.diag([(name == "Cz") - (name == "C3") for name in CHANNELS]) / np.sqrt(2)
    class_means = np.stack([-contrast, contrast]) * separation * TRIAL_NOISE_STD / 2

    # Volume conduction correlates neighbouring electrodes. The sessions deviate from that.
    grid = np.array(list(POSITIONS.values()))
    conduction = 0.45 * np.exp(-np.square(grid[:, None] - grid).sum(-1) / 4) - 0.45 * np.eye(n)
    difference = _sample_symmetric(rng, (n, n))
    difference *= shift / np.linalg.norm(difference)
    angles = 0.04 * rng.standard_normal((n, n))
    Q = torch.linalg.matrix_exp(torch.from_numpy(angles - angles.T)).numpy()
    P = np.stack([conduction - difference / 2, conduction + difference / 2])
    return TrueParameters(separation, shift, rng.uniform(9, 12), class_means, Q, P)


def simulate(
    subject: int | str = 1, seed: int = 0, n_trials: int = 200, n_times: int = 768
) -> Recordings:
    """Simulate two sessions of motor-imagery EEG, `x = Q exp(P_j) z` plus sensor noise.

    Parameters
    ----------
    subject : int or str
        From 1 to 12.
    seed : int
        Another seed gives another cohort.
    n_trials, n_times : int
        The number of trials per session, and of samples per trial at 256 Hz.

    Returns
    -------
    Recordings
        Balanced classes, with X of shape (2 * n_trials, 13, n_times) in microvolts.
    """
    parameters = true_parameters(subject, seed)
    rng = np.random.default_rng([seed, int(subject) - 1, 1])
    shape = (n_trials, len(CHANNELS), n_times)

    f = np.fft.rfftfreq(n_times, 1 / SFREQ)
    f = f[f < 45]
    mu = np.exp(-(((f - parameters.mu_frequency) / 2) ** 2))
    beta = 0.15 * np.exp(-(((f - 2 * parameters.mu_frequency) / 4) ** 2))
    pink = (f >= 1) / np.maximum(f, 1)

    sessions = []
    for session, A in enumerate(parameters.mixing.astype(np.float32), start=1):
        labels = rng.permutation(n_trials) % 2
        noise = _sample_symmetric(rng, (n_trials, *A.shape))
        log_E = parameters.class_means[labels] + TRIAL_NOISE_STD * noise
        rhythms = _sample_coloured_noise(rng, mu + beta, shape)
        z = _compute_expm(log_E / 2).astype(np.float32) @ rhythms
        z += BACKGROUND_STD * _sample_coloured_noise(rng, pink, shape)
        x = A @ z + SENSOR_NOISE_STD * rng.standard_normal(shape, dtype=np.float32)
        y = np.array(CLASSES)[labels]
        sessions.append(from_arrays(AMPLITUDE_UV * x, y, subject, session, SFREQ, CHANNELS))
    return concatenate(sessions)


def _compute_expm(S: np.ndarray) -> np.ndarray:
    return expm(torch.from_numpy(S)).numpy()


def _sample_symmetric(rng: Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Sample symmetric matrices whose tangent vectors are standard normal."""
    noise = rng.standard_normal(shape)
    return (noise + noise.mT) / 2


def _sample_coloured_noise(rng: Generator, power: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Sample independent unit-variance signals with spectrum `power` in the lowest bins."""
    white = rng.standard_normal((*shape[:2], 2 * len(power)), dtype=np.float32).view(np.complex64)
    amplitude = np.sqrt(power / power.sum() / 4).astype(np.float32)
    return torch.fft.irfft(torch.from_numpy(white * amplitude), shape[2], norm="forward").numpy()
