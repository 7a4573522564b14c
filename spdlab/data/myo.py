"""Real forearm EMG of 40 people, from Aljaž Frančič's myo-readings-dataset (MIT).

In each one-minute file, a person alternates between rest and one gesture. So rest outnumbers each
gesture about ten to one: naturally occurring label shift.
"""

from pathlib import Path

import numpy as np

from spdlab.data.download.transfer import DownloadInfo, fetch_file, get_data_directory
from spdlab.data.recordings import Recordings, from_arrays, sort_names
from spdlab.data.validation import check_choice

COMMIT = "2630b1dd8b83b2fa386f06d536f64254ad541ac5"
URL = f"https://raw.githubusercontent.com/aljazfrancic/myo-readings-dataset/{COMMIT}/"
DOWNLOAD = DownloadInfo("myo-readings-dataset", 7.5, "MIT")

CLASSES = (
    "rest", "flexion", "extension", "radial_deviation",
    "ulnar_deviation", "pronation", "supination", "fist",
)  # fmt: skip
CHANNELS = [f"pod{number}" for number in range(1, 9)]  # in a ring around the forearm
SFREQ, HIGH_PASS_HZ = 200, 20
WINDOW_SAMPLES = 80
POST_CUE_SAMPLES, PRE_CUE_SAMPLES = 200, 120  # dropped after each cue, and before the next

# Settings may be chosen on these subjects. Results are reported on the other twenty.
DEVELOPMENT = (
    "6666", "10101", "12378", "14478", "21547", "26082", "35622", "41924", "45677", "45744",
    "48584", "54321", "55555", "60186", "66666", "75489", "78454", "78945", "95142", "99998",
)  # fmt: skip

# The SHA-256 of each file, by its path in the repository: hand/subject-session/gesture.txt.
# Five sessions are not listed, and so never read: 19999-2 and the three of 64917 have malformed
# lines, and the labels of 69069-1 do not match its file names.
_CHECKSUM_LINES = Path(__file__).with_name("myo-checksums.txt").read_text().splitlines()
CHECKSUMS = dict(line.split() for line in _CHECKSUM_LINES)


def _parse_subject_and_session(path: str) -> list[str]:
    return path.split("/")[1].split("-")


SUBJECTS = sort_names(_parse_subject_and_session(path)[0] for path in CHECKSUMS)


def load_myo(subject: int | str, download: bool = True, repair: bool = False) -> Recordings:
    """Load all valid sessions of one subject of the `myo` data set: real forearm EMG, not EEG.

    Parameters
    ----------
    subject : int or str
        One of `spdlab.data.myo.SUBJECTS`.
    download, repair : bool
        Whether to download missing files, and to download corrupt files again.

    Returns
    -------
    Recordings
        Windows of shape (8, 80). Each segment between two cues is one block.
    """
    check_choice("subject", str(subject), SUBJECTS)
    directory, segments = get_data_directory() / DOWNLOAD.title, []
    for path, checksum in CHECKSUMS.items():
        owner, session = _parse_subject_and_session(path)
        if owner == str(subject):
            fetch_file("myo", URL + path, directory / path, checksum, download, repair)
            segments += [(*segment, session) for segment in _read_segments(directory / path)]
    windows, labels, sessions = zip(*segments, strict=True)
    block = np.repeat(np.arange(len(segments)), list(map(len, windows)))
    X, y = np.concatenate(windows), np.array(labels)[block]
    return from_arrays(X, y, subject, np.array(sessions)[block], SFREQ, CHANNELS, block)


def load_even(subject: int | str, download: bool = True, repair: bool = False) -> Recordings:
    """Load the control `myo-even`, where rest is subsampled to the mean size of a gesture."""
    recordings = load_myo(subject, download, repair)
    kept = recordings.y != "rest"
    for mask in (recordings.session == session for session in recordings.sessions):
        rest, count = np.flatnonzero(mask & ~kept), (mask & kept).sum() // (len(CLASSES) - 1)
        kept[rest[np.linspace(0, len(rest) - 1, count).astype(int)]] = True
    return recordings[kept]


def _read_segments(file: Path) -> list[tuple[np.ndarray, str]]:
    """Return the windows (count, channels, time) and the class of each segment between cues."""
    from scipy.signal import butter, sosfiltfilt  # slow to import

    table = np.loadtxt(file, np.int16, delimiter=",")
    sos = butter(4, HIGH_PASS_HZ, "highpass", fs=SFREQ, output="sos")
    signal, cues = sosfiltfilt(sos, table[:, :8].T), np.flatnonzero(np.diff(table[:, 8])) + 1
    segments = []
    for start, end in zip([0, *cues], [*cues, len(table)], strict=True):
        stop = end - PRE_CUE_SAMPLES - WINDOW_SAMPLES + 1
        onsets = np.arange(start + POST_CUE_SAMPLES, stop, WINDOW_SAMPLES)
        windows = signal[:, onsets[:, None] + np.arange(WINDOW_SAMPLES)].swapaxes(0, 1)
        segments.append((windows, CLASSES[table[start, 8]]))
    return segments
