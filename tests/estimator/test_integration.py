import mne
import numpy as np
import pytest
import sklearn
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from spdlab import SPDClassifier, TSMNetClassifier
from tests.helpers import copy_with_method, make_plain_epochs


def test_epochs_are_matched_by_channel_name(small_eeg):
    estimator = TSMNetClassifier("rct", max_epochs=5, random_state=0).fit(
        make_plain_epochs(small_eeg[:60]), small_eeg.y[:60]
    )
    target = make_plain_epochs(small_eeg[60:])
    reordered = target.copy().reorder_channels(small_eeg.channels[::-1])
    assert np.array_equal(estimator.predict_proba(reordered), estimator.predict_proba(target))


@pytest.mark.parametrize("as_input", [lambda r: r.X, make_plain_epochs])
def test_cross_val_score_matches_a_manual_loop(as_input, small_eeg):
    estimator, X = TSMNetClassifier("rct", max_epochs=8, random_state=0), as_input(small_eeg)
    halves = [np.arange(60), np.arange(60, 120)]
    folds = [halves, halves[::-1]]
    expected = [
        clone(estimator).fit(X[a], small_eeg.y[a]).score(X[b], small_eeg.y[b]) for a, b in folds
    ]
    scores = cross_val_score(estimator, X, small_eeg.y, cv=folds, error_score="raise")
    assert scores.tolist() == expected and min(expected) > 0.8


def test_moabb_evaluation_recovers_a_class_difference(tmp_path):
    from moabb.datasets.fake import FakeDataset
    from moabb.evaluations import CrossSessionEvaluation
    from moabb.paradigms import LeftRightImagery

    class Separable(FakeDataset):
        """Noise in which the right hand doubles the amplitude of the first channel."""

        def _generate_raw(self, *args, **kwargs):
            raw = super()._generate_raw(*args, **kwargs)
            events = mne.find_events(raw, verbose="error")
            for onset in events[events[:, 2] == self.event_id["right_hand"], 0]:
                window = slice(onset, onset + round(self.interval[1] * raw.info["sfreq"]))
                raw[0, window] = 2 * raw[0, window][0]
            return raw

    options = {"n_sessions": 2, "n_runs": 1, "n_subjects": 1, "seed": 0}
    dataset = Separable(["left_hand", "right_hand"], duration=240, **options)  # no overlap
    evaluation = CrossSessionEvaluation(LeftRightImagery(), [dataset], hdf5_path=str(tmp_path))
    results = evaluation.process({"tsmnet": TSMNetClassifier(max_epochs=10, random_state=0)})
    assert len(results) == 2 and results["score"].min() > 0.95  # ROC AUC, where chance is 0.5


def test_rct_matches_the_pyriemann_pipeline(eeg):
    X = eeg.X / eeg.X[:120].std((0, 2), keepdims=True)
    actual = make_pipeline(Covariances("oas"), SPDClassifier("rct"))
    expected = make_pipeline(Covariances("oas"), TangentSpace(tsupdate=True), LogisticRegression())
    actual = [
        pipeline.fit(X[:120], eeg.y[:120]).predict_proba(X[120:]) for pipeline in (actual, expected)
    ]
    np.testing.assert_allclose(*actual, atol=0.02)


class FromTables:
    """scikit-learn's checks pass 2-D tables, so each row becomes the log amplitudes of a trial."""

    def fit(self, X, y):
        return super().fit(self.make_trials(X), y)

    def predict_proba(self, X, *, domains=None):
        return super().predict_proba(self.make_trials(X), domains=domains)

    def make_trials(self, X):
        X = np.asarray(X)
        waves = np.sin(np.outer(np.arange(1, X.shape[1] + 1), np.arange(64)) * np.pi / 32)
        trials = np.exp(np.tanh(X.astype(float) / 4))[..., None] * waves
        return trials @ trials.mT if isinstance(self, SPDClassifier) else trials

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        return tags


class TangentFromTables(FromTables, SPDClassifier):
    pass


class TSMNetFromTables(FromTables, TSMNetClassifier):
    pass


# These checks are specific to 2-D input, or require predictions independent of other trials.
INAPPLICABLE_CHECKS = (
    "n_features_in", "sparse", "1d", "2d", "complex", "dtype_object", "nan_inf", "empty_data",
    "classifiers_train", "subset_invariance",
)  # fmt: skip


@pytest.mark.filterwarnings("ignore:.*too few to adapt", "ignore:.*slow drift")
@estimator_checks.parametrize_with_checks(
    [TangentFromTables(), TSMNetFromTables(max_epochs=10, random_state=0)]
)
def test_scikit_learn_estimator_checks_pass(estimator, check):
    if any(part in check.func.__name__ for part in INAPPLICABLE_CHECKS):
        pytest.skip("does not apply to 3-D input")
    if "sample_order" in check.func.__name__ and isinstance(estimator, TSMNetClassifier):
        pytest.skip("exceeds float32 precision; see the test of trial order")
    check(estimator)


def test_metadata_routing_scores_each_recording_separately(fitted_case, eeg):
    estimator, source, target = fitted_case
    X, y = np.concatenate([source, target[:60], 9 * target[60:]]), eeg.y
    domains, split = np.repeat(["a", "b", "c"], [120, 60, 60]), [np.split(np.arange(240), [120])]
    estimator = copy_with_method("rct", estimator)
    with sklearn.config_context(enable_metadata_routing=True):
        (routed,) = cross_val_score(estimator, X, y, cv=split, params={"domains": domains})
    assert routed == np.mean(estimator.predict(X[120:], domains=domains[120:]) == y[120:])
