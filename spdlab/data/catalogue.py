"""Data sets by name: their subjects, their description, and how to load one subject."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from spdlab.data import emg, moabb_loader, myo, recipes, simulated
from spdlab.data.download.transfer import DownloadInfo, DownloadRequiredError
from spdlab.data.io.files import read_recordings
from spdlab.data.io.selection import select_array_channels
from spdlab.data.preprocessing import EpochingConfig, check_classes_present, preprocess_trials
from spdlab.data.recordings import Recordings, sort_names
from spdlab.data.validation import as_unique_names, check_choice, format_settings


@dataclass(frozen=True, eq=False)
class Dataset:
    """Subjects whose recordings can be loaded, as `open_dataset` and `as_dataset` return.

    Attributes
    ----------
    name : str
    kind : str
        The description that is shown beside every result, such as "simulated EEG".
    subjects : tuple of str
    load : callable
        Maps a subject to the `Recordings` of all their sessions.
    sessions : tuple of str or None
        The sessions, if all subjects have the same and they are known without loading.
    download : DownloadInfo or None
        The size and licence, if the data set must be downloaded.
    private : bool
        If true, nothing derived from the data set is written to the cache.
    size : int
        The bytes of recordings that are held in memory.
    preprocessing : str
        The options given to `open_dataset`, as the result rows record them.
    """

    name: str
    kind: str
    subjects: tuple[str, ...]
    load: Callable[..., Recordings]
    sessions: tuple[str, ...] | None = None
    download: DownloadInfo | None = None
    private: bool = False
    size: int = 0
    preprocessing: str = ""
    _loaded_sessions: dict[str, tuple[str, ...]] = field(default_factory=dict, init=False)

    def check_subject(self, subject: str) -> None:
        """Raise a ValueError unless `subject` is one of `subjects`."""
        check_choice(f"subject of {self.name}", subject, self.subjects)

    def sessions_of(self, subject: str) -> tuple[str, ...]:
        """Return one subject's sessions, loading the recordings once if necessary."""
        self.check_subject(subject)
        if subject not in self._loaded_sessions:
            self._loaded_sessions[subject] = self.sessions or self.load(subject).sessions
        return self._loaded_sessions[subject]


_TWO_SESSIONS, _EMG = ("1", "2"), "real forearm EMG, not EEG"
_MYO = Dataset("myo", _EMG, myo.SUBJECTS, myo.load_myo, download=myo.DOWNLOAD)
_DATASETS = (
    Dataset("simulated", "simulated EEG", simulated.SUBJECTS, simulated.simulate, _TWO_SESSIONS),
    Dataset("emg", _EMG, tuple(emg.SUBJECT_CODES), emg.load_emg, _TWO_SESSIONS),
    _MYO,
    replace(_MYO, name="myo-even", kind="real forearm EMG, rest subsampled", load=myo.load_even),
)
BUILT_IN = {dataset.name: dataset for dataset in _DATASETS}
OFFLINE = {dataset.name: dataset for dataset in _DATASETS if not dataset.download}
NAMES = (*BUILT_IN, *recipes.RECIPES)


def as_dataset(recordings: Recordings, name: str = "recordings", private: bool = False) -> Dataset:
    """Wrap your own recordings as a data set.

    Parameters
    ----------
    recordings : Recordings
    name : str
        The value of the `dataset` column in result rows.
    private : bool
        If true, no model trained on the recordings is written to the cache.

    Returns
    -------
    Dataset
    """
    load, size = partial(_select_subject, recordings), recordings.X.nbytes
    return Dataset(name, "own recordings", recordings.subjects, load, private=private, size=size)


def open_dataset(
    *names: str | Path,
    classes: Sequence[str] | None = None,
    band: Sequence[float] | None = None,
    window: Sequence[float] | None = None,
    resample: float | None = None,
    cohort: Sequence[int | str] | None = None,
    download: bool = True,
    repair: bool = False,
    channels: Sequence[str] | None = None,
    stim_channel: str | None = None,
    design: str | Path | None = None,
) -> Dataset:
    """Open a data set by name, or read one from files.

    Parameters
    ----------
    *names : str or Path
        A built-in name, a MOABB motor-imagery name, or the paths of one or more files.
    classes : sequence of str, optional
        The classes or events to include.
    band : (low, high), optional
        The pass band in Hz.
    window : (start, end), optional
        The trial window in seconds from each event, for continuous signals.
    resample : float, optional
        The new sampling frequency in Hz.
    cohort : sequence, optional
        The subjects to include, both as targets and as sources.
    download, repair : bool
        Whether to download missing files, and to download corrupt files again.
    channels : sequence of str, optional
        The channels to use. By default, bad and auxiliary channels are excluded.
    stim_channel : str, optional
        The trigger channel of continuous files. Its events replace the annotations.
    design : str or Path, optional
        Each file's subject and session: a pattern for the file names, such as
        "S{subject}R{session}", or a CSV file with the columns `file`, `subject` and `session`.

    Returns
    -------
    Dataset
    """
    name, subjects = str(names[0]), as_unique_names(cohort)
    band, window = (None if pair is None else tuple(map(float, pair)) for pair in (band, window))
    classes, channels = as_unique_names(classes) or None, as_unique_names(channels) or None
    config = EpochingConfig(classes, band, window, resample, channels, stim_channel)
    if len(names) > 1 or Path(name).suffix:
        recordings = read_recordings(*names, config=config, design=design)
        check_classes_present(recordings.y, config.classes or ())
        dataset = as_dataset(recordings, "+".join(Path(path).name for path in names))
    elif design is not None:
        raise ValueError(f"design applies to your own files only, got the data set {name}.")
    elif name.lower() in BUILT_IN:
        dataset = BUILT_IN[name.lower()]
        options = {"download": download, "repair": repair} if dataset.download else {}
        load = partial(dataset.load, **options)
        dataset = replace(dataset, load=partial(_load_and_preprocess, load, config))
    else:
        recipe = recipes.find_recipe(name, NAMES).apply_config(config)
        load = partial(moabb_loader.load_subject, recipe, download=download, repair=repair)
        remaining = replace(config, **dict.fromkeys(recipes.OPTIONS))  # MOABB applies the others
        load = partial(_load_and_preprocess, load, remaining)
        subjects = subjects or recipe.subjects  # a cohort may exceed the recipe's default subjects
        dataset = Dataset(name, "real EEG", subjects, load, download=recipe.download)
    for subject in subjects:
        dataset.check_subject(subject)
    subjects = sort_names(subjects or dataset.subjects)
    return replace(dataset, subjects=subjects, preprocessing=format_settings(config))


def find_missing_subjects(name: str, cohort: Sequence[str] | None = None) -> list[str]:
    """Return the subjects whose files are missing or corrupt, without downloading anything."""
    dataset, missing = open_dataset(name, cohort=cohort, download=False, repair=True), []
    for subject in dataset.subjects:
        try:
            dataset.load(subject)
        except DownloadRequiredError:
            missing.append(subject)
    return missing


def _select_subject(recordings: Recordings, subject: str) -> Recordings:
    return recordings.view(recordings.subject == subject)


def _load_and_preprocess(load: Callable, config: EpochingConfig, subject: str) -> Recordings:
    recordings = load(subject)
    if config.channels:
        recordings = select_array_channels(recordings, config.channels)
    check_classes_present(recordings.y, config.classes or ())
    return preprocess_trials(recordings, config)
