"""Trial selection: the label-ratio protocol, its balanced control, and the validation split."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from spdlab.data.recordings import encode_names
from spdlab.data.validation import check_choice, format_name

DEFAULT_RATIO = 0.2
MIN_BALANCED_RATIO = 0.8  # of the smallest class to the largest


def is_balanced(labels: np.ndarray) -> bool:
    counts = np.bincount(labels)
    return bool(counts.min() >= MIN_BALANCED_RATIO * counts.max())


def find_majority(labels: np.ndarray) -> int:
    """Return the largest class's index or, if the classes are balanced, the last index."""
    counts = np.bincount(labels)
    return int(labels.max() if is_balanced(labels) else np.flatnonzero(counts == counts.max())[-1])


def check_ratio(ratio: ArrayLike) -> None:
    if not all(0 < value <= 1 for value in np.ravel(ratio).tolist()):
        raise ValueError(f"The label ratio must be above 0 and at most 1, got {ratio!s}.")


def check_label_counts(counts: list[int]) -> None:
    if not all(isinstance(count, int | np.integer) and count >= 0 for count in counts):
        raise ValueError(f"labels_per_class must be whole numbers from 0, got {counts}.")


def label_shift(y: ArrayLike, ratio: float, seed: int = 0, majority: object = None) -> np.ndarray:
    """Simulate label shift: keep the majority class, and `ceil(ratio * n)` trials of each other.

    Parameters
    ----------
    y : array-like of shape (trials,)
    ratio : float
        The label ratio, in (0, 1].
    seed : int
        For one seed the subsets are nested, so that curves over the ratio do not jump.
    majority : label, optional
        By default, the last class in natural order, where "10" follows "2".

    Returns
    -------
    ndarray
        The sorted indices of the trials to keep.
    """
    check_ratio(ratio)
    classes, counts = np.unique(y, return_counts=True)
    if majority is None:  # in the order of `Recordings.classes`
        names = np.array([format_name(label) for label in classes.tolist()])
        majority = classes[encode_names(names).argmax()]
    check_choice("majority", majority, classes.tolist())
    # Rounding first stops 0.07 * 100 = 7.000000000000001 from becoming 8.
    subsampled = np.ceil(np.round(ratio * counts, 9)).clip(1).astype(int)
    kept_counts = np.where(classes == majority, counts, subsampled).tolist()
    return _sample_classes(np.asarray(y), kept_counts, seed)


def balanced_subset(y: ArrayLike, size: int, seed: int = 0) -> np.ndarray:
    """Sample equally many trials of each class: the control for the effect of subsampling.

    Parameters
    ----------
    y : array-like of shape (trials,)
    size : int
        The approximate total, limited by the smallest class.
    seed : int

    Returns
    -------
    ndarray
        The sorted indices of the trials to keep.
    """
    counts = np.unique(y, return_counts=True)[1]
    count = min(max(1, round(size / len(counts))), int(counts.min()))
    return _sample_classes(np.asarray(y), [count] * len(counts), seed)


def select_labelled_trials(
    labels: np.ndarray, blocks: np.ndarray, count: int, classes: tuple[str, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of each class's first `count` trials, and of the trials in other blocks."""
    is_labelled = np.zeros(len(labels), bool)
    for label in range(len(classes)):
        is_labelled[np.flatnonzero(labels == label)[:count]] = True
    is_scored = ~np.isin(blocks, blocks[is_labelled])
    for label in np.setdiff1d(labels, labels[is_scored]):
        raise ValueError(
            f"labels_per_class={count} leaves no trial of {classes[label]} to score: it has "
            f"{(labels == label).sum()} trial(s) in {len(set(blocks[labels == label]))} block(s)."
        )
    return is_labelled, is_scored


def select_validation_trials(
    labels: np.ndarray, domains: np.ndarray, blocks: np.ndarray, fraction: float, rng: Generator
) -> np.ndarray:
    """Return the indices of whole blocks from each class and domain, leaving one for training."""
    held_out = []
    for domain in range(domains.max() + 1):
        recording = np.flatnonzero(domains == domain)
        for label in range(labels.max() + 1):
            trials = recording[labels[recording] == label]
            candidates = rng.permutation(np.unique(blocks[trials]))
            count = min(round(fraction * len(candidates)), len(candidates) - 1)
            held_out.append(trials[np.isin(blocks[trials], candidates[:count])])
    return np.concatenate(held_out)


def _sample_classes(y: np.ndarray, counts: list[int], seed: int) -> np.ndarray:
    order = np.random.default_rng(seed).permutation(len(y))
    samples = [order[y[order] == name][:n] for name, n in zip(np.unique(y), counts, strict=True)]
    return np.sort(np.concatenate(samples))
