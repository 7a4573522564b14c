"""Peak memory on simulated files just under the size limits. Needs 24 GB of RAM, 8 GB of disk."""

from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import numpy as np

from benchmarks.harness import measure_script

INFO = mne.create_info(128, 256, "eeg")
COMPARE_SCRIPT = """
import sys
from spdlab import study
from spdlab.tsmnet import Training
path, subject, model = sys.argv[1:]
transfer = study.prepare(study.open_dataset(path), subject, training=Training(2), model=model)
study.compare(transfer, ratio=1)
"""
READ_SCRIPT = """
import sys
from spdlab import study
window = (0, 3) if "raw" in sys.argv[1] else None
study.open_dataset(*sys.argv[1:], band=(8, 32), window=window)
"""


def simulate_dense_trials(n_trials, n_times=768):
    """Return `n_trials` independent trials of 128 channels, and their labels."""
    rng, y = np.random.default_rng(0), np.arange(n_trials) % 2
    mixing = rng.standard_normal((128, 13), np.float32)
    X = rng.standard_normal((n_trials, 128, n_times), np.float32)
    for trial, label in zip(X, y, strict=True):
        sources = rng.standard_normal((13, n_times), np.float32)
        sources[label] *= 1.2
        trial += mixing @ sources
    return X, y


def write_subjects(path):
    """Write 100 subjects. An outlier trial and a flat channel force a copy of the source."""
    X, y = simulate_dense_trials(20_000)
    subject = np.arange(len(X)) // 200
    X[0] *= 100
    X[subject == 50, 3] = 0
    np.savez(path, X=X, y=y, subject=subject)


def write_sessions(path):
    X, y = simulate_dense_trials(12_200, 1250)
    np.savez(path, X=X, y=y, session=np.arange(len(X)) // (len(X) // 2))


def write_epochs(path):
    """Write one Epochs file, and 19 hard links to it."""
    X, y = simulate_dense_trials(1000)
    events = np.c_[np.arange(len(y)), 0 * y, y]
    mne.EpochsArray(X, INFO, events).save(path)
    for index in range(19):
        path.with_name(f"{index}-epo.fif").hardlink_to(path)


def write_raw(path):
    X, y = simulate_dense_trials(10_000)
    raw = mne.io.RawArray(np.concatenate(X, 1, dtype=float), INFO)
    raw.set_annotations(mne.Annotations(3 * np.arange(len(y)), 0, y)).save(path)


CASES = {  # (write_input, file name, target subject or None to measure reading only)
    "7.9 GB: 100 subjects of 200 trials, 128 channels": (write_subjects, "a.npz", "50"),
    "7.8 GB: two sessions of 6,100 trials, 128 channels": (write_sessions, "a.npz", "1"),
    "7.9 GB in 20 Epochs files": (write_epochs, "a-epo.fif", None),
    "8 hours of 128 channels, 7.9 GB in float64": (write_raw, "a_raw.fif", None),
}


def main() -> None:
    mne.set_log_level("error")
    print("| Input | Work | Minutes | Peak (GB) |\n|---|---|---|---|")
    for name, (write_input, file_name, subject) in CASES.items():
        with TemporaryDirectory() as directory:
            path = Path(directory, file_name)
            with get_context("fork").Pool(1) as pool:  # the child releases its memory on exit
                pool.apply(write_input, [path])
            if subject:
                models = ("tangent", "tsmnet")
                tasks = {model: (COMPARE_SCRIPT, path, subject, model) for model in models}
            elif write_input is write_raw:  # MNE finds a split file's other parts from the first
                tasks = {"reading": (READ_SCRIPT, path)}
            else:
                tasks = {"reading": (READ_SCRIPT, *Path(directory).iterdir())}
            for task, arguments in tasks.items():
                seconds, peak_gb, _ = measure_script(*arguments, cache_directory=directory)
                print(f"| {name} | {task} | {seconds / 60:.1f} | {peak_gb:.1f} |", flush=True)


if __name__ == "__main__":
    main()
