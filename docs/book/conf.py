"""Sphinx's settings for the book. `build.py` gathers its sources."""

import re
from pathlib import Path
from typing import Any

from spdlab import study
from spdlab.data.catalogue import OFFLINE

project = html_title = "spdlab"
author = ""  # or every footer says that none is set
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.viewcode"]
extensions += ["sphinx.ext.mathjax", "sphinx-mathjax-offline"]
exclude_patterns = ["student", "doctrees", "static"]
nb_execution_mode = "off"  # nbmake has just run the lessons, side by side
nb_merge_streams = True
myst_enable_extensions = ["dollarmath", "substitution"]
myst_heading_anchors = 3
myst_dmath_double_inline = True

html_theme = "sphinx_book_theme"
html_theme_options: dict[str, Any] = {"use_download_button": False, "use_fullscreen_button": False}
html_theme_options |= {"navbar_persistent": []}
html_context = {"default_mode": "auto"}
html_static_path = [str(Path(__file__).parents[2] / "build/source/static")]
html_css_files = ["player.css", "book.css"]
html_js_files = ["player.js", "book.js"]
html_copy_source = html_show_copyright = html_use_index = False
html_show_search_summary = False  # it would fetch pages, which a book on disk may not

default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False

_rows = study.evidence("myo", reporting=True)
_gains = 100 * study.paired_differences(_rows).set_index("pair")["mean"]
myst_substitutions = {
    "people": _rows["subject"].nunique(),
    "rct_loses": f"{-_gains['rct - none']:.0f}",
    "spdim_loses": f"{-_gains['spdim - none']:.0f}",
    "balanced_gains": f"{_gains['balanced - none']:.0f}",
    "recordings": '<p><label>Recording <select id="recording">'
    + "".join(
        f'<option value="{name}-{subject}">{dataset.kind}: subject {subject}</option>'
        for name, dataset in OFFLINE.items()
        for subject in dataset.subjects
    )
    + "</select></label></p>",
}


def _as_plain_text(
    _app: Any, _kind: Any, _name: Any, _it: Any, _opts: Any, lines: list[str]
) -> None:
    """The docstrings' formulas have bars and stars, which reStructuredText takes for markup."""
    lines[:] = [re.sub(r"([|*]|_(?!\w))(?=[^`]*(`[^`]*`[^`]*)*$)", r"\\\1", line) for line in lines]


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", _as_plain_text)
