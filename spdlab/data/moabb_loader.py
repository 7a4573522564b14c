"""Load public data sets through MOABB, offline if possible, and with verified downloads.

MOABB takes seconds to import, so it is imported only when a file has to be read.
"""

import filecmp
import os
from collections.abc import Iterator, MutableMapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from spdlab.data.cache import compute_fingerprint, load_or_compute
from spdlab.data.download import transfer
from spdlab.data.download.offline_guard import NetworkBlocked, OfflineGuard, active_guard
from spdlab.data.io.epochs import from_moabb
from spdlab.data.io.npz import read_arrays, to_arrays, write_arrays
from spdlab.data.preprocessing import check_band
from spdlab.data.recipes import Recipe
from spdlab.data.recordings import Recordings, from_arrays
from spdlab.data.validation import check_choice

type LoadResult = tuple[Recordings, list[Path]]  # with the files that were read

# These say nothing about the content of the file that was being read.
ENVIRONMENT_ERRORS = ImportError, MemoryError, PermissionError, AttributeError, NameError, Warning

_override_lock = Lock()  # `_configure_moabb` changes process-wide state


def load_subject(recipe: Recipe, subject: str, download: bool, repair: bool) -> Recordings:
    """Return one subject's trials in microvolts, cached while their files are unchanged."""

    def hash_file_stats(files: list[Path]) -> str:
        return compute_fingerprint([(s.st_size, s.st_mtime_ns) for s in map(Path.stat, files)])

    def save_entry(entry: LoadResult, path: Path) -> None:
        recordings, files = entry
        provenance = {"files": np.array(files, str), "file_stats": hash_file_stats(files)}
        provenance["notes"] = np.array(recordings.notes, str)
        write_arrays(path, to_arrays(recordings) | provenance)

    def load_entry(path: Path) -> LoadResult:
        arrays = read_arrays(path)
        files = [Path(name) for name in arrays.pop("files")]
        if hash_file_stats(files) != arrays.pop("file_stats"):
            raise ValueError(f"The files of {recipe.code} have changed.")
        notes = arrays.pop("notes").tolist()
        return from_arrays(**arrays).add_notes(*notes), files

    def load_files() -> LoadResult:
        with suppress(NetworkBlocked, *[transfer.CorruptFileError] * repair):
            return _run_loader(recipe, subject, online=False)
        if not download:
            raise transfer.DownloadRequiredError(f"{recipe.code} subject {subject} is not on disk.")
        return _download_subject(recipe, subject, repair)

    versions = version("moabb"), version("mne")
    key = compute_fingerprint(recipe, subject, _get_data_directories(), versions)
    return load_or_compute(key, load_files, save_entry, load_entry)[0]


def _download_subject(recipe: Recipe, subject: str, repair: bool) -> LoadResult:
    transfer.get_data_directory().mkdir(parents=True, exist_ok=True)
    replaced: set[Path] = set()
    load = partial(_run_loader, recipe, subject, online=True)
    while True:
        try:
            return transfer.retry_transfer(load, f"{recipe.code} subject {subject}")
        except transfer.CorruptFileError as error:
            if not repair or error.file in replaced:
                raise
            replaced.add(error.file)
            # MOABB would restore the file from its link or copy in the mirror's directory.
            mirrored = [p for d in _get_data_directories() for p in Path(d).glob("NEMAR/**/*")]
            copies = [path for path in mirrored if filecmp.cmp(path, error.file, shallow=False)]
            for file in {error.file, *copies}:
                file.replace(f"{file}.damaged")  # kept, in case a user edited it


def _run_loader(recipe: Recipe, subject: str, online: bool) -> LoadResult:
    from sklearn.preprocessing import FunctionTransformer

    dataset, subject_id, paradigm = _build_paradigm(recipe, subject)
    guard, runs = OfflineGuard(online, _get_data_directories()), []
    if not online and not any(map(os.path.isdir, guard.directories)):
        raise NetworkBlocked

    def record_run(raw: Any) -> Any:  # MOABB has read every file by the first call
        runs.append(raw.n_times)
        return raw

    (pipeline,) = paradigm.make_process_pipelines(dataset, return_epochs=True)
    pipeline.steps.insert(0, (pipeline.steps[0][0], FunctionTransformer(record_run)))
    repair_arguments = f"{recipe.code} --subjects {subject}"
    try:
        with _configure_moabb(guard), _select_provider(dataset, subject_id, guard):
            result = paradigm.get_data(dataset, [subject_id], True, process_pipelines=[pipeline])
    except Exception as error:  # every data set has its own reader, with its own exceptions
        files = _verify_opened_files(guard, repair_arguments)
        if guard.used_network and isinstance(error, OSError):
            raise  # for `retry_transfer`
        unverified = [file for file in files if not transfer.get_checksum(file.name)]
        if unverified and not runs and not isinstance(error, ENVIRONMENT_ERRORS):
            raise transfer.CorruptFileError(unverified[-1], repair_arguments) from error
        raise ValueError(f"Could not load {recipe.code} subject {subject}: {error!r}") from error
    files = _verify_opened_files(guard, repair_arguments)
    recordings, (start, end) = from_moabb(*result), recipe.window
    if end is not None:  # MNE's window includes its end point, which adds one sample
        sample_count = round((end - start) * result[0].info["sfreq"])
        recordings = replace(recordings, X=recordings.X[..., :sample_count].copy())
    return recordings, files


def _build_paradigm(recipe: Recipe, subject: str) -> tuple[Any, Any, Any]:
    """Return MOABB's data set, its identifier of the subject, and the paradigm."""
    import moabb.datasets
    from moabb.paradigms import MotorImagery

    dataset, classes = getattr(moabb.datasets, recipe.code)(), sorted(recipe.classes)
    if recipe.code == "PhysionetMI" and not recipe.needs_feet_runs:
        dataset.feet_runs = []  # halves the download
    for name in classes:
        check_choice(f"classes of {recipe.code}", name, dataset.event_id)
    subject_ids = {str(subject_id): subject_id for subject_id in dataset.subject_list}
    check_choice(f"subject of {recipe.code}", subject, subject_ids)
    check_band(recipe.band, dataset.metadata.acquisition.sampling_rate)
    options = len(classes), *recipe.band, classes, *recipe.window
    return dataset, subject_ids[subject], MotorImagery(*options, resample=recipe.resample)


@contextmanager
def _configure_moabb(guard: OfflineGuard) -> Iterator[None]:
    import joblib
    import mne
    import pooch
    from moabb.datasets import download

    with (
        _override_lock,
        _override_items(os.environ, MNE_DATA=guard.directories[0]),  # or MOABB configures MNE
        # MOABB's own downloader verifies neither certificates nor checksums.
        _override_items(vars(download), choose_downloader=transfer.VerifyingDownloader),
        _override_items(vars(pooch.get_logger()), disabled=not guard.allow_network),
        joblib.parallel_config("sequential"),  # stay on the guarded thread
        mne.use_log_level("error"),
        active_guard.set(guard),
    ):
        yield


def _select_provider(dataset: Any, subject_id: Any, guard: OfflineGuard) -> AbstractContextManager:
    """Use MOABB's mirror only if the subject is in its local store, after one attempt to fetch it.

    MOABB itself would query the mirror twice per load, even for upstream files on disk.
    """
    from moabb.datasets import download
    from moabb.utils import get_download_provider

    if dataset.nemar_id and (provider := get_download_provider()) != "upstream":
        store = download.nemar_store(dataset.code, dataset.nemar_id)
        template = dataset.nemar_subject_template or "{subject}"
        aliases = [subject_id, template.format(subject=subject_id)]
        if guard.allow_network and not download.nemar_sourcedata_is_local(store, aliases):
            with suppress(*[download.NemarDownloadError] * (provider == "auto")):
                dataset.sourcedata_path(subject_id)
        if download.nemar_sourcedata_is_local(store, aliases):
            guard.allow_mkdir = True  # MOABB links the files from the store into its own layout
            return nullcontext()
    return _override_items(os.environ, MOABB_DOWNLOAD_PROVIDER="upstream")


@contextmanager
def _override_items(mapping: MutableMapping, **values: object) -> Iterator[None]:
    previous = {key: mapping[key] for key in values if key in mapping}
    mapping.update(values)
    try:
        yield
    finally:
        mapping.update(previous)
        for key in values.keys() - previous.keys():
            del mapping[key]


def _get_data_directories() -> tuple[str, ...]:
    """Return the data directories in MNE's configuration, with MNE_DATA first."""
    import mne

    specific = sorted(path for key, path in mne.get_config().items() if "MNE_DATASETS_" in key)
    paths = transfer.get_data_directory(), *specific
    return tuple(str(Path(path).expanduser().absolute()) for path in paths)


def _verify_opened_files(guard: OfflineGuard, repair_arguments: str) -> list[Path]:
    for file in (files := guard.get_opened_files()):
        if not transfer.is_intact(file, file.name):
            raise transfer.CorruptFileError(file, repair_arguments)
    return files
