from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import cross_val_predict

from spdlab import SPDClassifier, TSMNetClassifier, study
from spdlab.data import from_epochs
from spdlab.tsmnet import Training
from tests.helpers import make_epochs, make_plain_epochs


@pytest.mark.parametrize(
    "X, message",
    [
        (np.ones((4, 3, 30)), "Covariances first"),
        (np.triu(np.ones((4, 3, 3))), "not symmetric"),
        (np.tile([[1.0, 2], [2, 1]], (4, 1, 1)), "not positive definite"),
    ],
)
def test_invalid_covariances_are_rejected(X, message):
    with pytest.raises(ValueError, match=message):
        SPDClassifier().fit(X, [0, 1, 0, 1])


def test_epochs_lists_and_arrays_give_the_same_probabilities(small_eeg):
    source, target = make_epochs(small_eeg[:60]), make_epochs(small_eeg[60:])
    estimator = TSMNetClassifier("none", max_epochs=5, random_state=0).fit(source, small_eeg.y[:60])
    reordered = make_epochs(small_eeg[90:], order=(3, 1, 0, 2))
    for X in (target.get_data(), small_eeg.X[60:], [target[:30], reordered]):
        np.testing.assert_allclose(
            estimator.predict_proba(X), estimator.predict_proba(target), atol=1e-4
        )
    with pytest.raises(ValueError, match="256 Hz, got 128 Hz"):
        estimator.predict([target[:30], reordered.resample(128)])


@pytest.mark.parametrize("difference", ["none", "order", "extra channel", "gain", "frequency"])
def test_study_and_estimator_agree_on_the_same_recordings(difference, eeg):
    order = list(range(13))
    source = make_epochs(eeg[:120], order[:-1] if difference == "extra channel" else order)
    gains = np.where(np.arange(13) == 4, 1000, 1)[:, None] if difference == "gain" else 1
    target = make_epochs(
        replace(eeg, X=eeg.X * gains)[120:], order[:: -1 if difference == "order" else 1]
    )
    if difference == "frequency":
        target.resample(512, verbose="error")
    estimator = TSMNetClassifier("rct", max_epochs=5, random_state=0).fit(source, eeg.y[:120])

    parts = {"1": from_epochs(source, "1"), "2": from_epochs(target, "2")}
    dataset = study.Dataset("pair", "simulated EEG", tuple(parts), parts.get)
    seed = np.random.RandomState(0).randint(2**31)  # as the estimator derives it
    transfer = study.prepare(dataset, "2", seed, training=Training(max_epochs=5))
    expected = study.compare(transfer, 1.0, methods=["rct"]).outcomes["rct"].logits.softmax(1)
    assert expected.std() > 0.1
    np.testing.assert_allclose(estimator.predict_proba(target), expected, atol=1e-3)


def test_recordings_supply_labels_domains_channels_and_frequency(small_eeg):
    source, target = small_eeg[:60], small_eeg[60:]
    estimator = TSMNetClassifier("none", max_epochs=5, random_state=0).fit(source)
    expected = estimator.predict_proba(target.X)
    for X in (target, target.pick_channels([3, 1, 0, 2]), make_epochs(target, (3, 1, 0, 2))):
        np.testing.assert_allclose(estimator.predict_proba(X), expected, atol=1e-4)
    assert estimator.score(target) == np.mean(estimator.predict(target) == target.y)
    assert estimator.stream().step(target[0]) == estimator.predict(target)[0]
    with pytest.raises(ValueError, match="256 Hz, got 128 Hz"):
        estimator.predict(make_plain_epochs(target).resample(128))


def test_cross_val_predict_separates_recordings_or_warns(small_eeg):
    sessions = np.repeat(["a", "b", "c", "d"], 30)
    gains = np.repeat(np.float32([1, 5, 1, 5]), 30)[:, None, None]
    recordings = replace(small_eeg, X=gains * small_eeg.X, session=sessions)
    estimator, halves = TSMNetClassifier("rct", 5, random_state=0), np.split(np.arange(120), 2)
    folds = [halves, halves[::-1]]
    predicted = cross_val_predict(estimator, recordings, recordings.y, cv=folds)
    expected = estimator.fit(recordings[:60]).predict(recordings.X[60:], domains=sessions[60:])
    assert np.array_equal(predicted[60:], expected)
    with pytest.warns(UserWarning, match="as one recording"):
        cross_val_predict(
            estimator, recordings.X, recordings.y, cv=folds, params={"domains": sessions}
        )


def test_spd_classifier_rejects_recordings_with_a_hint(small_eeg):
    with pytest.raises(ValueError, match="For signals, use"):
        SPDClassifier().fit(small_eeg)
