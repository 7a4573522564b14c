"""One transfer problem: a model trained on source recordings, and a target recording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spdlab import tangent
from spdlab.adaptation import Model, Readout, Target
from spdlab.data import Recordings, balanced_subset
from spdlab.data.cache import compute_fingerprint, load_or_compute
from spdlab.data.catalogue import Dataset, open_dataset
from spdlab.data.io.npz import to_arrays
from spdlab.data.joined import split_trials
from spdlab.data.leakage import check_no_overlap
from spdlab.data.matching import match_source_and_target
from spdlab.data.protocol import DEFAULT_RATIO, find_majority, is_balanced
from spdlab.data.quality import check_size_limit, get_training_notes
from spdlab.data.recordings import copy_signals, sort_names
from spdlab.data.validation import as_unique_names, check_choice, format_settings
from spdlab.geometry import covariance
from spdlab.geometry.parallel import map_batch
from spdlab.study.threads import use_single_thread
from spdlab.tsmnet import load_model, save_model
from spdlab.tsmnet.model import get_default_latent_size
from spdlab.tsmnet.training import DEFAULT_TRAINING, Training, train

MODELS = ("tsmnet", "tangent")
EXAMPLES_PER_CLASS = 10


@dataclass(frozen=True, eq=False)
class Transfer:
    """The part of a study that does not depend on the label ratio, as `prepare` returns it.

    Attributes
    ----------
    dataset, kind, protocol, subject, session : str
    seed : int
    model : Model
    classes : tuple of str
    features : Tensor of shape (trials, n, n)
        The SPD features of the whole target recording.
    labels : ndarray of shape (trials,)
        Class indices, used only for scoring, subsampling, the oracle and supervised calibration.
    blocks : ndarray of shape (trials,)
        Groups of correlated trials.
    balanced_mean : Tensor of shape (n, n)
        The class-balanced mean of the whole target recording, from which bias is measured.
    examples : Recordings
        Up to ten target trials per class, for plotting.
    class_covariances : Tensor of shape (classes, channels, channels)
        The arithmetic mean covariance of each target class.
    load_recordings : callable
        Returns the result of `source_and_target` again, for baselines that need the signals.
    notes : tuple of str
        What was excluded or changed during reading.
    source_counts : tuple of int
        The number of source trials of each class.
    source_description : str
        The source's sessions or subjects.
    preprocessing, training : str
        The options that differ from their defaults, as the result rows record them.
    """

    dataset: str
    kind: str
    protocol: str
    subject: str
    session: str
    seed: int
    model: Model
    classes: tuple[str, ...]
    features: Tensor
    labels: np.ndarray
    blocks: np.ndarray
    balanced_mean: Tensor
    examples: Recordings
    class_covariances: Tensor
    load_recordings: Callable[[], tuple[Recordings, Recordings, str]]
    notes: tuple[str, ...] = ()
    source_counts: tuple[int, ...] = ()
    source_description: str = ""
    preprocessing: str = ""
    training: str = ""

    @property
    def majority(self) -> str:
        """The largest class or, if the target is balanced, the last one."""
        return self.classes[find_majority(self.labels)]

    @property
    def usual_ratio(self) -> float:
        """The default label ratio: 0.2, or 1 if the target is already imbalanced."""
        return DEFAULT_RATIO if is_balanced(self.labels) else 1.0

    @cached_property
    def readout(self) -> Readout:
        """The model's readout."""
        return self.model.readout


@use_single_thread()
def prepare(
    dataset: Dataset | str = "simulated",
    subject: int | str | None = None,
    seed: int = 0,
    session: int | str | None = None,
    protocol: str | None = None,
    training: Training = DEFAULT_TRAINING,
    progress: bool = False,
    model: str = "tsmnet",
    source_sessions: Sequence[int | str] | None = None,
) -> Transfer:
    """Train a model for one target recording, or load it from the cache.

    Parameters
    ----------
    dataset : Dataset or str
    subject : int or str, optional
        By default, the first.
    seed : int
        Determines the training, and the trials that a label ratio keeps.
    session : int or str, optional
        The target session. By default, the last.
    protocol : {"cross-session", "cross-subject"}, optional
        By default, cross-session if the subject has several sessions.
    training : Training
        TSMNet's settings. The tangent model has none.
    progress : bool
        Show a progress bar.
    model : {"tsmnet", "tangent"}
    source_sessions : sequence, optional
        The sessions to train on. By default, all but the target.

    Returns
    -------
    Transfer
    """
    check_choice("model", model, MODELS)
    if not 0 <= seed < 2**32:
        raise ValueError(f"seed must be an integer from 0 to {2**32 - 1}, got {seed}.")
    dataset = dataset if isinstance(dataset, Dataset) else open_dataset(dataset)
    subject = dataset.subjects[0] if subject is None else str(subject)
    sessions = as_unique_names(source_sessions)
    fold = dataset, subject, session, protocol, sessions
    source, target, protocol = _split_dataset(*fold)
    n_chans = source.X.shape[1]
    latent_size = training.latent_size or get_default_latent_size(n_chans, len(source.classes))
    check_size_limit(target.domains, latent_size if model == "tsmnet" else n_chans)

    def train_model() -> Model:
        if model == "tangent":
            return tangent.train(source)
        return train(source, training, seed, progress).cpu()

    if dataset.private:
        trained = train_model()
    else:
        settings = (training, seed) if model == "tsmnet" else ()
        signals = compute_fingerprint(*map(compute_fingerprint, split_trials(source.X)))
        key = compute_fingerprint(model, *(to_arrays(source) | {"X": signals}).values(), *settings)
        trained = load_or_compute(key, train_model, save_model, load_model)
    features, labels = trained.features(target.X), target.labels
    (covariances,) = map_batch(lambda x: [covariance(x)], torch.from_numpy(target.X))
    return Transfer(
        dataset.name,
        dataset.kind,
        protocol,
        subject,
        target.sessions[0],
        seed,
        trained,
        target.classes,
        features,
        labels,
        target.block,
        Target(features, trained.readout.radius).compute_balanced_mean(labels),
        target[balanced_subset(labels, EXAMPLES_PER_CLASS * len(target.classes))],
        torch.stack([covariances[labels == k].mean(0) for k in range(len(target.classes))]),
        partial(source_and_target, *fold),
        tuple(dict.fromkeys([*get_training_notes(source), *target.notes])),
        tuple(np.bincount(source.labels).tolist()),
        f"session(s) {', '.join(source.sessions)} of subject(s) {', '.join(source.subjects)}",
        f"{dataset.preprocessing} {f'source_sessions={sessions}' * bool(sessions)}".strip(),
        format_settings(replace(training, device="cpu")) if model == "tsmnet" else "",
    )


def choose_protocol(
    dataset: Dataset, subject: str, sessions: Sequence[str], protocol: str | None
) -> str:
    """Validate `protocol` for a subject with these sessions, or return the default."""
    counts = {"cross-session": len(sessions), "cross-subject": len(dataset.subjects)}
    if not (protocols := [name for name, count in counts.items() if count > 1]):
        raise ValueError(
            f"{dataset.name} holds one recording, but a source and a target need two. "
            "Give a second file, or a `session` or `subject` for each trial."
        )
    check_choice(f"protocol for subject {subject}", protocol := protocol or protocols[0], protocols)
    return protocol


def source_and_target(
    dataset: Dataset,
    subject: str,
    session: int | str | None = None,
    protocol: str | None = None,
    source_sessions: Sequence[str] = (),
) -> tuple[Recordings, Recordings, str]:
    """Split a data set into a source and one target recording, with matched channels.

    Parameters
    ----------
    dataset, subject, session, protocol, source_sessions
        As in `prepare`.

    Returns
    -------
    source, target : Recordings
    protocol : str
    """
    source, target, protocol = _split_dataset(dataset, subject, session, protocol, source_sessions)
    return copy_signals(source), target, protocol


def _split_dataset(
    dataset: Dataset,
    subject: str,
    session: Any,
    protocol: str | None,
    source_sessions: Sequence[str],
) -> tuple[Recordings, Recordings, str]:
    """Like `source_and_target`, but the source's X may be `JoinedTrials`."""
    dataset.check_subject(subject)
    recordings = dataset.load(subject)
    session = recordings.sessions[-1] if session is None else str(session)
    check_choice(f"session of subject {subject}", session, recordings.sessions)
    protocol = choose_protocol(dataset, subject, recordings.sessions, protocol)
    if protocol == "cross-session":
        sources = [recordings.view(recordings.session != session)]
    else:
        sources = [dataset.load(other) for other in dataset.subjects if other != subject]
    if source_sessions:
        available = sort_names(name for part in sources for name in part.sessions)
        label = f"source_sessions, for subject {subject}'s session {session},"
        for name in source_sessions:
            check_choice(label, name, available)
        masks = [np.isin(part.session, source_sessions) for part in sources]
        sources = [part.view(mask) for part, mask in zip(sources, masks, strict=True) if mask.any()]
    target = recordings.view(recordings.session == session)
    source, target = match_source_and_target(sources, target)
    if len(source.classes) > 1 and target.classes != source.classes:
        raise ValueError(
            f"The target (subject {subject}, session {session}) has {len(target)} trial(s) of the "
            f"classes {list(target.classes)}, but scoring needs the source's classes "
            f"{list(source.classes)}. TSMNetClassifier predicts without target labels."
        )
    check_no_overlap(source, target)
    return source, target, protocol
