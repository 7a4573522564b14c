from functools import cache

import numpy as np
from scipy.io import savemat

from spdlab import study
from spdlab.cli import main
from spdlab.data import simulate
from spdlab.tsmnet import Training

SIGN_IN_PAGE = b"<!DOCTYPE html><html>Please sign in</html>"


def run_download(name, subject):
    main(["download", name, "--subjects", subject])


def write_session(directory, subject, letter, gain=1.0):
    """Simulated trials of 5 s at 512 Hz, laid out as BNCI2015-001 is."""
    trials = simulate(8, seed=ord(letter), n_trials=20, n_times=1280)[:20]
    signal = np.pad(np.hstack(trials.X).repeat(2, axis=1).T, [(1024, 1024), (0, 0)])
    data = {
        "X": gain * signal,
        "trial": 1025 + 2560 * np.arange(20),
        "y": 2 - trials.labels,
        "fs": 512,
        "classes": np.array(["right hand", "both feet"], dtype=object),
    }
    path = directory / f"MNE-bnci-data/~bci/database/001-2015/S{subject:02d}{letter}.mat"
    path.parent.mkdir(parents=True, exist_ok=True)
    savemat(path, {"data": data})
    return path


def load_offline(name, subject):
    return study.open_dataset(name, download=False).load(subject)


@cache
def compare_files(*paths):
    transfer = study.prepare(study.open_dataset(*paths), training=Training(max_epochs=15))
    return study.compare(transfer, 0.5)


def get_predictions(*paths):
    return {
        method: outcome.logits.argmax(1).tolist()
        for method, outcome in compare_files(*paths).outcomes.items()
    }
