"""The concept questions, and their display in a browser."""

import re
import shutil
from pathlib import Path

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from playwright.sync_api import expect

from benchmarks.browser import launch_test_browser, new_page
from spdlab.course.copies import has_tag
from spdlab.course.quiz import QUESTIONS, show_quiz
from tests.course.helpers import LESSONS


@pytest.mark.parametrize("number, lesson", list(enumerate(LESSONS)))
def test_lesson_shows_three_to_five_questions_with_one_correct_option(number, lesson):
    (cell,) = (cell for cell in LESSONS[lesson].cells if has_tag(cell, "quiz"))
    assert cell.source.endswith(f"show_quiz({number})")
    assert 3 <= len(QUESTIONS[str(number)]) <= 5
    for question in QUESTIONS[str(number)]:
        assert len(question["correct"]) == 1
        assert len(question["incorrect"]) >= 2
        assert not re.search(r"[$<]", str(question))  # LaTeX is not rendered, and HTML would be


def test_every_documented_misconception_is_an_incorrect_option():
    page = (Path(__file__).parents[2] / "docs/teaching.md").read_text("utf-8")
    rows = re.findall(r"^\| (\d+) \| (.*?)\. \|", page.partition("Students think")[2], re.MULTILINE)
    assert len(rows) >= len(LESSONS)
    for number, misconception in rows:
        options = [text.lower() for entry in QUESTIONS[number] for text in entry["incorrect"]]
        assert any(misconception.replace("`", "").lower() in option for option in options)


@pytest.mark.browser
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_click_marks_an_option_without_a_network_request():
    InteractiveShell.instance()
    try:
        with capture_output() as captured:
            show_quiz(5)
    finally:
        InteractiveShell.clear_instance()
    (output,) = captured.outputs
    with launch_test_browser() as browser:
        page, request_urls = new_page(browser), []
        page.route("**", lambda route: (request_urls.append(route.request.url), route.abort()))
        # As in JupyterLab, the page has a MathJax global without `typeset`.
        page.set_content("<script>MathJax = {version: '3.2'}</script>" + output.data["text/html"])
        expect(page.locator(".Quiz")).to_have_count(len(QUESTIONS["5"]))
        quiz = page.locator(".Quiz").first
        for key in ("incorrect", "correct"):
            option, feedback = next(iter(QUESTIONS["5"][0][key].items()))
            quiz.get_by_text(option, exact=True).click()
            expect(quiz.locator(f".Feedback.{key}")).to_have_text(f"{key.title()}. {feedback}")
    assert request_urls == []
