"""Summary tables in Markdown and LaTeX."""

import re

import pytest

from spdlab import study
from spdlab.cli import main

SWEEP = [
    "sweep",
    "--subjects",
    "1",
    "2",
    "--model",
    "tangent",
    "--methods",
    "rct",
    "balanced",
    "--jobs",
    "1",
    "--table",
]


@pytest.mark.parametrize("name, separator", [("table.md", " | "), ("table.tex", " & ")])
def test_table_has_the_printed_cells_and_replaces_only_itself(name, separator, tmp_path, capsys):
    path = tmp_path / name
    for _ in range(2):
        main([*SWEEP, str(path)])
    printed = capsys.readouterr().out
    (line,) = [line for line in path.read_text().splitlines() if "balanced - rct" in line]
    cells = line.strip("|\\ ").split(separator)
    assert len(cells) == 3 and all(cell in printed for cell in cells)
    path.write_text(text := path.read_text() + "My own paragraph.")
    with pytest.raises(SystemExit, match="not a table from spdlab sweep"):
        main([*SWEEP, str(path)])
    assert path.read_text() == text


def test_names_stay_text_and_other_suffixes_are_rejected():
    rows = (
        study.evidence("emg").query("method == 'rct'").assign(method="a_b|50% <i>", notes="x_1 & y")
    )
    dataset = study.open_dataset("emg")
    assert r"a\_b\|50% \<i>" in study.to_table(dataset, rows)
    latex = study.to_table(dataset, rows, ".tex")
    assert r"a\_b|50\%" in latex and r"x\_1 \& y" in latex
    assert re.search(
        r"(?s)\\resizebox\{.*\\linewidth.*\{\\begin\{tabular.*\\end\{tabular\}\}", latex
    )
    with pytest.raises(SystemExit, match="must end with .md or .tex, got table.docx"):
        main([*SWEEP, "table.docx"])
