import pytest
import torch

from spdlab import TSMNetClassifier
from spdlab.study.transfer import MODELS
from tests.helpers import NOISE, compare_on_signals


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("gain", [1e6, 1e-6])
@pytest.mark.parametrize("trials", [slice(None), slice(120, None)], ids=["both", "target"])
def test_accuracy_is_invariant_to_the_gain_of_one_channel(model, gain, trials, eeg):
    X = eeg.X.copy()
    X[trials, 4] *= gain
    expected = compare_on_signals(eeg, eeg.X, model).accuracy["balanced"]
    assert compare_on_signals(eeg, X, model).accuracy["balanced"] == pytest.approx(
        expected, abs=0.03
    )


@pytest.mark.parametrize("gain, noise", [(0, 0), (1, 300)], ids=["flat", "noisy"])
def test_faulty_target_channel_is_excluded_or_reported(gain, noise, eeg):
    X = eeg.X.copy()
    X[120:, 2] = gain * X[120:, 2] + noise * NOISE[120:, 2]
    actual = compare_on_signals(eeg, X, "tangent")
    assert actual.accuracy["rct"] > 0.9 and "FC4" in actual.transfer.notes[0]
    estimator = TSMNetClassifier(max_epochs=2).fit(X[:120], eeg.y[:120])
    with pytest.raises(ValueError, match="Channel #2 is flat or noisy"):
        estimator.predict(X[120:])


@pytest.mark.parametrize("model", MODELS)
def test_constant_source_channel_is_ignored_at_any_offset(model, eeg):
    def compute_logits(level):
        X = eeg.X.copy()
        X[:120, 2] = level
        return compare_on_signals(eeg, X, model).outcomes["rct"].logits

    torch.testing.assert_close(compute_logits(3276.7), compute_logits(0), rtol=0, atol=0.01)
