import numpy as np
import pytest

from spdlab.data import (
    from_arrays,
)


def test_names_sort_in_natural_order():
    X = np.random.default_rng(0).normal(size=(4, 2, 30))
    recordings = from_arrays(X, [10, 2, -1, -2], ["s10", "s2", "s2", "s1"])
    assert recordings.classes == ("-2", "-1", "2", "10") and recordings.subjects == (
        "s1",
        "s2",
        "s10",
    )


def test_too_many_channels_or_classes_are_rejected():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="limit of 512 channels"):
        from_arrays(rng.normal(size=(1, 513, 600)), [0])
    with pytest.raises(ValueError, match="at most 100 classes"):
        from_arrays(rng.normal(size=(101, 2, 30)), np.arange(101))


@pytest.mark.parametrize("index", [0, -1, np.int64(7)])
def test_integer_index_gives_one_trial(index, small_eeg):
    trial = small_eeg[index]
    assert trial.X.shape == (1, 4, 256) and trial.y.tolist() == [small_eeg.y[index]]
