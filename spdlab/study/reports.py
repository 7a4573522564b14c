"""The summary of a sweep as a table for a report, in Markdown or LaTeX."""

import re
from pathlib import Path

import pandas as pd

from spdlab.data.catalogue import Dataset
from spdlab.data.validation import check_choice, escape_controls
from spdlab.study import tables
from spdlab.study.summary import means, paired_differences

# The first line of each format, by which a file is recognised as spdlab's own.
MARKERS = {".md": "<!-- spdlab sweep -->", ".tex": "% spdlab sweep. Needs booktabs and graphicx."}
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def to_table(dataset: Dataset, rows: pd.DataFrame, suffix: str = ".md") -> str:
    """Format the means and paired differences of result rows as one captioned table.

    Parameters
    ----------
    dataset : Dataset
    rows : DataFrame
        The result of `sweep`.
    suffix : {".md", ".tex"}
        Markdown, or LaTeX with booktabs and graphicx. A wide LaTeX table shrinks to the line width.

    Returns
    -------
    str
    """
    check_choice("suffix", suffix, MARKERS)
    summary = means(rows)
    parts = [tables.tabulate_summary(s) for s in (summary, paired_differences(rows)) if len(s)]
    table = pd.concat(pd.DataFrame(body, columns=["method", *head[1:]]) for head, *body in parts)
    table = table.fillna("-").map(escape_controls)
    notes = tables.get_method_notes(rows["method"].unique()) + tables.get_sweep_notes(rows)
    title = f"{tables.format_title(dataset, summary)}. Differences are paired, in points."
    caption = escape_controls(" ".join([title, *notes]))
    if suffix == ".tex":
        style = pd.DataFrame([caption]).style.format(escape="latex").hide().hide(axis=1)
        alignment = "l".ljust(table.shape[1], "r")
        options = {"caption": style.to_string().strip(), "column_format": alignment}
        latex = table.to_latex(index=False, escape=True, **options)
        latex = latex.replace(r"\begin{tabular}", SHRINK_TO_FIT + r"{\begin{tabular}")
        return f"{MARKERS[suffix]}\n" + latex.replace(r"\end{tabular}", r"\end{tabular}}")
    cells = [list(table), ["---"] * table.shape[1], *table.map(_escape_markdown).values]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([MARKERS[suffix], "", _escape_markdown(caption), "", *lines, ""])


def check_is_table(path: Path) -> None:
    """Raise unless `path` holds a table from `to_table`, with no text before or after it."""
    text = path.read_text("utf-8").strip()
    if not (text.startswith(tuple(MARKERS.values())) and text.endswith(("|", r"\end{table}"))):
        raise ValueError("it is not a table from spdlab sweep.")


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\|*_`<$]|\](?=\())", r"\\\1", text)
