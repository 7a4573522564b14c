import numpy as np
import pytest
import torch

from spdlab import geometry
from spdlab.data import (
    simulate,
    true_parameters,
)


def test_simulation_is_seeded_and_has_an_eeg_spectrum():
    one = simulate(1)
    assert (
        one.X.shape == (400, 13, 768)
        and np.bincount(one.labels + 2 * one.domains).tolist() == [100] * 4
    )
    assert np.array_equal(one.X, simulate(1).X) and not np.array_equal(one.X, simulate(1, seed=1).X)
    power, mu = (np.abs(np.fft.rfft(one.X)) ** 2).mean((0, 1)), true_parameters(1).mu_frequency
    assert power.argmax() / 3 == pytest.approx(mu, abs=0.7)
    assert power[round(6 * mu)] > power[round(4.5 * mu)] and power[6] > power[15] > power[120]


def test_true_mixing_explains_the_session_shift():
    C = geometry.covariance(torch.from_numpy(simulate(10).X).double()).view(2, 200, 13, 13)
    means = geometry.frechet_mean(C)
    unmixed = geometry.congruence(torch.from_numpy(true_parameters(10).mixing).inverse(), means)
    assert geometry.distance(*unmixed) < geometry.distance(*means) / 5
