"""Comparisons for subjects x sessions x seeds x ratios, in parallel."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import psutil
from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from spdlab.data.catalogue import Dataset, open_dataset
from spdlab.data.protocol import check_label_counts, check_ratio
from spdlab.data.validation import as_unique_names, check_choice
from spdlab.study.baselines import check_baselines, fit_baselines
from spdlab.study.comparison import run_comparisons
from spdlab.study.methods import Methods, resolve_methods
from spdlab.study.threads import use_single_thread
from spdlab.study.transfer import MODELS, choose_protocol, prepare
from spdlab.tsmnet.training import DEFAULT_TRAINING, Training

type Names = Sequence[int | str] | None


def infer_design(
    dataset: Dataset, subjects: Names, protocol: str | None, sources: Names, targets: Names
) -> dict[str, tuple[str, Sequence[str]]]:
    """Return each target subject's protocol and target sessions, for the arguments of `sweep`."""
    design: dict[str, tuple[str, Sequence[str]]] = {}
    for subject in as_unique_names(subjects) or dataset.subjects:
        sessions = dataset.sessions_of(subject)
        chosen = choose_protocol(dataset, subject, sessions, protocol)
        excluded = as_unique_names(sources) if chosen == "cross-session" else ()
        if not (available := [name for name in sessions if name not in excluded]):
            raise ValueError(f"source_sessions {excluded} leave subject {subject} no target.")
        for name in as_unique_names(targets):
            check_choice(f"target_sessions of subject {subject}", name, available)
        design[subject] = chosen, as_unique_names(targets) or available
    return design


@use_single_thread()
def sweep(
    dataset: Dataset | str = "simulated",
    subjects: Names = None,
    ratios: Sequence[float] | None = None,
    seeds: Sequence[int] = (0,),
    *,
    protocol: str | None = None,
    majority: str | None = None,
    methods: Methods | None = None,
    labels_per_class: Sequence[int] | int = 0,
    baselines: Mapping[str, Any] | None = None,
    source_sessions: Names = None,
    target_sessions: Names = None,
    model: str = "tsmnet",
    training: Training = DEFAULT_TRAINING,
    n_jobs: int = -1,
    progress: bool = False,
    **options: object,
) -> pd.DataFrame:
    """Run `prepare` and `compare` with each session of each subject as the target.

    Folds run on joblib's active backend, and the rows do not depend on the number of workers.
    Each model is cached once it is trained, so an interrupted sweep repeats no finished training.

    Parameters
    ----------
    dataset : Dataset or str
    subjects : sequence, optional
        The target subjects. By default, all.
    ratios : sequence of float, optional
        By default, the default of `compare`, and 1.
    seeds : sequence of int
    protocol, source_sessions, model, training
        As in `prepare`.
    majority, methods, baselines, **options
        As in `compare`.
    labels_per_class : int or sequence of int
        As in `compare`. The supervised calibrations have no rows at 0.
    target_sessions : sequence, optional
        By default all, except the `source_sessions` of a cross-session protocol.
    n_jobs : int
        The number of workers. -1 uses every core for which there is enough memory.
    progress : bool
        Show a progress bar.

    Returns
    -------
    DataFrame
        One result row per subject, session, seed, ratio, number of labels and method.
    """
    ratio_list = [] if ratios is None else np.ravel(ratios).tolist()
    check_ratio(ratio_list)
    check_choice("model", model, MODELS)
    label_counts = np.ravel(labels_per_class).tolist() or [0]
    check_label_counts(label_counts)
    functions = resolve_methods(methods, options, any(label_counts))
    check_baselines(baselines, functions)
    if n_jobs == 0:
        raise ValueError("n_jobs must be positive, or -1 for all cores, got 0.")
    dataset = dataset if isinstance(dataset, Dataset) else open_dataset(dataset)
    sources = as_unique_names(source_sessions)
    design = infer_design(dataset, subjects, protocol, source_sessions, target_sessions)
    folds = [
        (subject, seed, session)
        for subject, (_, sessions) in design.items()
        for session in sessions
        for seed in dict.fromkeys(np.ravel(seeds).tolist())
    ]

    def run_fold(fold: tuple[str, int, str]) -> list[dict[str, Any]]:
        transfer = prepare(dataset, *fold, protocol, training, model=model, source_sessions=sources)
        with use_single_thread():
            shared = majority, functions, label_counts, fit_baselines(transfer, baselines)
            fold_ratios = dict.fromkeys(ratio_list or [transfer.usual_ratio, 1.0])
            runs = (run for r in fold_ratios for run in run_comparisons(transfer, r, *shared))
            return [row for run in runs for row in run.rows()]

    if n_jobs == -1 and dataset.size:  # the workers share the signals, but not features or copies
        max_workers = psutil.virtual_memory().available // (2 * dataset.size) - 1
        n_jobs = n_jobs if max_workers >= cpu_count() else max(1, max_workers)
    # loky replaces a worker whose memory has grown by 300 MB, as after loading a data set.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs", UserWarning)
    # Workers map large arrays copy-on-write, because torch warns about read-only ones.
    results = Parallel(n_jobs, return_as="generator", mmap_mode="c")(map(delayed(run_fold), folds))
    # The delay hides the bar until a fold completes, so that an early error is the only output.
    results = tqdm(results, "Sweep", len(folds), unit="fold", disable=not progress, delay=0.01)
    return pd.DataFrame([row for rows in results for row in rows])
