"""NumPy archives of plain arrays, and recordings in that format. Nothing is ever unpickled."""

import re
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from spdlab.data.io.errors import MAX_BYTES, check_file_size, report_read_errors
from spdlab.data.io.writing import write_atomically
from spdlab.data.recordings import Recordings, from_arrays

KEY_PATTERNS = {  # each argument of `from_arrays`, and the array names that are accepted for it
    "X": "x",
    "y": "y",
    "subject": "(sub|subj|subject|participant)(s|ids?|names?)?",
    "session": "(ses|sess|session|domain)(s|ids?|names?)?",
    "sfreq": "sfreq|fs|srate|sampl(e|ing)(rate|freq|frequency)",
    "channels": "(ch|chan|channel|electrode)(s|names?|labels?)",
    "block": "blocks?",
    "tmin": "tmin",
}


def read_arrays(
    path: str | Path, select: Callable[[str], object] = bool, limit: int = MAX_BYTES
) -> dict[str, np.ndarray]:
    """Read the arrays of an .npz file whose names `select` accepts."""
    file, arrays = Path(path), {}
    with file.open("rb") as stream:
        with report_read_errors(file):
            archive = zipfile.ZipFile(stream)
        check_file_size(file.name, sum(member.file_size for member in archive.infolist()), limit)
        for member in archive.namelist():
            if select(name := member.removesuffix(".npy")):
                with report_read_errors(file):
                    arrays[name] = _read_member(archive, member)
    return arrays


def _read_member(archive: zipfile.ZipFile, member: str) -> np.ndarray:
    try:
        return np.lib.format.read_array(archive.open(member), allow_pickle=False)
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        raise ValueError(f"{member} holds pickled objects. Save text with .astype(str).") from error


def write_arrays(path: str | Path, arrays: Mapping[str, Any]) -> None:
    with write_atomically(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def save_recordings(recordings: Recordings, path: str | Path) -> None:
    """Write recordings atomically to an .npz file that `read_recordings` reads.

    Parameters
    ----------
    recordings : Recordings
    path : str or Path
    """
    write_arrays(path, to_arrays(recordings))


def to_arrays(recordings: Recordings) -> dict[str, Any]:
    """Return the arguments of `from_arrays`, without a subject or session that was defaulted."""
    arrays = {key: getattr(recordings, key) for key in KEY_PATTERNS}
    omitted = {key for key in recordings.unnamed if set(arrays[key]) == {"1"}}
    return {key: array for key, array in arrays.items() if array is not None and key not in omitted}


def read_npz(file: Path, limit: int) -> Recordings:
    arrays: dict[str, np.ndarray] = {}
    stored = read_arrays(file, _match_key, limit)
    for name in sorted(stored, key=lambda name: name not in KEY_PATTERNS):  # exact names first
        if (key := _match_key(name)) in arrays and key not in stored:
            raise ValueError(f"Two arrays could be {key}, one of them {name}. Rename one.")
        arrays.setdefault(key, stored[name])
    if missing := [key for key in ("X", "y") if key not in arrays]:
        raise ValueError(f"Expected arrays named X and y, but there is no {' or '.join(missing)}.")
    check_file_size(file.name, 4 * arrays["X"].size, limit)  # in float32
    return from_arrays(**arrays)


def _match_key(name: str) -> str:
    """Return the key whose pattern matches an array's name, or ""."""
    letters = re.sub("[-_ ]", "", name).lower()
    return next((key for key, regex in KEY_PATTERNS.items() if re.fullmatch(regex, letters)), "")
