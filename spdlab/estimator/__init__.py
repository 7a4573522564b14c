"""Both models with source-free adaptation, as scikit-learn classifiers."""

from spdlab.estimator.base import AdaptingClassifier
from spdlab.estimator.classifiers import SPDClassifier, TSMNetClassifier
from spdlab.estimator.streaming import TrialStream
