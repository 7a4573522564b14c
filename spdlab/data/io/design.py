"""Each file's subject and session: as the user states them, or from the file names."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spdlab.data.io.errors import report_read_errors
from spdlab.data.recordings import Recordings

KEYS = ("subject", "session")
ONE_SUBJECT_NOTE = (
    "The {} files name no subject, so they are taken as sessions of one person. "
    "If they are several people, name them like sub-1_ses-1, or give a design, such as "
    "--design 'S{{subject}}R{{session}}'."
)


def parse_design(design: str | Path | None, files: Sequence[Path]) -> list[dict[str, str]]:
    """Return what a name pattern or a CSV table states about each file."""
    if design is None:
        return [{} for _ in files]
    if str(design).lower().endswith((".csv", ".tsv")):
        return _read_design_table(Path(design), files)
    parts = re.split(r"\{(.*?)\}", str(design))  # alternately literal text and field names
    if not (fields := parts[1::2]) or sorted(fields) != sorted(set(fields) & set(KEYS)):
        raise ValueError(
            f"design must be a CSV file, or have {{subject}} or {{session}} once, got {design!r}."
        )
    parts[::2] = [re.escape(text).replace(r"\*", ".*?") for text in parts[::2]]
    parts[1::2] = [f"(?P<{field}>[^/]+?)" for field in fields]
    # The pattern covers the whole name, with or without suffixes, and may include directories.
    pattern = re.compile(f"(?:.*/)?{''.join(parts)}(?:\\.\\w+)*", re.IGNORECASE)
    matches = {file: pattern.fullmatch(file.absolute().as_posix()) for file in files}
    for file in (file for file, match in matches.items() if not match):
        raise ValueError(f"{file.name} does not match the design {design!r}. Use * for any text.")
    return [match.groupdict() for match in matches.values() if match]


def read_text_table(path: str | Path) -> Any:
    """Return a DataFrame of stripped text, from a UTF-8 file with any delimiter."""
    import pandas as pd  # slow to import

    options = {"dtype": str, "na_filter": False, "encoding": "utf-8-sig"}
    return pd.read_csv(path, sep=None, engine="python", **options).fillna("").map(str.strip)


def _read_design_table(path: Path, files: Sequence[Path]) -> list[dict[str, str]]:
    with report_read_errors(path):
        table = read_text_table(path).rename(columns=lambda name: name.strip().lower())
    if "file" not in table or not (keys := [key for key in KEYS if key in table]):
        raise ValueError(f"{path} needs the columns file, and subject or session: {list(table)}.")
    stated = []
    for file in files:
        name = f"/{file.absolute().as_posix()}"
        rows = table[[name.endswith(f"/{entry}") for entry in table["file"].str.replace("\\", "/")]]
        if len(rows) != 1 or not all(rows.iloc[0][keys]):
            raise ValueError(
                f"{path} needs one complete row for {file.name}, got {len(rows)} row(s)."
            )
        stated.append(rows.iloc[0][keys].to_dict())
    return stated


def name_recordings(
    parts: Sequence[Recordings], files: Sequence[Path], stated: Sequence[dict[str, str]]
) -> list[Recordings]:
    """Fill in subjects and sessions from the design, from BIDS entities, or from the file names."""
    parts = list(map(_apply_names, parts, files, stated, strict=True))
    stems = [re.sub(r"(?i)([-_]epo|[-_]raw)?\.(fif\.gz|\w+)$", "", file.name) for file in files]
    if len(set(stems)) < len(stems):  # such as day1/trials.npz and day2/trials.npz
        stems = [str(file) for file in files]
    subjects, named, first_block = [s for part in parts for s in part.subjects], [], 0
    for part, stem in zip(parts, stems, strict=True):
        if len(set(subjects)) < len(subjects) and "session" in part.unnamed:
            session, unnamed = np.full(len(part), stem), part.unnamed - {"session"}
            part = replace(part, session=session, unnamed=unnamed)
        named.append(replace(part, block=part.block + first_block))  # files share no block
        first_block = named[-1].block.max() + 1
    if len(parts) > 2 and all("subject" in part.unnamed for part in parts):
        named[0] = named[0].add_notes(ONE_SUBJECT_NOTE.format(len(parts)))
    return named


def _apply_names(part: Recordings, file: Path, stated: dict[str, str]) -> Recordings:
    for key in stated.keys() - part.unnamed:
        if (found := sorted(set(getattr(part, key).tolist()))) != [stated[key]]:
            raise ValueError(f"{file.name} holds {key} {found}, but the design says {stated[key]}.")
    tags = dict(re.findall(r"(?:^|[_ ])(sub|ses)-([A-Za-z0-9]+)", file.name))
    values = {key: tags[key[:3]] for key in part.unnamed if key[:3] in tags} | stated
    names = {key: np.full(len(part), value) for key, value in values.items()}
    return replace(part, **names, unnamed=part.unnamed - set(names))  # type: ignore[arg-type]
