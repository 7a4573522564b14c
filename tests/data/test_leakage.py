import numpy as np
import pytest
from scipy.signal import butter, sosfilt, sosfiltfilt

from spdlab import study
from spdlab.data import from_arrays, leakage, simulate
from spdlab.study.transfer import source_and_target

SOS = butter(4, (8, 30), "bandpass", fs=256, output="sos")
TIME = np.arange(512) / 256


@pytest.fixture(scope="module")
def signals():
    """The trials of two independent sessions, of which the tests use 512 samples."""
    return np.split(simulate(1, n_trials=80).X.astype(float), 2)


def split_sessions(source, target):
    X = np.concatenate([source[..., :512], target[..., :512]])
    recordings = from_arrays(X, np.arange(160) % 2, session=np.arange(160) // 80)
    return source_and_target(study.as_dataset(recordings), "1")


def replace_trials(target, trials, indices):
    target = target.copy()
    target[indices] = trials[indices]
    return target


LEAKS = {
    "one rescaled trial": lambda a, b: replace_trials(b, 3 * a + 100, [41]),
    "a filtered tenth": lambda a, b: replace_trials(b, sosfiltfilt(SOS, a), slice(30, 38)),
    "another order and unit": lambda a, b: -1e-6 * a[::-1],
    "zero-phase filter": lambda a, b: sosfiltfilt(SOS, a),
    "causal filter": lambda a, b: sosfilt(SOS, a),
    "shift by one sample": lambda a, b: a[..., 1:],
    "shift by half a window": lambda a, b: a[..., 256:],
    "shift, filter and reference": lambda a, b: sosfiltfilt(SOS, a - a.mean(1)[:, None])[..., 99:],
}


@pytest.mark.parametrize("name", LEAKS)
def test_shared_signal_is_rejected(name, signals):
    with pytest.raises(ValueError, match="also in the source"):
        split_sessions(signals[0], LEAKS[name](*signals))


def sample_component(name, rng):
    """Return a component (80, 13, 512) whose waveform is the same in every call."""
    evoked = 3 * np.random.default_rng(0).normal(size=(2, 13, 512))[np.arange(80) % 2]
    topography, onsets = evoked[0, :, :1], rng.uniform(0, 2, (80, 1, 1))
    return {
        "evoked": evoked,
        "evoked with variable amplitude": evoked * rng.uniform(0.3, 2, (80, 1, 1)),
        "evoked with jitter": np.stack([np.roll(x, rng.integers(20), -1) for x in evoked]),
        "mains": 10 * topography * np.sin(100 * np.pi * (TIME + onsets)),
        "phase-locked mains": 10 * topography * np.sin(100 * np.pi * TIME),
        "blinks": 10 * topography * (onsets < 0.3) * np.exp(-(((TIME - 6 * onsets) / 0.05) ** 2)),
    }[name]


@pytest.mark.parametrize(
    "name",
    [
        *("evoked", "evoked with variable amplitude", "evoked with jitter"),
        *("mains", "phase-locked mains", "blinks"),
    ],
)
def test_common_waveforms_are_accepted(name, signals):
    rng = np.random.default_rng(1)
    sides = [X[..., :512] + X.std() * sample_component(name, rng) for X in signals]
    source, target, _ = split_sessions(*sides)
    assert len(source) == len(target) == 80


def test_number_of_correlations_is_linear_in_the_trials():
    rng = np.random.default_rng(0)
    for count in (100, 1000):
        sides = [from_arrays(X, np.arange(count) % 2) for X in rng.normal(size=(2, count, 3, 64))]
        assert leakage.compute_probe_correlations(*sides).shape == (leakage.PROBE_COUNT, count)
