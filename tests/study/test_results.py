import io
from pathlib import Path

import pandas as pd
import pytest

from spdlab import study
from spdlab.cli import main


def test_rows_of_the_first_release_default_to_tsmnet(tmp_path):
    (path := tmp_path / "rows.csv").write_text(
        "dataset,subject,session,ratio,seed,method,balanced_accuracy,bias,protocol,majority\n"
        "own.npz,007,'=1,0.2,0,rct,0.75,0.4,cross-session,NA\n"
    )
    row = study.read_rows(path).iloc[0]
    assert (row.subject, row.session, row.majority, row.model) == ("007", "=1", "NA", "tsmnet")


def test_spreadsheet_formulas_are_escaped():
    rows = pd.DataFrame({"subject": ["=1+1", "@x", "-cmd", "-1", 'a,"b"'], "bias": -0.5})
    read = pd.read_csv(io.BytesIO(study.to_csv(rows)))
    assert (
        read.subject.tolist() == ["'=1+1", "'@x", "'-cmd", "-1", 'a,"b"']
        and (read.bias == -0.5).all()
    )


def test_released_rows_load_with_every_column():
    path = RELEASED_ROWS
    rows = study.read_rows(path)
    assert study.means(rows)["mean"].tolist() == pytest.approx([0.9225, 0.83875, 0.93125])
    pd.testing.assert_frame_equal(*(pd.read_csv(x) for x in (io.BytesIO(study.to_csv(rows)), path)))


RELEASED_ROWS = Path(__file__).parents[1] / "stored/release-0.2.0/rows.csv"
SPREADSHEET_EXPORTS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "empty rows": lambda text: text.replace("\n", "\n,,,\n\n", 3),
    "header case": lambda text: text.replace("subject", "Subject").replace("recall_", "Recall_"),
    "byte order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
}


@pytest.mark.parametrize("name", SPREADSHEET_EXPORTS)
def test_spreadsheet_exports_give_the_same_rows_and_may_be_overwritten(name, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_bytes(SPREADSHEET_EXPORTS[name](RELEASED_ROWS.read_text()).encode())
    pd.testing.assert_frame_equal(study.read_rows(path), study.read_rows(RELEASED_ROWS))
    main(["sweep", *["--subjects", "3", "--model", "tangent", "--jobs", "1", "--out"], str(path)])
    assert set(study.read_rows(path)["subject"]) == {"3"}


@pytest.mark.parametrize("cell", ["", "n/a", "#DIV/0!", "85.5", "85%"])
def test_invalid_accuracy_names_its_row_and_column(cell, tmp_path):
    rows = pd.read_csv(RELEASED_ROWS, dtype=str)
    rows.loc[4, "balanced_accuracy"] = cell
    rows.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(ValueError, match="rows.csv.*balanced_accuracy must be a number.*row 5"):
        study.read_rows(tmp_path / "rows.csv")


@pytest.mark.parametrize(
    "title, encoding, cause", [("My results\n", "utf-8", "header line"), ("", "utf-16", "UTF-8")]
)
def test_unreadable_table_names_the_cause(title, encoding, cause, tmp_path):
    (tmp_path / "rows.csv").write_text(title + RELEASED_ROWS.read_text(), encoding)
    with pytest.raises(ValueError, match=cause):
        study.read_rows(tmp_path / "rows.csv")
