"""Execute the solved lessons, and store their outputs and references: `make notebooks`."""

import re
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode

from spdlab.course.copies import LESSON_DIRECTORY, has_tag, list_solved_lessons
from spdlab.course.runtime import MISSING_DATA_NOTE

WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"


def format_references(keys: list[str]) -> str:
    """Format a lesson's References section from the entries of references.md.

    Parameters
    ----------
    keys : list of str
        The first author and the year of each entry, such as "Zanini2018".

    Returns
    -------
    str
        Markdown.
    """
    text = (LESSON_DIRECTORY / "references.md").read_text("utf-8")
    matches = re.findall(r"^(- ([\w-]+).*? \((\d{4})\)\..*)", text, re.MULTILINE)
    entries = {author + year: entry for entry, author, year in matches}
    return "\n".join(["## References\n", *(entries[key] for key in keys)])


def restore_recording_outputs(executed: NotebookNode, stored: NotebookNode) -> None:
    """Restore the stored outputs of the cells tagged "recordings" whose data files are missing.

    Parameters
    ----------
    executed : NotebookNode
        The lesson after execution. It is modified in place.
    stored : NotebookNode
        The same lesson, with outputs that were computed from the data files.
    """
    for cell, stored_cell in zip(executed.cells, stored.cells, strict=True):
        if has_tag(cell, "recordings") and MISSING_DATA_NOTE in str(cell.outputs):
            cell.outputs = stored_cell.outputs


def refresh_lesson(path: Path) -> None:
    """Execute a lesson, and overwrite it with the new outputs and references.

    Parameters
    ----------
    path : Path
        The solved notebook.
    """
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, record_timing=False, store_widget_state=False).execute()
    restore_recording_outputs(notebook, nbformat.read(path, as_version=4))
    for cell in notebook.cells:
        if has_tag(cell, "quiz"):  # Jupyter runs no script from a stored output of another user
            cell.outputs = []
        elif cell.cell_type == "code":  # without a kernel, a widget output renders as an error
            cell.outputs = [o for o in cell.outputs if WIDGET_MIME_TYPE not in o.get("data", {})]
        elif "references" in cell.metadata:
            cell.source = format_references(cell.metadata["references"])
    nbformat.write(notebook, path)


if __name__ == "__main__":
    for lesson in map(Path, sys.argv[1:] or list_solved_lessons()):
        start_time = time.perf_counter()
        refresh_lesson(lesson)
        print(f"{lesson.name}: {time.perf_counter() - start_time:.0f} s")
