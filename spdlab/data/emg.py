"""Real forearm EMG of hand signs, recorded by Marius Guerard and shipped with geomstats."""

from functools import cache
from importlib.metadata import distribution

import numpy as np

from spdlab.data.recordings import Recordings, from_arrays
from spdlab.data.validation import check_choice

SUBJECT_CODES = {"1": "mg", "2": "rr"}  # each subject's name in the file
CHANNELS = [f"c{index}" for index in range(8)]
WINDOW_SAMPLES = 250


def load_emg(subject: int | str = 1) -> Recordings:
    """Load both sessions of one subject of the `emg` data set: real forearm EMG, not EEG.

    Parameters
    ----------
    subject : {1, 2}

    Returns
    -------
    Recordings
        Four hand signs with 144 windows per sign and session, so X has shape (1152, 8, 250).
    """
    check_choice("subject", str(subject), SUBJECT_CODES)
    return _read_windows().of_subject(str(subject))


@cache
def _read_windows() -> Recordings:
    import pandas as pd  # slow to import, and the other data sets do not need it

    # Importing geomstats is slow and fails with recent NumPy, so only its file is located.
    path = distribution("geomstats").locate_file("geomstats/datasets/data/emg/emg.csv")
    dtypes = {"time": "int32", "label": "category", "exp": "category"}
    table = pd.read_csv(str(path), dtype=dtypes | dict.fromkeys(CHANNELS, "int16"))
    condition = table[["label", "exp"]]
    blocks = (condition != condition.shift()).any(axis=1).cumsum()  # one uninterrupted sign each
    subjects = {code: subject for subject, code in SUBJECT_CODES.items()}

    windows, metadata, sfreqs = [], [], []
    for block, rows in table[table.label != "rest"].groupby(blocks):
        code, session = rows.exp.iloc[0].split("_s")
        count = len(rows) // WINDOW_SAMPLES
        signal = rows[CHANNELS].to_numpy()[: count * WINDOW_SAMPLES]
        windows.append(signal.reshape(count, WINDOW_SAMPLES, -1).mT)
        metadata += [(rows.label.iloc[0], subjects[code], session, block)] * count
        sfreqs.append(1000 * (len(rows) - 1) / np.ptp(rows.time))  # time is in milliseconds
    y, subject, session, block = np.array(metadata).T
    sfreq = round(np.median(sfreqs))
    return from_arrays(np.concatenate(windows), y, subject, session, sfreq, CHANNELS, block)
