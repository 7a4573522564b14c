"""The structure and the stored outputs of the solved notebooks."""

import importlib
import pkgutil
import re

import pytest

from docs.book.refresh import format_references
from spdlab.course.copies import LESSON_DIRECTORY, has_tag, list_solved_lessons
from spdlab.course.exercises.registry import EXERCISES
from tests.course.helpers import LESSON_OF_EXERCISE, LESSONS, get_code_cells

REQUIRED_TEXTS = [
    "**Objectives.**",
    "**Time:**",
    "**Predict.**",
    "slide(",
    "show_quiz(",
    "localhost:8501",
    "## Summary",
    "## References",
]


def test_every_lesson_after_the_first_has_registered_exercises():
    assert set(LESSON_OF_EXERCISE) == set(EXERCISES)
    assert len(LESSON_OF_EXERCISE) >= 44
    assert set(LESSON_OF_EXERCISE.values()) == set(list(LESSONS)[1:])


def test_every_lesson_has_open_problems_with_rubrics():
    for notebook in LESSONS.values():
        answers = [cell.source for cell in notebook.cells if has_tag(cell, "answer")]
        assert len(answers) in (2, 3)
        assert all("**Rubric" in answer for answer in answers)


def test_most_exercises_require_more_than_transcribing_a_formula():
    text = "\n".join(cell.source for notebook in LESSONS.values() for cell in notebook.cells)
    exercise_kinds = re.findall(r"^### Exercise(, [\w -]+)?:", text, re.MULTILINE)
    assert len(exercise_kinds) == len(LESSON_OF_EXERCISE)
    assert sum(map(bool, exercise_kinds)) > len(exercise_kinds) / 2


@pytest.mark.parametrize("path", list_solved_lessons(), ids=LESSONS)
def test_solved_lesson_is_complete_and_executed_without_warnings(path):
    notebook, file_text = LESSONS[path.stem], path.read_text()
    for text in REQUIRED_TEXTS:
        assert text in file_text
    execution_counts = [cell.execution_count for cell in get_code_cells(notebook)]
    assert execution_counts == list(range(1, len(execution_counts) + 1))
    assert set(re.findall('image/png|"stderr"|site-packages', file_text)) == {"image/png"}
    assert path.stat().st_size < 500_000
    assert "not on this machine" not in file_text
    last_cell = notebook.cells[-1]
    assert last_cell.source == format_references(last_cell.metadata["references"])


@pytest.mark.parametrize("lesson", LESSONS)
def test_prose_uses_the_terms_of_the_field(lesson):
    prose = " ".join(cell.source for cell in LESSONS[lesson].cells if cell.cell_type == "markdown")
    prose = re.sub(r"`[^`]*`|\(http[^)]*\)", "", prose)  # released names stay in code and URLs
    informal = r"doubt|evenness|class shares|uneven|pulls?|drag(?:s|ged)?|stretch|blend|generators?"
    assert not re.findall(rf"\b(?:{informal}|Proposition 1)\b", prose, re.IGNORECASE)


@pytest.mark.parametrize("column, library", [(3, "spdlab"), (4, "pyriemann")])
def test_names_in_the_glossary_table_exist(column, library):
    rows = re.findall(r"^\|.*`.*", (LESSON_DIRECTORY / "glossary.md").read_text("utf-8"), re.M)
    names = {name for row in rows for name in re.findall(r"`(\w+).*?`", row.split("|")[column])}
    available = set()
    for module in pkgutil.walk_packages(importlib.import_module(library).__path__, f"{library}."):
        if not re.search(r"\.(dashboard|course|utils)", module.name):
            for name, member in list(vars(importlib.import_module(module.name)).items()):
                available |= {name, *(dir(member) if isinstance(member, type) else ())}
    assert len(names) > 10
    assert names <= available
