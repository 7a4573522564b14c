import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spdlab.data import (
    balanced_subset,
    from_arrays,
    label_shift,
)


@given(st.integers(0, 1000), st.floats(0.01, 1), st.floats(0.01, 1), st.integers(2, 4))
def test_label_shift_is_nested_and_keeps_the_last_class(seed, a, b, n_classes):
    y = np.arange(50 * n_classes) % n_classes
    fewer, more = (label_shift(y, ratio, seed) for ratio in sorted((a, b)))
    assert set(fewer) <= set(more) and np.bincount(y[fewer])[-1] == 50


@pytest.mark.parametrize("ratio, kept", [(0.2, 20), (0.07, 7), (0.201, 21), (1e-12, 1), (1, 100)])
def test_label_shift_rounds_up(ratio, kept):
    y = np.arange(200) % 2
    assert np.bincount(y[label_shift(y, ratio)]).tolist() == [kept, 100]
    assert np.bincount(y[label_shift(y, ratio, majority=0)]).tolist() == [100, kept]


@pytest.mark.parametrize("ratio", [0, -0.1, 1.01, math.nan])
def test_invalid_ratios_are_rejected(ratio):
    with pytest.raises(ValueError, match="above 0 and at most 1"):
        label_shift(np.arange(4) % 2, ratio)


def test_balanced_subset_has_equal_class_counts():
    y = np.arange(200) % 2
    assert np.bincount(y[balanced_subset(y, 120)]).tolist() == [60, 60]


@pytest.mark.parametrize("names", [["2", "10"], [2, 10], ["s2", "s10"]])
def test_label_shift_and_recordings_agree_on_the_last_class(names):
    y = np.array(names * 10)
    recordings = from_arrays(np.random.default_rng(0).normal(size=(20, 2, 30)), y)
    assert np.bincount(recordings.labels[label_shift(y, 0.2)]).tolist() == [2, 10]
