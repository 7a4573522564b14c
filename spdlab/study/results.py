"""Result rows as CSV files, and the evidence that ships with spdlab."""

import csv
import re
from io import StringIO
from pathlib import Path

import pandas as pd

from spdlab.data.catalogue import BUILT_IN
from spdlab.data.io.design import read_text_table
from spdlab.data.validation import check_choice
from spdlab.study.summary import OPTION_COLUMNS, check_rows
from spdlab.study.transfer import MODELS

EVIDENCE_DIRECTORY = Path(__file__).with_name("evidence")
EVIDENCE_KINDS = {name: dataset.kind for name, dataset in BUILT_IN.items()} | {
    "physionet": "real EEG",
    "physionet-late": "real EEG from 0.5 to 3.5 s after the cue",
    "2b": "real EEG, from a third party's epochs of BCI Competition IV 2b",
}
TEXT_KEYS = ["dataset", "subject", "session", "method", "protocol", "majority", "model", "notes"]
TEXT_KEYS += OPTION_COLUMNS
NUMERIC_KEYS = ["ratio", "seed", "balanced_accuracy", "bias", "moved", "left_out"]
NUMERIC_KEYS += ["labels_per_class"]
CLASS_PREFIXES = ("trials_", "recall_", "estimated_share_", "share_error_")
FORMULA_PREFIX = r"(?!-\d+$)([=+\-@\t\r])"


def to_csv(rows: pd.DataFrame) -> bytes:
    """Encode result rows as UTF-8 CSV.

    Parameters
    ----------
    rows : DataFrame

    Returns
    -------
    bytes
        Text that a spreadsheet would evaluate as a formula has a leading apostrophe.
    """
    return rows.replace(f"^{FORMULA_PREFIX}", r"'\1", regex=True).to_csv(index=False).encode()


def read_rows(path: str | Path) -> pd.DataFrame:
    """Read result rows from a CSV file that any release wrote.

    A spreadsheet may have changed the delimiter, the decimal mark and the case of the header.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    DataFrame
        Rows without a `model` column get "tsmnet".
    """
    try:
        rows = _parse_rows(path)
        check_rows(rows)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} must have the encoding UTF-8: {error}") from error
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path} must have a header line, then result rows. {error}") from error
    rows = rows.fillna(dict.fromkeys(["notes", *OPTION_COLUMNS], ""))
    rows = rows.replace(f"^'{FORMULA_PREFIX}", r"\1", regex=True)
    return rows if "model" in rows else rows.assign(model="tsmnet")


def _parse_rows(path: str | Path) -> pd.DataFrame:
    """Read the cells as text, undo a spreadsheet's changes, and then infer the column types."""
    cells = read_text_table(path)
    cells = cells[(cells != "").any(axis=1)].reset_index(drop=True)
    known = re.compile("|".join([*CLASS_PREFIXES, *TEXT_KEYS, *NUMERIC_KEYS]), re.IGNORECASE)
    cells.columns = [known.sub(lambda m: m[0].lower(), name.strip(), 1) for name in cells]
    for column in cells:
        if column in NUMERIC_KEYS or column.startswith(CLASS_PREFIXES):
            cells[column] = text = cells[column].str.replace(",", ".")
            invalid = text[pd.to_numeric(text, errors="coerce").isna() & (text != "")]
            for index, cell in invalid.items():
                raise ValueError(
                    f"{column} must be a number, got {cell!r} in data row {index + 1}."
                )
    options = {"dtype": dict.fromkeys(TEXT_KEYS, str), "keep_default_na": False, "na_values": ""}
    return pd.read_csv(StringIO(cells.to_csv(index=False)), **options)


def evidence(dataset: str, model: str | None = "tsmnet", reporting: bool = False) -> pd.DataFrame:
    """Load the stored result rows behind the published tables. This needs no recordings.

    Parameters
    ----------
    dataset : {"simulated", "emg", "myo", "myo-even", "physionet", "physionet-late", "2b"}
    model : {"tsmnet", "tangent"} or None
        None selects both.
    reporting : bool
        Exclude the development subjects, on whom the settings were chosen.

    Returns
    -------
    DataFrame
        Result rows, with the further columns `development`, `command` and `version`.
    """
    check_choice("dataset", dataset, EVIDENCE_KINDS)
    check_choice("model", model, (*MODELS, None))
    rows = read_rows(EVIDENCE_DIRECTORY / f"{dataset}.csv.gz")
    rows = rows[rows["model"] == model] if model else rows
    return (rows[~rows["development"]] if reporting else rows).reset_index(drop=True)


def read_calibration_evidence(dataset: str) -> pd.DataFrame:
    """Load the stored rows of supervised calibration beside pyRiemann, for both models.

    Parameters
    ----------
    dataset : {"simulated", "emg", "myo", "myo-people", "physionet", "2b"}
        In "myo-people", the source is another person.

    Returns
    -------
    DataFrame
        Each subject's last session at 1, 3, 5 and 10 `labels_per_class`.
    """
    paths = sorted(EVIDENCE_DIRECTORY.glob("calibration-*.csv.gz"))
    stored = {path.name.removeprefix("calibration-").split(".")[0]: path for path in paths}
    check_choice("dataset", dataset, stored)
    return read_rows(stored[dataset])
