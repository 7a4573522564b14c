"""The data sets that results are reported on, and the subjects used to tune hyperparameters."""

from dataclasses import replace
from pathlib import Path

from scipy.io import loadmat

from spdlab import study
from spdlab.data import concatenate, from_arrays, myo

EVALUATION_SEEDS = (4, 5, 6)  # not used to tune any hyperparameter
PHYSIONET_SUBJECTS = tuple(map(str, range(1, 13)))
DEVELOPMENT_SUBJECTS = {
    "simulated": (),  # tuned on other cohorts
    "emg": ("1",),
    "myo": myo.DEVELOPMENT,
    "myo-even": myo.DEVELOPMENT,
    "physionet": PHYSIONET_SUBJECTS,
    "physionet-late": PHYSIONET_SUBJECTS,
    "2b": ("1", "2", "3", "4", "5"),
}


def open_benchmark_dataset(name: str, data_directory: str | None = None) -> study.Dataset:
    """Open a built-in data set, "physionet-late", or "2b" from the files in `data_directory`."""
    if name == "2b":
        recordings = _read_competition_2b(Path(data_directory))
        return replace(study.as_dataset(recordings, name), kind="real EEG")
    if name == "physionet-late":  # the default window, delayed by 0.5 s
        return replace(study.open_dataset("physionet", window=(0.5, 3.5)), name=name)
    return study.open_dataset(name)


def _read_competition_2b(directory: Path):
    """Read BCI Competition IV 2b, from data/ in the GitHub repository virotosh/eegclassifier."""
    sessions = []
    for path in sorted(directory.glob("B0?0?[TE].mat")):
        mat, subject, session = loadmat(path), path.name[2], path.name[4]
        y = [("left_hand", "right_hand")[label - 1] for label in mat["label"].ravel()]
        sessions.append(from_arrays(mat["data"].T, y, subject, session, 250, ["C3", "Cz", "C4"]))
    return concatenate(sessions).add_notes("From a third party's epochs, not from MOABB's files.")
