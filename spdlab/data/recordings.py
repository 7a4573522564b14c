"""Labelled trials with their subject and session, validated once on construction."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spdlab.data.channels import get_channel_names
from spdlab.data.joined import JoinedTrials, split_trials, stack_trials
from spdlab.data.validation import as_name_column, as_sfreq, as_trials, format_name

MAX_CLASSES = 100
TRIAL_COLUMNS = ("y", "subject", "session", "block")


@dataclass(frozen=True, eq=False)
class Recordings:
    """Trials from one or more recordings. A recording, or domain, is one session of one subject.

    Construct it with `from_arrays`, which validates its input. Index it like an array of trials.

    Attributes
    ----------
    X : float32 ndarray of shape (trials, channels, time)
    y, subject, session : str ndarray of shape (trials,)
    block : int ndarray of shape (trials,)
        Groups of correlated trials, which the validation split keeps together.
    sfreq : float or None
        The sampling frequency in Hz.
    channels : tuple of str or None
    unnamed : frozenset of str
        Those of "subject" and "session" that were not given, and default to "1".
    notes : tuple of str
        What was excluded or changed during reading.
    tmin : float or None
        The time of the first sample in seconds from the event, by which recordings are aligned.
    """

    X: np.ndarray
    y: np.ndarray
    subject: np.ndarray
    session: np.ndarray
    block: np.ndarray
    sfreq: float | None = None
    channels: tuple[str, ...] | None = None
    unnamed: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    tmin: float | None = None

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, index: slice | ArrayLike) -> Recordings:
        index = np.reshape(index, 1) if isinstance(index, int | np.integer) else index
        return replace(self, **{name: getattr(self, name)[index] for name in ("X", *TRIAL_COLUMNS)})

    def __repr__(self) -> str:
        return (
            f"Recordings(X of shape {self.X.shape}, classes {self.classes}, "
            f"subjects {self.subjects}, sessions {self.sessions})"
        )

    @property
    def classes(self) -> tuple[str, ...]:
        """The distinct class names, in natural order: "2" precedes "10"."""
        return sort_names(self.y)

    @property
    def subjects(self) -> tuple[str, ...]:
        """The distinct subjects, in natural order."""
        return sort_names(self.subject)

    @property
    def sessions(self) -> tuple[str, ...]:
        """The distinct sessions, in natural order."""
        return sort_names(self.session)

    @property
    def labels(self) -> np.ndarray:
        """Each trial's class as an index into `classes`."""
        return encode_names(self.y)

    @property
    def domains(self) -> np.ndarray:
        """Each trial's recording as an index from 0."""
        pairs = encode_names(self.subject) * len(self.sessions) + encode_names(self.session)
        return np.unique(pairs, return_inverse=True)[1]

    def of_subject(self, subject: str) -> Recordings:
        """Return a copy of one subject's trials."""
        return self[self.subject == subject]

    def view(self, chosen: np.ndarray) -> Recordings:
        """Return `self[chosen]` for a boolean mask, without a copy if the trials are contiguous."""
        trials = np.flatnonzero(chosen)
        is_contiguous = len(trials) and np.ptp(trials) + 1 == len(trials)
        return self[trials[0] : trials[-1] + 1] if is_contiguous else self[chosen]

    def transform_signals(self, function: Callable[[np.ndarray], np.ndarray]) -> Recordings:
        """Apply a function to X in float64 chunks of trials, which limits the peak memory."""
        trials = (trial for X in split_trials(self.X, 32) for trial in function(X.astype(float)))
        return replace(self, X=stack_trials(trials, len(self)))

    def pick_channels(self, indices: Sequence[int]) -> Recordings:
        """Return these recordings with only the channels at `indices`, in that order."""
        if list(indices) == list(range(self.X.shape[1])):
            return self
        names = get_channel_names(self.channels, self.X.shape[1])
        return replace(self, X=self.X[:, indices], channels=tuple(names[i] for i in indices))

    def add_notes(self, *notes: str) -> Recordings:
        """Return these recordings with further `notes`."""
        return replace(self, notes=(*self.notes, *notes))


def copy_signals(recordings: Recordings) -> Recordings:
    """Replace `JoinedTrials`, as `join_parts` returns them, with an array."""
    X: Any = recordings.X
    return replace(recordings, X=X.consume()) if isinstance(X, JoinedTrials) else recordings


def sort_names(names: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct names in natural order: 2 before 10, and s2 before s10."""

    def get_sort_key(name: str) -> tuple[list[int | str], str]:
        if re.fullmatch(r"-\d+", name):
            return ["", int(name)], name
        parts = re.split(r"(\d+)", name)
        return [int(part) if i % 2 else part for i, part in enumerate(parts)], name

    return tuple(sorted({str(name) for name in names}, key=get_sort_key))


def encode_names(names: np.ndarray) -> np.ndarray:
    """Replace each name with its index in natural order."""
    indices = {name: i for i, name in enumerate(sort_names(names))}
    return np.array([indices[name] for name in names], dtype=np.int64)


def from_arrays(
    X: ArrayLike,
    y: ArrayLike,
    subject: ArrayLike | None = None,
    session: ArrayLike | None = None,
    sfreq: ArrayLike | None = None,
    channels: ArrayLike | None = None,
    block: ArrayLike | None = None,
    tmin: ArrayLike | None = None,
) -> Recordings:
    """Validate arrays, and combine them into `Recordings`.

    Parameters
    ----------
    X : array-like of shape (trials, channels, time)
    y : array-like of shape (trials,)
        Class labels, as text or numbers.
    subject, session : scalar or array-like of shape (trials,), optional
        By default, "1".
    sfreq : float, optional
        The sampling frequency in Hz.
    channels : array-like of shape (channels,), optional
        Channel names, by which recordings are matched.
    block : array-like of shape (trials,), optional
        Groups of correlated trials, such as windows from one segment of signal.
    tmin : float, optional
        The time of the first sample in seconds from the event.

    Returns
    -------
    Recordings
    """
    names = None if channels is None else list(map(format_name, np.ravel(channels).tolist()))
    if names is not None and not np.shape(X)[1:2] == (len(names),) == (len(set(names)),):
        raise ValueError(f"channels must have one unique name per row of X {np.shape(X)}: {names}.")
    recordings = build_recordings(as_trials(X, names), y, subject, session, sfreq, names, block)
    return replace(recordings, tmin=None if tmin is None else float(np.ravel(tmin)[0]))


def build_recordings(
    X: np.ndarray,
    y: ArrayLike,
    subject: ArrayLike | None = None,
    session: ArrayLike | None = None,
    sfreq: ArrayLike | None = None,
    channels: Sequence[str] | None = None,
    block: ArrayLike | None = None,
) -> Recordings:
    """Like `from_arrays`, for an X that is already validated."""
    names = as_name_column(y, "y", len(X))
    class_count = len(set(names))
    if np.asarray(y).dtype.kind == "f" and class_count > max(len(X) / 2, 4):
        raise ValueError(f"Unknown label type: y is continuous, with {class_count} float values.")
    if class_count > MAX_CLASSES:
        raise ValueError(f"y must have at most {MAX_CLASSES} classes, got {class_count}.")

    def broadcast_names(values: ArrayLike | None, name: str) -> np.ndarray:
        values = "1" if values is None else values
        values = np.repeat(values, len(X)) if np.size(values) == 1 else values
        return as_name_column(values, name, len(X))

    blocks = np.arange(len(X)) if block is None else as_name_column(block, "block", len(X))
    return Recordings(
        X,
        names,
        broadcast_names(subject, "subject"),
        broadcast_names(session, "session"),
        blocks if block is None else encode_names(blocks),
        None if sfreq is None else as_sfreq(sfreq),
        None if channels is None else tuple(channels),
        frozenset(["subject"] * (subject is None) + ["session"] * (session is None)),
    )
