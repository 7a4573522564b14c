"""Convert a lesson to an nbgrader source: hidden tests for exercises, and points for problems."""

import re
import secrets
import textwrap
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from spdlab.course import copies

EXERCISE_POINTS, PROBLEM_POINTS = 1, 4
HIDDEN_TEST_TEMPLATE = """\
# This cell marks {name} on inputs that you have not seen.
### BEGIN HIDDEN TESTS
from spdlab.course import mark

mark({name}, "{name}", seed={seed})
### END HIDDEN TESTS"""
PREPROCESSOR = "spdlab.course.submissions.restore_grading_cells"
NBGRADER_SETTING = f"c.Autograde.sanitize_preprocessors.prepend([{PREPROCESSOR!r}])"


def make_nbgrader_source(notebook: NotebookNode) -> NotebookNode:
    """Make a student copy whose solutions are in regions that nbgrader removes on release.

    Parameters
    ----------
    notebook : NotebookNode
        A solved lesson. It is not modified.

    Returns
    -------
    NotebookNode
        Each exercise is followed by a hidden test with a new random seed.
    """
    solved_sources = {cell.id: cell.source for cell in notebook.cells}
    copy, cells, problem_count = copies.make_student_copy(notebook), [], 0
    for cell in copy.cells:
        cells.append(cell)
        if copies.has_tag(cell, "exercise"):
            name = copies.get_exercise_name(cell)
            cell.source = _insert_solution_regions(solved_sources[cell.id])
            set_grading_metadata(cell, name, solution=True, points=0)
            test_source = HIDDEN_TEST_TEMPLATE.format(name=name, seed=secrets.randbits(30))
            cells.append(nbformat.v4.new_code_cell(test_source))
            set_grading_metadata(cells[-1], f"{name}-test", solution=False, points=EXERCISE_POINTS)
        elif copies.has_tag(cell, "answer"):
            problem_count += 1
            cell.source = solved_sources[cell.id]
            name = f"problem-{problem_count}"
            set_grading_metadata(cell, name, solution=True, points=PROBLEM_POINTS)
    copy.cells = cells
    return copy


def configure_nbgrader(source_directory: Path) -> None:
    """Let nbgrader mark ordinary student copies, by appending one setting to its configuration.

    Parameters
    ----------
    source_directory : Path
        COURSE/source/ASSIGNMENT. The setting goes in COURSE/nbgrader_config.py. For a directory
        outside that layout, it is only printed.
    """
    if (parent := source_directory.resolve().parent).name != "source":
        print(f"To mark ordinary student copies, add to nbgrader_config.py: {NBGRADER_SETTING}")
        return
    with parent.with_name("nbgrader_config.py").open("a+", encoding="utf-8") as file:
        file.seek(0)
        file.write("" if PREPROCESSOR in file.read() else f"\n{NBGRADER_SETTING}\n")


def _insert_solution_regions(source: str) -> str:
    if not copies.BUG_PATTERN.search(source):
        return copies.replace_solutions(source, _format_solution_region)
    # A region around the faulty line would reveal it, so the whole correct body goes in a region
    # that precedes the faulty body.
    header, body, check_call = re.split(r'(?s)(?<=""")\n(.*)\n\n\n(?=check)', source)
    comment = "# Delete the next two lines, then find what is wrong below them."
    region = _format_solution_region("", comment, textwrap.dedent(body).splitlines())
    faulty_body = copies.BUG_PATTERN.sub(r"\1\2", body)
    return "\n".join([header, *(f"    {line}" for line in region), faulty_body, "\n", check_call])


def _format_solution_region(prefix: str, comment: str, solution_lines: list[str]) -> list[str]:
    prompt = f"{comment} ({prefix}...)" if prefix else comment
    return [prompt, "### BEGIN SOLUTION", *solution_lines, "### END SOLUTION"]


def set_grading_metadata(cell: NotebookNode, grade_id: str, *, solution: bool, points: int) -> None:
    roles = {"solution": solution, "grade": points > 0, "locked": not solution, "task": False}
    cell.metadata["nbgrader"] = {"schema_version": 3, "grade_id": grade_id, **roles}
    cell.metadata["nbgrader"].update({"points": points} if points else {})
