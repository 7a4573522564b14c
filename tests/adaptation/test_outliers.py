import pytest
import torch

from spdlab import geometry, study
from spdlab.adaptation import adapt
from spdlab.data import label_shift
from spdlab.study.transfer import MODELS
from tests.helpers import NOISE, compare_on_signals


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("gain, noise", [(1, 300), (1e-4, 0)], ids=["noisy", "nearly flat"])
def test_outliers_affect_no_method_and_are_counted_and_classified(model, gain, noise, eeg):
    X = eeg.X.copy()
    X[-5:] = gain * X[-5:] + noise * NOISE[:5]
    contaminated, clean = (
        compare_on_signals(eeg, X, model),
        compare_on_signals(eeg[:-5], X[:-5], model),
    )
    for method, outcome in contaminated.outcomes.items():
        assert len(outcome.logits) == 120
        torch.testing.assert_close(outcome.logits[:-5], clean.outcomes[method].logits)
    assert "5 outlier trial(s)" in study.tables.one_run(contaminated)


@pytest.mark.parametrize("name", ["transfer", "emg_transfer"])
def test_rct_on_clean_data_uses_the_karcher_mean(name, request):
    transfer = request.getfixturevalue(name)
    features = transfer.features[label_shift(transfer.labels, 0.1)]
    result = adapt(transfer.model, features, "rct")
    assert result.left_out == 0
    assert geometry.distance(result.reference, geometry.karcher_mean(features)) < 1e-6
