import numpy as np
import pytest

from spdlab import SPDClassifier, study, tangent
from spdlab.data import quality
from spdlab.study.transfer import MODELS
from tests.helpers import NOISE, compare_on_signals


@pytest.mark.parametrize("model, n", [("tangent", 4), ("tsmnet", 16)])
def test_size_limit_is_checked_before_training(model, n, small_eeg, monkeypatch):
    trained = study.prepare(study.as_dataset(small_eeg), model=model).model
    monkeypatch.setattr(quality, "MAX_FEATURE_ELEMENTS", 50 * n**2)
    monkeypatch.setattr(tangent, "fit_readout", None)
    with pytest.raises(ValueError, match="60 trials exceed the limit of 50 in one recording"):
        study.prepare(study.as_dataset(small_eeg, private=True), model=model)
    with pytest.raises(ValueError, match="120 trials exceed the limit of 50"):
        trained.features(small_eeg.X)


def test_size_limit_applies_to_the_whole_source(monkeypatch):
    monkeypatch.setattr(quality, "MAX_FEATURE_ELEMENTS", 10 * 2**2)
    C, trials = np.tile(np.eye(2), (50, 1, 1)), np.arange(50)
    with pytest.raises(ValueError, match="50 trials exceed the limit of 40 in a source"):
        SPDClassifier().fit(C, trials % 2, domains=trials // 10)


@pytest.mark.parametrize("model", MODELS)
def test_source_artefacts_are_excluded_from_training(model, eeg):
    X = eeg.X.copy()
    X[:4] += 300 * NOISE[:4]
    contaminated = compare_on_signals(eeg, X, model)
    assert contaminated.accuracy == compare_on_signals(eeg[4:], X[4:], model).accuracy
    assert "Excluded 4 source trial(s)" in contaminated.transfer.notes[0]
