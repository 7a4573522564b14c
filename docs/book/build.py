"""`make book`: collect the sources, execute the lessons, and write build/book and its slides."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
from plotly.offline import get_plotlyjs
from sphinx.cmd.build import build_main

from docs.book import lessons, scenes, slides
from docs.book.refresh import restore_recording_outputs
from spdlab.course.copies import list_solved_lessons, write_lessons
from spdlab.plots import player

CONFIG_DIRECTORY = Path(__file__).parent
ROOT = CONFIG_DIRECTORY.parents[1]
SOURCE_DIRECTORY = ROOT / "build/source"
DECK_DIRECTORY = ROOT / "build/decks"
OUTPUT_DIRECTORY = ROOT / "build/book"


def collect_sources() -> None:
    """Copy the pages into `SOURCE_DIRECTORY` in the repository's layout, so that links resolve."""
    for directory in (SOURCE_DIRECTORY, DECK_DIRECTORY, OUTPUT_DIRECTORY):
        if directory.exists():
            shutil.rmtree(directory)
    ignore_python = shutil.ignore_patterns("*.py", "__pycache__")
    shutil.copytree(CONFIG_DIRECTORY, SOURCE_DIRECTORY, ignore=ignore_python)
    ignore_book_and_hidden = shutil.ignore_patterns("book", ".*")
    for name in ("docs", "notebooks"):
        shutil.copytree(ROOT / name, SOURCE_DIRECTORY / name, ignore=ignore_book_and_hidden)
    for name in ("README.md", "CHANGELOG.md"):
        shutil.copy(ROOT / name, SOURCE_DIRECTORY)
    for path in (player.SCRIPT_PATH, player.STYLE_PATH):
        shutil.copy(path, SOURCE_DIRECTORY / "static")
    (SOURCE_DIRECTORY / "static/plotly.min.js").write_text(get_plotlyjs(), "utf-8")
    write_lessons(SOURCE_DIRECTORY / "student")


def execute_lessons() -> None:
    """Execute the collected lessons in parallel, and convert each to a page and a deck."""
    command = [sys.executable, "-m", "pytest", "-q", "-n", "auto", "--nbmake", "--overwrite"]
    environment = os.environ | {"SPDLAB_BOOK": "1", "OMP_NUM_THREADS": "1"}
    subprocess.run([*command, SOURCE_DIRECTORY / "notebooks"], env=environment, check=True)
    DECK_DIRECTORY.mkdir()
    for stored_path in list_solved_lessons():
        path = SOURCE_DIRECTORY / "notebooks" / stored_path.name
        executed, stored = (nbformat.read(file, as_version=4) for file in (path, stored_path))
        restore_recording_outputs(executed, stored)
        nbformat.write(slides.convert_to_deck(executed), DECK_DIRECTORY / path.name)
        nbformat.write(lessons.convert_to_page(executed, path.name), path)


def main() -> None:
    collect_sources()
    execute_lessons()
    scenes.write_scenes(SOURCE_DIRECTORY / "static/scenes")
    options = ["--quiet", "--fail-on-warning", "--conf-dir", CONFIG_DIRECTORY]
    options += ["--doctree-dir", SOURCE_DIRECTORY / "doctrees"]
    status = build_main(list(map(str, [*options, SOURCE_DIRECTORY, OUTPUT_DIRECTORY])))
    if status := status or slides.build_slides(DECK_DIRECTORY, OUTPUT_DIRECTORY / "slides"):
        sys.exit(f"Sphinx exited with status {status}, expected 0: see its warnings above.")
    print(f"The book is at {OUTPUT_DIRECTORY / 'index.html'}")


if __name__ == "__main__":
    main()
