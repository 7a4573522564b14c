"""Outside pipelines in a study: scikit-learn classifiers, on the same trials as the methods."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from spdlab.study.transfer import Transfer


class Baseline(NamedTuple):
    classify: Callable[[np.ndarray], Tensor]  # indices of target trials -> one-hot predictions
    settings: str


def check_baselines(baselines: Mapping[str, Any] | None, methods: Mapping[str, object]) -> None:
    if not isinstance(baselines, Mapping | None):
        raise ValueError(f"baselines must be a dict of names and estimators, got {baselines!r}.")
    for name, estimator in (baselines or {}).items():
        if name in methods:
            raise ValueError(f"The baseline {name} has the name of a method. Choose another.")
        is_classifier = hasattr(estimator, "fit") and hasattr(estimator, "predict")
        if isinstance(estimator, type) or not is_classifier:
            raise ValueError(f"The baseline {name} must be a classifier object, got {estimator!r}.")


def fit_baselines(transfer: Transfer, baselines: Mapping[str, Any] | None) -> dict[str, Baseline]:
    """Fit a clone of each estimator on the source's signals, in float64."""
    if not baselines:
        return {}
    from sklearn.base import clone  # slow to import

    source, target, _ = transfer.load_recordings()

    def fit_baseline(name: str, original: Any) -> Baseline:
        estimator = clone(original)
        parameters = estimator.get_params()
        seeds = [k for k, v in parameters.items() if k.endswith("random_state") and v is None]
        estimator.set_params(**dict.fromkeys(seeds, transfer.seed))
        try:
            estimator.fit(source.X.astype(float), source.labels)
        except (ValueError, TypeError) as error:
            raise ValueError(
                f"The baseline {name} cannot fit signals of shape {source.X.shape}: {error} "
                "A classifier of matrices needs make_pipeline(Covariances(), classifier)."
            ) from error

        def classify_trials(trials: np.ndarray) -> Tensor:
            predicted = np.asarray(estimator.predict(target.X[trials].astype(float)))
            matches = predicted.reshape(-1, 1) == np.arange(len(target.classes))
            if len(matches) != len(trials) or not matches.any(1).all():
                raise ValueError(f"The baseline {name} must predict one label for each trial.")
            return torch.from_numpy(matches).double()

        text = " ".join(repr(original).split())  # an address would differ between workers
        return Baseline(classify_trials, re.sub(r" at 0x\w+", "", text))

    return {str(name): fit_baseline(name, estimator) for name, estimator in baselines.items()}
