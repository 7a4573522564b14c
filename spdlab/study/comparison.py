"""Compare methods on one target recording at one label ratio, in one batch or online."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spdlab.adaptation import (
    LABEL_FREE,
    Adaptation,
    Method,
    Stream,
    Target,
    adapt,
    as_function,
    balanced,
    calibrate_readout,
    oracle,
)
from spdlab.adaptation.calibration import UNLABELLED
from spdlab.adaptation.methods import unwrap_partial
from spdlab.adaptation.statistics import recalls
from spdlab.adaptation.stream import adapt_causally
from spdlab.data import label_shift
from spdlab.data.protocol import check_label_counts, select_labelled_trials
from spdlab.data.validation import check_choice
from spdlab.geometry import distance
from spdlab.study.baselines import Baseline, check_baselines, fit_baselines
from spdlab.study.methods import Methods, format_options, resolve_methods
from spdlab.study.outcomes import Comparison, Outcome
from spdlab.study.threads import use_single_thread
from spdlab.study.transfer import Transfer

ORDERS = ("recorded", "shuffled", "flipped", "by-class")


@use_single_thread()
def compare(
    transfer: Transfer,
    ratio: float | None = None,
    majority: str | None = None,
    methods: Methods | None = None,
    *,
    labels_per_class: int = 0,
    baselines: Mapping[str, Any] | None = None,
    **options: object,
) -> Comparison:
    """Subsample the target to a label ratio, then adapt to the remaining trials and score on them.

    Parameters
    ----------
    transfer : Transfer
    ratio : float, optional
        The label ratio. By default 0.2, or 1 for a recording that is already imbalanced.
    majority : str, optional
        The class that keeps all its trials. By default, `transfer.majority`.
    methods : sequence or mapping, optional
        Built-in names and functions `(readout, target) -> Adaptation`, or a dict that names them.
        By default all built-in ones, with "finetune" and "procrustes" if there are labels.
    labels_per_class : int
        The first so many trials of each class are labelled, for the supervised calibrations, which
        start from `balanced`. No method is scored on a block that has a labelled trial.
    baselines : dict, optional
        scikit-learn classifiers of signals (trials, channels, time), by name. A clone of each is
        fitted on the source alone. An unset `random_state` gets the transfer's seed.
    **options
        Such as `settings=InfoMax(...)`. Each is passed to the methods that accept it.

    Returns
    -------
    Comparison
    """
    check_label_counts([labels_per_class])
    functions = resolve_methods(methods, options, labels_per_class != 0)
    check_baselines(baselines, functions)
    fitted = fit_baselines(transfer, baselines)
    return run_comparisons(transfer, ratio, majority, functions, [labels_per_class], fitted)[0]


def run_comparisons(
    transfer: Transfer,
    ratio: float | None,
    majority: str | None,
    functions: Mapping[str, Method | str],
    label_counts: Sequence[int],
    baselines: Mapping[str, Baseline],
) -> list[Comparison]:
    """Return one comparison per number of labels. Label-free methods run once for all of them."""
    ratio, majority, given = select_trials(transfer, ratio, majority)
    labels, readout = transfer.labels[given], transfer.readout
    strata = labels, transfer.blocks[given]
    splits = {k: select_labelled_trials(*strata, k, transfer.classes) for k in label_counts}
    target = Target(transfer.features[given], readout.radius)
    features = target.all_features

    computed: dict[int, tuple[Adaptation, Tensor]] = {}  # by identity: a callable may be unhashable

    def run_method(function: Method) -> tuple[Adaptation, Tensor]:
        if id(function) not in computed:
            # Only the oracle function gets the labels, whatever any method is named.
            options = {"labels": labels} if unwrap_partial(function) is oracle else {}
            adaptation = adapt(readout, target, function, **options)
            computed[id(function)] = adaptation, readout.classify(features, adaptation.whitening)
        return computed[id(function)]

    undefined = Adaptation(torch.full_like(target.mean, math.nan))
    predictions = {name: baseline.classify(given) for name, baseline in baselines.items()}
    settings = {name: format_options(function) for name, function in functions.items()}
    settings |= {name: baseline.settings for name, baseline in baselines.items()}
    comparisons = []
    for k, (is_labelled, is_scored) in splits.items():
        comparison = Comparison(
            transfer, ratio, majority, given[is_scored], target.mean, {}, 0, settings, k
        )
        for name, function in functions.items():
            if callable(function):
                adaptation, logits = run_method(function)
                _add_outcome(comparison, name, adaptation, logits[is_scored])
            elif k:
                start, known = run_method(balanced)[0], np.where(is_labelled, labels, UNLABELLED)
                head = calibrate_readout(readout, target, start.whitening, known, function)
                logits = head.classify(features[is_scored], start.whitening)
                start = replace(start, shares=None, share_errors=None)
                _add_outcome(comparison, name, start, logits, calibrated_readout=head)
        for name, logits in predictions.items():
            _add_outcome(comparison, name, undefined, logits[is_scored])
        comparisons.append(comparison)
    return comparisons


@use_single_thread()
def replay(
    transfer: Transfer,
    ratio: float | None = None,
    majority: str | None = None,
    methods: Methods = tuple(LABEL_FREE),
    order: str = "recorded",
    memory: int | None = None,
) -> Comparison:
    """Like `compare`, but classify each trial from itself and earlier ones only.

    Parameters
    ----------
    transfer, ratio, majority, methods
        As in `compare`, without the oracle.
    order : {"recorded", "shuffled", "flipped", "by-class"}
        The order of the trials. In "flipped", the majority class changes half way.
    memory : int, optional
        The window length, as in `spdlab.adaptation.Stream`.

    Returns
    -------
    Comparison
        With the bias of each method's last adaptation.
    """
    functions = {name: as_function(f) for name, f in resolve_methods(methods, {}).items()}
    if oracle in map(unwrap_partial, functions.values()):
        raise ValueError("methods must not include the oracle: a stream gets no labels.")
    ratio, majority, kept = select_trials(transfer, ratio, majority, order)
    features, readout = transfer.features[kept], transfer.readout
    mean, memory = Target(features, readout.radius).mean, Stream(readout, memory=memory).memory
    online = f"order={order!r} memory={memory}"
    settings = {name: f"{online} {format_options(f)}" for name, f in functions.items()}
    comparison = Comparison(transfer, ratio, majority, kept, mean, {}, memory, settings)
    histories = adapt_causally(readout, features, list(functions.values()), memory)
    for name, fits in zip(functions, histories, strict=True):
        logits = readout.classify(features, torch.stack([fit.whitening for fit in fits]))
        _add_outcome(comparison, name, fits[-1], logits, earlier=fits)
    return comparison


def select_trials(
    transfer: Transfer, ratio: float | None, majority: str | None, order: str = "recorded"
) -> tuple[float, str, np.ndarray]:
    """Return the ratio and majority with defaults applied, and the kept trials' indices."""
    ratio = float(transfer.usual_ratio if ratio is None else ratio)
    check_choice("majority", majority := majority or transfer.majority, transfer.classes)
    check_choice("order", order, ORDERS)
    labels, k, seed = transfer.labels, transfer.classes.index(majority), transfer.seed
    kept, rng = label_shift(labels, ratio, seed, k), np.random.default_rng(seed)
    if order == "flipped":
        first, second = split_halves(transfer)
        halves = (first, k), (second, (k - 1) % len(transfer.classes))
        kept = np.concatenate([x[label_shift(labels[x], ratio, seed, j)] for x, j in halves])
    elif order == "by-class":
        kept = kept[np.argsort(labels[kept], kind="stable")]
    return ratio, majority, rng.permutation(kept) if order == "shuffled" else kept


def split_halves(transfer: Transfer) -> list[np.ndarray]:
    """Return the indices of the two random halves of the order "flipped"."""
    return np.array_split(np.random.default_rng(transfer.seed).permutation(len(transfer.labels)), 2)


def _add_outcome(
    comparison: Comparison, name: str, adaptation: Adaptation, logits: Tensor, **fields: Any
) -> None:
    means = torch.stack([comparison.transfer.balanced_mean, comparison.mean])
    is_baseline = adaptation.whitening.isnan().any()
    bias, moved = [math.nan] * 2 if is_baseline else distance(adaptation.reference, means).tolist()
    scores = recalls(logits, comparison.labels)
    comparison.outcomes[name] = Outcome(adaptation, logits, scores, bias, moved, **fields)
