import math

import pytest
import torch

from spdlab import geometry as g
from tests.geometry.helpers import sample_spd


@pytest.mark.parametrize("function", [g.logm, g.sqrtm, g.frechet_mean])
@pytest.mark.parametrize(
    "entry, value, cause",
    [
        ((0, 0), math.nan, "NaN"),
        ((0, 0), math.inf, "infinity"),
        ((0, 1), 9, "not symmetric"),
        ((1, 1), -1, "not positive"),
    ],
)
def test_error_names_the_invalid_matrix_and_the_cause(function, entry, value, cause):
    C = sample_spd(0, 4, 3)
    C[2][entry] = value
    with pytest.raises(ValueError, match=rf"C\[2\].*{cause}"):
        function(C)


@pytest.mark.parametrize(
    "C, weights, cause",
    [
        (torch.empty(0, 3, 3), None, "empty"),
        (torch.eye(3), None, "stack"),
        (torch.ones(2, 3, 4), None, "square"),
        (sample_spd(0, 2, 3), [1, 1, 1], "weights must have shape"),
        (sample_spd(0, 2, 3), [2, -1], "non-negative"),
        (sample_spd(0, 2, 3), [0, 0], "not all zero"),
    ],
)
def test_invalid_stack_or_weights_are_rejected(C, weights, cause):
    with pytest.raises(ValueError, match=cause):
        g.frechet_mean(C, weights)
