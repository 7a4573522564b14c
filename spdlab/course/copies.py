"""Generate student copies from the solved lessons, the only notebooks under version control."""

import ast
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from spdlab.data.io.writing import write_atomically
from spdlab.resources import find_resource_directory

LESSON_DIRECTORY = find_resource_directory("notebooks")
# After an assignment or a return, marks its value. On its own line, marks the rest of the function.
SOLUTION_MARKER = "# your turn"
# Group 1 is the indentation, and group 2 the faulty code that replaces the following line.
BUG_PATTERN = re.compile(r"^( *)# the bug: (.*)\n.*", re.MULTILINE)
ANSWER_PLACEHOLDER = "*Your answer here.*"


def list_solved_lessons() -> list[Path]:
    """List the solved notebooks.

    Returns
    -------
    list of Path
        In lesson order.
    """
    return sorted(LESSON_DIRECTORY.glob("*.ipynb"))


def has_tag(cell: NotebookNode, tag: str) -> bool:
    """Test whether a cell has a tag.

    Parameters
    ----------
    cell : NotebookNode
    tag : str

    Returns
    -------
    bool
    """
    return tag in cell.metadata.get("tags", [])


def get_exercise_name(cell: NotebookNode) -> str:
    """Find the name of the function that an exercise cell passes to `check`.

    Parameters
    ----------
    cell : NotebookNode
        A cell tagged "exercise".

    Returns
    -------
    str
    """
    return re.findall(r"^check\((\w+)\)", cell.source, re.MULTILINE)[0]


def replace_solutions(source: str, replace: Callable[[str, str, list[str]], list[str]]) -> str:
    """Replace each statement or function body that has a `SOLUTION_MARKER`.

    Parameters
    ----------
    source : str
        The code of a solved exercise.
    replace : callable
        `replace(prefix, comment, solution_lines)` returns the new lines, without indentation.
        `prefix` is "x = " or "return ", or empty for a function body. `comment` starts with the
        marker.

    Returns
    -------
    str
        The edited code.
    """
    lines, edits = source.splitlines(), []
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.Assign | ast.Return | ast.FunctionDef):
            continue
        start, end = node.lineno - 1, node.end_lineno or node.lineno
        if isinstance(node, ast.FunctionDef):
            marker_indices = [i for i in range(start, end) if lines[i].strip() == SOLUTION_MARKER]
            edits += [(index, end, "", SOLUTION_MARKER) for index in marker_indices]
        elif comment := re.search(f"{SOLUTION_MARKER}.*", lines[end - 1]):
            prefix = "return" if isinstance(node, ast.Return) else lines[start].split("=")[0] + "="
            edits.append((start, end, prefix.strip() + " ", comment[0]))
    for start, end, prefix, comment_text in sorted(edits, reverse=True):
        indent = lines[start].removesuffix(lines[start].lstrip())
        solution_lines = [line.removeprefix(indent) for line in lines[start:end]]
        lines[start:end] = [indent + line for line in replace(prefix, comment_text, solution_lines)]
    return "\n".join(lines)


def make_exercise_stub(source: str) -> str:
    """Replace each marked solution by `todo()`, and insert each marked bug.

    Parameters
    ----------
    source : str
        The code of a solved exercise.

    Returns
    -------
    str
        The code that the student starts from.
    """
    source = BUG_PATTERN.sub(r"\1\2", source)
    return replace_solutions(source, lambda prefix, comment, _: [f"{prefix}todo()  {comment}"])


def remove_asserts(source: str) -> str:
    """Remove assertions, which would reveal the results that students are asked to predict.

    Parameters
    ----------
    source : str
        The code of a cell.

    Returns
    -------
    str
        The code without `assert` statements, or `for` and `if` blocks that hold nothing else.
    """
    lines = source.splitlines()
    for node in sorted(_find_assert_blocks(ast.parse(source)), key=lambda node: -node.lineno):
        del lines[node.lineno - 1 : node.end_lineno]
    return "\n".join(lines).strip()


def _find_assert_blocks(parent: ast.AST) -> Iterator[ast.stmt]:
    for node in ast.iter_child_nodes(parent):
        body = node.body if isinstance(node, ast.For | ast.If) else [node]
        if isinstance(node, ast.stmt) and all(isinstance(child, ast.Assert) for child in body):
            yield node
        else:
            yield from _find_assert_blocks(node)


def make_student_copy(notebook: NotebookNode) -> NotebookNode:
    """Copy a lesson without its solutions, worked answers, assertions and outputs.

    Parameters
    ----------
    notebook : NotebookNode
        A solved lesson. It is not modified.

    Returns
    -------
    NotebookNode
    """
    copy = nbformat.from_dict(notebook)
    for cell in copy.cells:
        if cell.cell_type == "code":
            source = make_exercise_stub(cell.source) if has_tag(cell, "exercise") else cell.source
            source = re.sub(r"(from spdlab.course import check.*)", r"\1, hint, todo", source)
            cell.update(source=remove_asserts(source), outputs=[], execution_count=None)
        if has_tag(cell, "answer"):
            cell.source = ANSWER_PLACEHOLDER
    copy.cells = [cell for cell in copy.cells if cell.source and not has_tag(cell, "claims")]
    return copy


def write_lessons(
    output_directory: Path, transform: Callable[[NotebookNode], NotebookNode] = make_student_copy
) -> tuple[list[Path], list[Path]]:
    """Write every lesson and the Markdown pages that they link to. Never overwrite a file.

    Parameters
    ----------
    output_directory : Path
        Created if it does not exist.
    transform : callable
        Maps a solved lesson to the notebook to write.

    Returns
    -------
    written, skipped : list of Path
        The lessons that were written, and those whose paths already existed.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    texts = {page.name: page.read_text("utf-8") for page in LESSON_DIRECTORY.glob("*.md")}
    for lesson in list_solved_lessons():
        texts[lesson.name] = nbformat.writes(transform(nbformat.read(lesson, as_version=4))) + "\n"
    new_names = [name for name in texts if not os.path.lexists(output_directory / name)]
    for name in new_names:
        with write_atomically(output_directory / name) as file:
            file.write(texts[name].encode())
    paths = [output_directory / lesson.name for lesson in list_solved_lessons()]
    written = [path for path in paths if path.name in new_names]
    return written, [path for path in paths if path not in written]
