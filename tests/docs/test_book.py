"""The built book, served from a subdirectory of a static host and opened from disk."""

import re
from html import unescape
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlparse

import nbformat
import pytest
from playwright.sync_api import expect

from benchmarks.browser import drag_slider, launch_test_browser, new_page, serve_directory
from spdlab.course.copies import list_solved_lessons
from tests.dashboard.test_browser import (
    PHONE,
    expect_query,
    expect_scores,
    get_traces,
    list_clipped_texts,
)
from tests.dashboard.test_browser import pytestmark as browser_marks

BOOK_DIRECTORY = Path(__file__).parents[2] / "build/book"
pytestmark = [
    *browser_marks,
    pytest.mark.book,
    pytest.mark.skipif(
        not BOOK_DIRECTORY.exists(), reason="build/book is missing: run `make book`"
    ),
]


def list_pages():
    return [path for path in BOOK_DIRECTORY.rglob("*.html") if "_static" not in path.parts]


@pytest.fixture(scope="module")
def base_urls():
    with serve_directory(BOOK_DIRECTORY.parent) as url:
        yield {"host": f"{url}/book", "disk": BOOK_DIRECTORY.as_uri()}


@pytest.fixture(scope="module")
def browser():
    with launch_test_browser() as browser:
        yield browser


@pytest.fixture
def open_page(base_urls, browser):
    """Yield a page opener. On teardown, assert no error and no request outside the book."""
    page, request_urls, errors = new_page(browser), [], []
    page.on("request", lambda request: request_urls.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("response", lambda response: response.status < 400 or errors.append(response.url))

    def open_path(path, origin="host"):
        page.goto(f"{base_urls[origin]}/{path}")
        return page

    yield open_path
    page.close()
    assert not errors
    assert all(url.startswith((*base_urls.values(), "data:", "blob:")) for url in request_urls)


@pytest.mark.parametrize("origin", ["host", "disk"])
def test_front_page_has_an_interactive_figure_in_the_viewport(origin, open_page):
    page = open_page("index.html", origin)
    expect_scores(page, "simulated", 1)
    expect(page.locator("[data-figure=plane]")).to_be_in_viewport(ratio=0.75)
    drag_slider(page, 3 / 19, 9 / 19)
    expect_scores(page, "simulated", 1, ratio=0.5)
    assert get_traces(page)[0][1] == 50
    page.keyboard.press("End")
    expect_scores(page, "simulated", 1, ratio=1.0)


@pytest.mark.parametrize("origin", ["host", "disk"])
def test_explorer_matches_the_library_and_stores_its_state_in_the_url(origin, open_page):
    page = open_page("explorer.html?dataset=emg&ratio=0.1", origin)
    expect_scores(page, "emg", 1, ratio=0.1)
    assert page.evaluate("Object.keys(spdlabScenes)") == ["emg-1"]
    page.select_option("#recording", "simulated-7")
    expect_scores(page, "simulated", 7, ratio=0.1)
    drag_slider(page, 1 / 19, 9 / 19)
    expect_query(page, dataset="simulated", subject="7", ratio="0.5", show="rct,spdim")
    page.go_back()
    page.go_back()
    expect_scores(page, "emg", 1, ratio=0.1)


def test_every_link_to_the_explorer_opens_the_view_that_it_names(open_page):
    html = "".join(path.read_text("utf-8") for path in list_pages())
    queries = set(map(unescape, re.findall(r'href="[./]*explorer\.html\?([^"]+)"', html)))
    assert queries
    for query in queries:
        page, params = open_page(f"explorer.html?{query}"), dict(parse_qsl(query))
        expect(page.locator("#frames output")).to_have_text(f"{float(params.get('ratio', 0.2)):g}")
        name = f"{params.get('dataset', 'simulated')}-{params.get('subject', 1)}"
        expect(page.locator("#recording")).to_have_value(name)
        expect(page.locator("#notice")).to_be_hidden()


@pytest.mark.parametrize(
    "query, ratio, notice",
    [
        ("ratio=0.50", "0.5", "^$"),
        ("ratio=0.33", "0.35", "0.33 is not available"),
        ("ratio=x", "0.2", "x is not available"),
        ("subject=99", "0.2", "no subject 99"),
    ],
)
def test_explorer_uses_the_nearest_view_and_says_so(query, ratio, notice, open_page):
    page = open_page(f"explorer.html?{query}")
    expect(page.locator("#frames output")).to_have_text(ratio)
    expect(page.locator("#notice")).to_have_text(re.compile(notice))


def test_a_scene_that_fails_to_load_shows_an_error_and_can_be_retried(open_page):
    page = open_page("explorer.html")
    expect(page.locator("#frames .score")).not_to_have_count(0)
    page.route("**/simulated-2.js", lambda route: route.abort(), times=1)
    page.select_option("#recording", "simulated-2")
    expect(page.locator("#frames [role=alert]")).to_contain_text("simulated-2.js")
    expect(page.locator("#frames .score")).to_have_count(0)
    page.get_by_role("button", name="Retry").click()
    expect_scores(page, "simulated", 2)


def test_search_ignores_accents_and_links_to_a_glossary_entry(open_page):
    def run_search(query):
        # Sphinx fetches an excerpt for each hit. In Firefox, navigating away makes that an error.
        page = open_page(f"search.html?q={query}")
        expect(page.locator(".search-summary")).to_contain_text("Search finished")
        expect(page.locator("#search-results li:not(.kind-object, :has(.context))")).to_have_count(
            0
        )
        return page

    results = run_search("Frechet+mean").locator("#search-results")
    for target in ("03_frechet_mean.html", "glossary.html#frechet-mean"):
        expect(results.locator(f'a[href*="{target}"]').first).to_be_visible()
    page = run_search("temperature")
    hit = page.locator('#search-results li:has(a[href*="glossary.html#temperature"])')
    expect(hit).to_contain_text("logits")
    hit.locator("a").click()
    expect(page.locator("section#temperature")).to_be_in_viewport()


def test_on_a_phone_sliders_and_titles_are_whole_and_the_contents_close(open_page):
    for name in ("index.html", "notebooks/11_in_the_wild.html"):
        (page := open_page(name)).set_viewport_size(PHONE | {"width": 360})
        for figure in page.locator("[data-figure]").all() if "11" in name else []:
            figure.scroll_into_view_if_needed()
            expect(figure.locator(".main-svg").first).to_be_attached()
            page.wait_for_timeout(200)
            assert not list_clipped_texts(figure, ".xtitle, .ytitle, .gtitle")
        expect(page.locator("div.spdlab:not([data-ready])")).to_have_count(0)
        for scene in page.locator("div.spdlab:has(.slider)").all():
            (figure := scene.locator("[data-figure]").first).evaluate("e => e.scrollIntoView()")
            box = scene.locator(".slider").bounding_box()
            assert box["y"] + box["height"] <= figure.bounding_box()["y"] + 1
    page.locator(".secondary-toggle:visible").click()
    (link := page.locator("dialog[open] a[href^='#']:visible").last).click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    assert "#" in page.url and not link.count()


def test_front_page_defines_its_terms_before_the_first_figure_and_has_a_favicon():
    html = (BOOK_DIRECTORY / "index.html").read_text("utf-8")
    introduction = html.partition("<h1>")[2].partition('data-scene="opening"')[0]
    assert {"re-centring transform", "SPDIM", "oracle"} <= set(
        re.findall("<em>(.*?)</em>", introduction)
    )
    assert (BOOK_DIRECTORY / re.search(r'rel="icon" href="([^"?]+)', html)[1]).exists()


def test_hints_format_their_code():
    html = "".join(path.read_text("utf-8") for path in list_pages())
    hints = "".join(re.findall(r"<summary>Hint \d</summary>(.*?)</details>", html, re.DOTALL))
    assert "<code" in hints and "`" not in hints


def test_lesson_has_a_slider_formulas_collapsed_answers_and_a_download(open_page):
    page = open_page("notebooks/05_proposition_2.html", "disk")
    page.wait_for_selector("mjx-container")
    figure = page.locator("[data-figure]").first
    drag_slider(page, 0.4, 1)
    expect(figure).to_have_attribute("aria-label", re.compile("boundary, is at 0.00"))
    answer = page.locator("details.collapsible", has_text="Answer").first
    expect(answer.locator("pre")).to_be_hidden()
    answer.locator("summary").click()
    expect(answer.locator("pre")).to_contain_text("class_means.mean(0)")
    link = page.get_by_role("link", name="download its student notebook").get_attribute("href")
    assert "todo()" in str(nbformat.read(BOOK_DIRECTORY / "notebooks" / link, as_version=4))


def test_lesson_outputs_have_no_installation_paths():
    for lesson in list_solved_lessons():
        html = (BOOK_DIRECTORY / "notebooks" / f"{lesson.stem}.html").read_text("utf-8")
        assert "site-packages" not in html, lesson.name


def test_api_reference_lists_each_spdlab_member_once():
    html = (BOOK_DIRECTORY / "reference.html").read_text("utf-8")
    names = re.findall(r'<dt class="sig sig-object py" id="([^"]+)"', html)
    assert {"spdlab.geometry.logm", "spdlab.study.sweep", "spdlab.course.check"} <= set(names)
    assert not [name for name in names if name.endswith((".Tensor", ".dataclass", "_request"))]
    assert '<dt class="sig sig-object py">' not in html  # a duplicate entry has no id


def test_search_finds_a_lesson_from_disk(open_page):
    page = open_page("search.html?q=armband", "disk")
    expect(page.locator("#search-results").get_by_text("In the wild").first).to_be_visible()


def test_every_page_loads_without_errors_and_fits_a_phone_viewport(open_page):
    assert len(list_pages()) > len(list_solved_lessons())
    for path in list_pages():
        page = open_page(path.relative_to(BOOK_DIRECTORY))
        page.set_viewport_size({"width": 390, "height": 760})
        expect(page.locator("div.spdlab:not([data-ready])")).to_have_count(0)
        expect(page.locator("mjx-merror, .bd-article img:not([alt])")).to_have_count(0)
        page.wait_for_function("document.documentElement.scrollWidth <= 390", timeout=5000)


def test_internal_links_resolve():
    html_by_path = {path: path.read_text("utf-8") for path in list_pages()}
    for path, html in html_by_path.items():
        html = re.sub(r"(?s)<script.*?</script>", "", html)  # a string in a script is not a link
        for link in map(urlparse, map(unescape, re.findall(r'<a [^>]*?href="([^"]*)"', html))):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            assert link.scheme or target.exists(), (path.name, link)
            if link.fragment and not link.scheme:
                assert f'id="{unquote(link.fragment)}"' in html_by_path[target], (path.name, link)


def test_calibration_page_has_a_working_slider_for_each_scene(open_page):
    page = open_page("calibration.html")
    for name in ("calibration-0", "calibration-1"):
        scene = page.locator(f"[data-scene={name}]")
        scene.scroll_into_view_if_needed()
        scene.get_by_role("slider").press("End")
        expect(scene.locator("[data-text=sentence]")).to_contain_text("With k = 10,")
