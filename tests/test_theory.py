import numpy as np
import pytest
import torch

from spdlab import geometry, theory
from spdlab.study import Sandbox


@pytest.mark.parametrize("ratio", [0.1, 0.2, 0.5, 1.0])
@pytest.mark.parametrize("separation", [1.0, 2.5, 4.0])
def test_closed_forms_agree_with_simulation(ratio, separation):
    result = Sandbox(ratio, separation, trials=8000, seed=1).run()
    assert result.bias == pytest.approx(result.predicted_bias, abs=0.02)
    assert result.accuracy["rct"] == pytest.approx(result.predicted_accuracy, abs=0.02)


def test_bias_is_exact_for_point_like_classes_and_the_multiclass_form_agrees():
    A, B = torch.tensor([[[2.0, 1], [1, 3]], [[5, -1], [-1, 1]]]).double()
    biased_mean = geometry.frechet_mean(torch.stack([A, B]), [0.2, 1])
    D = geometry.distance(A, B).item()
    assert geometry.distance(biased_mean, geometry.geodesic(A, B, 0.5)) == pytest.approx(
        theory.bias(0.2, D)
    )
    assert theory.multiclass_bias([1 / 6, 5 / 6], np.array([[1], [1 + D]])) == pytest.approx(D / 3)
    assert theory.rct_accuracy(0.2, 4) == pytest.approx(0.874, abs=5e-4)
