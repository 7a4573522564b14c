"""The results of a comparison: scores, confidence intervals and result rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from torch import Tensor

from spdlab.adaptation import Adaptation, Readout
from spdlab.study.intervals import Pairs, compute_paired_interval, resolve_pairs
from spdlab.study.transfer import Transfer


@dataclass(frozen=True)
class Outcome:
    """One method's result.

    Attributes
    ----------
    adaptation : Adaptation
        An outside baseline has no reference point: its whitening and distances are NaN.
    logits : Tensor of shape (trials, classes)
        For an outside baseline, its one-hot predictions.
    recalls : ndarray of shape (classes,)
    bias : float
        The distance from the reference point to the whole recording's class-balanced mean.
    moved : float
        The distance from the reference point to the Frechet mean of the given trials.
    earlier : sequence of Adaptation
        For `replay`, the adaptation that classified each trial.
    calibrated_readout : Readout or None
        For a supervised calibration, the readout with the new head.
    """

    adaptation: Adaptation
    logits: Tensor
    recalls: np.ndarray
    bias: float
    moved: float
    earlier: Sequence[Adaptation] = ()
    calibrated_readout: Readout | None = None

    @property
    def is_baseline(self) -> bool:
        """Whether this is the result of an outside pipeline, which has no reference point."""
        return math.isnan(self.bias)

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the recalls."""
        return float(self.recalls.mean())


@dataclass(frozen=True, eq=False)
class Comparison:
    """Each method's outcome on the trials that one label ratio keeps.

    Attributes
    ----------
    transfer : Transfer
    ratio : float
    majority : str
    kept : ndarray
        The indices of the target trials that the methods were scored on. They were also given the
        blocks with a labelled trial.
    mean : Tensor of shape (n, n)
        The Frechet mean of the trials given.
    outcomes : dict of Outcome
        By method name.
    memory : int
        The window length of `replay`, which classifies in the order of `kept`; 0 for `compare`.
    settings : dict of str
        The options of each method that differ from their defaults.
    labels_per_class : int
        The number of labelled trials of each class that supervised calibration was given.
    """

    transfer: Transfer
    ratio: float
    majority: str
    kept: np.ndarray
    mean: Tensor
    outcomes: dict[str, Outcome]
    memory: int = 0
    settings: dict[str, str] = field(default_factory=dict)
    labels_per_class: int = 0

    @property
    def online(self) -> bool:
        """Whether the trials were classified one at a time."""
        return self.memory > 0

    @property
    def labels(self) -> np.ndarray:
        """The class index of each kept trial."""
        return self.transfer.labels[self.kept]

    @property
    def counts(self) -> dict[str, int]:
        """The number of kept trials by class."""
        return dict(zip(self.transfer.classes, np.bincount(self.labels).tolist(), strict=True))

    @property
    def accuracy(self) -> dict[str, float]:
        """The balanced accuracy by method, from 0 to 1."""
        return {method: outcome.balanced_accuracy for method, outcome in self.outcomes.items()}

    def differences(self, pairs: Pairs | None = None) -> dict[str, tuple[float, float, float]]:
        """Compute differences in balanced accuracy, with paired 95% intervals over trials.

        The jackknife resamples whole blocks. The models and adaptations are held fixed, so an
        interval does not cover the variation between sessions or seeds.

        Parameters
        ----------
        pairs : sequence of (method, baseline), optional
            By default, every method against `none`, then `rct`, then `spdim`.

        Returns
        -------
        dict
            (difference, low, high) by names such as "spdim - rct". The bounds are NaN if all
            trials of a class are in one block.
        """
        labels, blocks = self.labels, self.transfer.blocks[self.kept]
        hits = {name: o.logits.argmax(1).numpy() == labels for name, o in self.outcomes.items()}
        return {
            f"{a} - {b}": compute_paired_interval(1 * hits[a] - hits[b], labels, blocks)
            for a, b in resolve_pairs(pairs, list(hits))
        }

    def rows(self) -> list[dict[str, Any]]:
        """Return one result row per method, as in the JSON output and the CSV files."""
        transfer = self.transfer

        def expand_classes(prefix: str, array: np.ndarray | Tensor | None) -> dict[str, Any]:
            values = [None] * len(transfer.classes) if array is None else array.tolist()
            return {f"{prefix}_{name}": v for name, v in zip(transfer.classes, values, strict=True)}

        def get_settings(method: str) -> str:
            training = "" if self.outcomes[method].is_baseline else transfer.training
            return f"{training} {self.settings.get(method, '')}".strip()

        return [
            {
                "dataset": transfer.dataset,
                "subject": transfer.subject,
                "session": transfer.session,
                "ratio": self.ratio,
                "seed": transfer.seed,
                "method": method,
                "balanced_accuracy": outcome.balanced_accuracy,
                "bias": None if outcome.is_baseline else outcome.bias,
                "protocol": transfer.protocol + ", online" * self.online,
                "majority": self.majority,
                "model": transfer.model.name,
                "moved": None if outcome.is_baseline else outcome.moved,
                "left_out": outcome.adaptation.left_out,
                **expand_classes("trials", np.bincount(self.labels)),
                **expand_classes("recall", outcome.recalls),
                **expand_classes("estimated_share", outcome.adaptation.shares),
                **expand_classes("share_error", outcome.adaptation.share_errors),
                "notes": " ".join(transfer.notes),
                "preprocessing": transfer.preprocessing,
                "settings": get_settings(method),
                "labels_per_class": self.labels_per_class,
            }
            for method, outcome in self.outcomes.items()
        ]
