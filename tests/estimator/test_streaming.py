import numpy as np
import pytest

from spdlab.adaptation import LABEL_FREE
from tests.helpers import copy_with_method


@pytest.mark.parametrize("method", LABEL_FREE)
def test_calibrated_predictions_are_independent_of_other_trials(method, fitted_case):
    estimator, _, target = fitted_case
    estimator = copy_with_method(method, estimator)
    calibrated = estimator.calibrate(target[:60])
    together = calibrated.predict_proba(target)
    alone = np.concatenate([calibrated.predict_proba(trial[None]) for trial in target[60:70]])
    np.testing.assert_allclose(alone, together[60:70], atol=1e-4)
    np.testing.assert_allclose(together[:60], estimator.predict_proba(target[:60]), atol=1e-4)
    assert estimator.calibration_ is None


@pytest.mark.parametrize("method", LABEL_FREE)
def test_stream_is_causal(method, fitted_case):
    estimator, source, target = fitted_case

    def get_probabilities(trials):
        stream = copy_with_method(method, estimator).stream()
        return np.array([(stream.step(trial), stream.probabilities)[1] for trial in trials])

    one = get_probabilities(target[:16])
    other = get_probabilities([*target[:12], *source[:3], target[15]])
    assert np.array_equal(one[:12], other[:12])
    assert np.array_equal(one[15], other[15]) == (method == "none")  # earlier ones do count


def test_stream_returns_fitted_labels_and_a_rejected_trial_does_not_change_its_state(
    fitted_case, eeg
):
    estimator, _, target = fitted_case
    stream, reference_stream = estimator.stream(), estimator.stream()
    for number, trial in enumerate(target[:20]):
        if number in (0, 7, 15):
            with pytest.raises(ValueError, match="NaN"):
                stream.step(trial * np.nan)
        assert stream.step(trial) == reference_stream.step(trial) in eeg.classes
    assert np.array_equal(stream.probabilities, reference_stream.probabilities)
