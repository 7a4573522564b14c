"""Fit on labelled source recordings, and predict for unlabelled target recordings."""

import copy
import warnings
from abc import abstractmethod
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from spdlab.adaptation import CALIBRATIONS, LABEL_FREE, Method, Model, Readout, Stream, Target
from spdlab.adaptation.base import OUTLIER_NOTE, compute_reference
from spdlab.adaptation.baselines import oracle
from spdlab.adaptation.calibration import calibrate_readout
from spdlab.adaptation.methods import unwrap_partial
from spdlab.adaptation.stream import WARMUP_TRIALS_PER_CLASS, adapt_gradually
from spdlab.data import Recordings
from spdlab.data.quality import get_training_notes
from spdlab.data.validation import as_column, as_name_column, check_choice, format_name
from spdlab.estimator.inputs import (
    Trials,
    encode_partial_labels,
    find_gain_corrections,
    get_column,
    join_recordings,
    read_source,
    read_target,
)
from spdlab.estimator.streaming import TrialStream
from spdlab.tsmnet.storage import load_estimator, save_estimator

POOLING_WARNING = (
    "fit had several recordings, but X has no `domains`, so it is adapted to as one recording. "
    "cross_val_predict routes `domains` to fit only: pass `Recordings` as X, which carry them."
)


class AdaptingClassifier(ClassifierMixin, BaseEstimator):
    """The base class of `TSMNetClassifier` and `SPDClassifier`.

    `predict`, `predict_proba` and `score` adapt to the trials that they are given, so the
    prediction for one trial depends on the others. A recording with fewer than four trials per
    class is predicted without adaptation, with a warning.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The distinct labels given to `fit`, which may be of any type.
    model_ : Model
    """

    adaptation: str | Method
    calibrated_adaptation_: str | Method
    takes_covariances: ClassVar[bool]
    # Request `domains` by default, for scikit-learn's metadata routing.
    __metadata_request__fit = __metadata_request__score = {"domains": True}
    __metadata_request__predict = __metadata_request__predict_proba = {"domains": True}

    @abstractmethod
    def _train_model(self, source: Recordings) -> Model: ...

    def fit(self, X: Trials, y: ArrayLike | None = None, domains: ArrayLike | None = None) -> Self:
        """Train the model on the source.

        Parameters
        ----------
        X : trials
            In a form that the subclass accepts.
        y : array-like of shape (trials,)
        domains : array-like of shape (trials,), optional
            Each trial's recording. Every recording is re-centred on its own mean.
            If X is `Recordings`, it supplies the defaults of `y` and `domains`.

        Returns
        -------
        self
        """
        self._check_adaptation()
        X = join_recordings(X)
        y, domains = get_column(X, "y", y), get_column(X, "domains", domains)
        if y is None:  # scikit-learn's checks expect this wording
            raise ValueError("fit requires y to be passed, but the target y is None.")
        source, spec = read_source(X, y, domains, self.takes_covariances)
        classes, first_indices = np.unique(as_column(y, "y", len(source)), return_index=True)
        if len(classes) > len(source.classes):
            raise ValueError(f"y has labels that differ only by whitespace: {classes.tolist()}.")
        for note in get_training_notes(source, self.takes_covariances):
            warnings.warn(note, stacklevel=2)
        self.model_, self.input_spec_ = self._train_model(source), spec
        # scikit-learn's order of the classes may differ from the model's.
        self.classes_, self.class_indices_ = classes, source.labels[first_indices]
        self.calibration_: tuple[np.ndarray, Tensor] | None = None  # channel gains, and W
        self.calibrated_readout_: Readout | None = None  # with the head of a supervised calibration
        return self

    def predict_proba(self, X: Trials, *, domains: ArrayLike | None = None) -> np.ndarray:
        """Adapt to each recording in X, and compute class probabilities.

        Parameters
        ----------
        X : trials
        domains : array-like of shape (trials,), optional
            Each trial's recording. By default, those of `Recordings`, or else a single one.

        Returns
        -------
        ndarray of shape (trials, classes)
            In the order of `classes_`.
        """
        X = join_recordings(X)
        domains, X = get_column(X, "domains", domains), self._read_trials(X)
        may_be_pooled = domains is None and len(self.model_.readout.recording_means) > 1
        if may_be_pooled and self.calibration_ is None and self.adaptation != "none":
            warnings.warn(POOLING_WARNING, stacklevel=2)
        names = np.zeros(len(X)) if domains is None else as_name_column(domains, "domains", len(X))
        probabilities = np.empty((len(X), len(self.classes_)))
        for name in np.unique(names):
            trials = X if domains is None else X[names == name]
            if self.calibration_ is None:
                _, W, target = self._adapt_model(trials, self._choose_method(len(trials)))
                logits = self.model_.classify(target.all_features, W)
            else:
                logits = self._classify_calibrated(trials)
            probabilities[names == name] = logits.double().softmax(1)
        return probabilities[:, self.class_indices_]

    def predict(self, X: Trials, *, domains: ArrayLike | None = None) -> np.ndarray:
        """Return each trial's most probable label, with the arguments of `predict_proba`."""
        indices = self.predict_proba(X, domains=domains).argmax(1)
        return self.classes_[indices]

    def score(
        self,
        X: Trials,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        domains: ArrayLike | None = None,
    ) -> float:
        """Return the accuracy of `predict` against y, by default the labels of `Recordings`."""
        X = join_recordings(X)
        predicted = list(map(format_name, self.predict(X, domains=domains).tolist()))
        expected = as_name_column(get_column(X, "y", y), "y", len(predicted))
        return accuracy_score(expected, predicted, sample_weight=sample_weight)

    def calibrate(self, X: Trials, y: ArrayLike | None = None, method: str = "finetune") -> Self:
        """Adapt once to a recording, and freeze the result. This needs no source trials.

        All trials are used for re-centring, with `adaptation`. Given y, the labelled trials then
        update the head (supervised calibration). Calibrating again starts from the source.

        Parameters
        ----------
        X : trials
            From one recording. Without y, at least four per class.
        y : array-like of shape (trials,), optional
            A label for each trial, or None for an unlabelled one. The labels of `Recordings` are
            used only if they are passed here.
        method : {"finetune", "procrustes"}
            With y: a Gaussian prior on the class means, or Riemannian Procrustes analysis.

        Returns
        -------
        estimator
            A copy, which classifies each later trial independently of the others.
        """
        check_choice("method", method, CALIBRATIONS)
        if y is None and method != "finetune":
            raise ValueError(f"method {method!r} needs labels, got y=None.")
        calibrated, X = copy.copy(self), join_recordings(X)
        calibrated.calibration_ = calibrated.calibrated_readout_ = None
        calibrated.calibrated_adaptation_ = self.adaptation
        if isinstance(X, Recordings) and (count := X.domains.max() + 1) > 1:
            raise ValueError(f"X must be one session of one subject, got {count} recordings.")
        X = calibrated._read_trials(X)
        if y is None and len(X) < self._min_trials and self.adaptation != "none":
            raise ValueError(f"X must have at least {self._min_trials} trials, got {len(X)}.")
        gains, W, target = self._adapt_model(X, self.adaptation)
        calibrated.calibration_ = gains, W
        if y is not None:
            labels = encode_partial_labels(y, self.model_.classes or (), len(X))
            readout = self.model_.readout
            calibrated.calibrated_readout_ = calibrate_readout(readout, target, W, labels, method)
        return calibrated

    @torch.inference_mode(False)
    def stream(self, memory: int | None = None) -> TrialStream:
        """Start online adaptation, as `spdlab.adaptation.Stream` describes it.

        A calibrated estimator is frozen, so its stream gives the labels of `predict`.

        Parameters
        ----------
        memory : int, optional
            The window length in trials. By default, 60 per class.

        Returns
        -------
        TrialStream
        """
        self._check_state()
        stream = Stream(self.model_.readout, self.adaptation, memory)
        frozen = None if self.calibration_ is None else copy.copy(self)._classify_calibrated
        return TrialStream(
            self.input_spec_, self.model_, stream, self.classes_, self.class_indices_, frozen
        )

    def save(self, path: str | Path) -> None:
        """Write the model, parameters, classes and calibration to an .npz file, without pickle."""
        self._check_state()
        if callable(self.adaptation) and self.calibration_ is None:
            raise ValueError(
                "A function cannot be saved without pickle. Calibrate first, or set adaptation to "
                "a built-in name, and set the function again after load."
            )
        save_estimator(self, path)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read an estimator that `save` wrote, in any released format."""
        return load_estimator(cls, path)

    def _check_adaptation(self) -> None:
        if unwrap_partial(self.adaptation) is oracle or not callable(self.adaptation):
            name = "adaptation, if not a function, gets no target labels, so it"
            check_choice(name, self.adaptation, list(LABEL_FREE))

    def _check_state(self) -> None:
        check_is_fitted(self)
        if self.calibration_ is None:
            self._check_adaptation()
        elif self.adaptation != self.calibrated_adaptation_:
            raise ValueError(
                f"adaptation must be {self.calibrated_adaptation_!r}, as during calibration, "
                f"got {self.adaptation!r}. Call calibrate again."
            )

    def _read_trials(self, X: Trials) -> np.ndarray:
        self._check_state()
        return read_target(X, self.input_spec_)

    @property
    def _min_trials(self) -> int:
        return WARMUP_TRIALS_PER_CLASS * len(self.classes_)

    def _classify_calibrated(self, X: np.ndarray) -> Tensor:
        assert self.calibration_ is not None
        gains, W = self.calibration_
        features = self.model_.features(X * gains)
        Target(features).check_units(compute_reference(W))
        return (self.calibrated_readout_ or self.model_.readout).classify(features, W)

    def _choose_method(self, trial_count: int) -> str | Method:
        if trial_count >= self._min_trials or self.adaptation == "none":
            return self.adaptation
        warnings.warn(
            f"{trial_count} trial(s) are too few to adapt to, so they are predicted without "
            f"adaptation. Pass at least {self._min_trials}, or use `calibrate` or `stream`.",
            stacklevel=3,
        )
        return "none"

    def _adapt_model(
        self, X: np.ndarray, method: str | Method
    ) -> tuple[np.ndarray, Tensor, Target]:
        """Return one recording's channel gains, whitening matrix and `Target`."""
        gains = np.ones(1, X.dtype)
        if len(X) >= self._min_trials:
            gains = find_gain_corrections(X, self.input_spec_)
        features = self.model_.features(X * gains if (gains != 1).any() else X)
        target = Target(features, (readout := self.model_.readout).radius)
        adaptation = adapt_gradually(readout, target, method)
        if adaptation.left_out:
            warnings.warn(OUTLIER_NOTE.format(adaptation.left_out), stacklevel=3)
        return gains, adaptation.whitening, target

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags
