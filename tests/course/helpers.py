"""The solved lessons, and a loader for the functions that their exercise cells define."""

import ast

import nbformat
import numpy as np
import torch

from spdlab.course import todo
from spdlab.course.copies import get_exercise_name, has_tag, list_solved_lessons

LESSONS = {path.stem: nbformat.read(path, as_version=4) for path in list_solved_lessons()}


def get_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def get_exercise_sources(notebook):
    cells = [cell for cell in notebook.cells if has_tag(cell, "exercise")]
    return {get_exercise_name(cell): cell.source for cell in cells}


LESSON_OF_EXERCISE = {
    name: lesson for lesson, notebook in LESSONS.items() for name in get_exercise_sources(notebook)
}
SOLVED_SOURCES = {
    name: get_exercise_sources(LESSONS[lesson])[name] for name, lesson in LESSON_OF_EXERCISE.items()
}


def load_function(name, source):
    """Execute `source` after its lesson's imports and solved exercises, and return `name`."""
    notebook = LESSONS[LESSON_OF_EXERCISE[name]]
    namespace = {"todo": todo, "np": np, "torch": torch}
    for node in ast.parse("\n".join(cell.source for cell in get_code_cells(notebook)[:2])).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            exec(ast.unparse(node), namespace)
    namespace["check"] = lambda function: None
    for cell_source in [*get_exercise_sources(notebook).values(), source]:
        exec(cell_source, namespace)
    return namespace[name]
