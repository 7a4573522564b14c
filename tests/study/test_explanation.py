import numpy as np
import pytest

from spdlab import study


@pytest.mark.parametrize("name, min_agreement", [("transfer", 0.9), ("emg_transfer", 0.8)])
def test_plane_agrees_with_the_classifier_and_the_theory(name, min_agreement, request):
    transfer = request.getfixturevalue(name)
    plane, comparison = (
        study.tangent_plane(transfer),
        study.compare(transfer, 0.3, methods=["rct", "oracle"]),
    )
    np.testing.assert_allclose(plane.axes @ plane.axes.T, np.eye(2), atol=1e-9)
    assert all(
        plane.agreement(comparison.kept, o.logits) > min_agreement
        for o in comparison.outcomes.values()
    )
    logits = study.compare(transfer, 1.0, methods=["oracle"]).outcomes["oracle"].logits
    assert np.corrcoef(plane.points[:, 0], logits[:, -1] - logits.mean(1))[0, 1] > 0.9999
    row = study.curves([comparison], plane).iloc[0]
    assert row.predicted_bias == pytest.approx(row.bias, rel=0.25) and row.noise_floor < row.bias
    assert row.predicted_accuracy == pytest.approx(row.balanced_accuracy, abs=0.06)
