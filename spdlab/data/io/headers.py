"""Header checks that MNE does not make: truncation, gaps, and references to other files."""

import gzip
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from spdlab.data.io.errors import check_file_size, check_same_directory, report_read_errors


class FifHeader(NamedTuple):
    continuations: list[Path]  # the further parts of a split file
    size: int  # of all parts, uncompressed
    is_continuous: bool


def inspect_fif(file: Path, limit: int) -> FifHeader | None:
    """Follow the parts of a FIF file, and raise if one is truncated or they exceed `limit`."""
    if not file.name.lower().endswith((".fif", ".fif.gz")):
        return None
    from mne._fiff.open import _get_next_fname, fiff_open
    from mne.io.constants import FIFF

    parts, part, size = list[Path](), file.absolute(), 0
    while part is not None:
        check_same_directory(file, [part])
        if part in parts:
            raise ValueError(f"{file.name} has a circular reference to its part {part.name}.")
        parts.append(part)
        with report_read_errors(file):
            size += _measure_uncompressed_size(part, limit)
        check_file_size(file.name, size, limit)
        with report_read_errors(file):
            stream, tree, tags = fiff_open(part, verbose="error")
            with stream:
                part = _get_next_fname(stream, part, tree)
        counts = Counter(tag.kind for tag in tags)
        if open_blocks := counts[FIFF.FIFF_BLOCK_START] - counts[FIFF.FIFF_BLOCK_END]:
            raise ValueError(f"{parts[-1].name} is truncated: {open_blocks} block(s) do not end.")
    return FifHeader(parts[1:], size, FIFF.FIFF_DATA_BUFFER in counts)


def _measure_uncompressed_size(file: Path, limit: int) -> int:
    if file.suffix != ".gz":
        return file.stat().st_size
    with gzip.open(file) as stream:
        return stream.seek(limit + 1)  # decompresses no further than the limit


def read_brainvision_fields(file: Path) -> dict[str, str]:
    """Return the fields of a .vhdr file that name its other files and declare its length."""
    pattern = r"(?im)^\s*(DataFile|MarkerFile|DataPoints)\s*[=:](.*)"
    matches = re.findall(pattern, file.read_text("latin-1"))
    check_same_directory(file, [file.parent / value.strip() for _, value in matches])
    return {key.lower(): value.strip() for key, value in matches}


def is_epoched_eeglab(file: Path) -> bool:
    """Return whether a .set file holds trials, and check the path of its signal file."""
    from pymatreader import read_mat

    with report_read_errors(file):
        fields = read_mat(file)
        fields = fields.get("EEG", fields)
        trial_count, data = fields["trials"], fields["data"]
    check_same_directory(file, [file.parent / data] if isinstance(data, str) else [])
    return bool(trial_count > 1)


def check_timeline(file: Path, sample_count: int, sfreq: float) -> None:
    """Raise if the `sample_count` that MNE found is less than declared, or has unmarked gaps."""
    import edfio
    import mne

    declared, actual = 0.0, sample_count / sfreq
    if file.suffix.lower() in (".edf", ".bdf"):
        with file.open("rb") as stream:
            header = stream.read(256).replace(b"\0", b" ")
        declared = float(header[236:244]) * float(header[244:252])  # records x their duration
        if header[192:197] in (b"EDF+D", b"BDF+D"):
            with report_read_errors(file):
                read = edfio.read_edf if header[192:195] == b"EDF" else edfio.read_bdf
                is_continuous = read(file).is_continuous
            if not is_continuous:  # MNE would join the segments, but not move the annotations
                raise ValueError(f"{file.name} is discontinuous. Export each segment separately.")
    elif file.suffix.lower() == ".vhdr":
        fields = read_brainvision_fields(file)
        declared = float(fields.get("datapoints") or 0) / sfreq
        for markers in (file.parent / fields.get("markerfile", ""), file.with_suffix(".vmrk")):
            if markers.is_file():  # one late marker is common, so take the last but one, less 1 s
                onsets = sorted(mne.read_annotations(markers, sfreq).onset)
                declared = max([declared, *(onset - 1 for onset in onsets[-2:-1])])
                break
    if declared > actual + 1 / sfreq:
        raise ValueError(
            f"{file.name} is truncated: it declares {declared:g} s, but holds {actual:g} s."
        )
