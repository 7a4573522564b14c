import os
import re
import shlex
import shutil
import socket
import sys
from pathlib import Path
from urllib.parse import parse_qsl, urljoin, urlparse
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect
from plotly.offline import get_plotlyjs

from benchmarks import browser as driver
from spdlab import study
from spdlab.cli import main
from spdlab.dashboard.routes import PLOTLY_URL
from spdlab.scenes import live
from tests.dashboard.test_pages import write_edf_sessions

pytestmark = [
    pytest.mark.browser,
    pytest.mark.skipif(
        not shutil.which("chromium") and "CI" not in os.environ, reason="no Chromium on PATH"
    ),
]
needs_touch = pytest.mark.skipif(
    os.environ.get("SPDLAB_TEST_BROWSER") == "firefox", reason="BiDi cannot emulate a touch screen"
)
PHONE = {"width": 390, "height": 760}
COMMAND_SELECTOR = ".st-key-page pre code"
STREAMLIT_RUN = [
    sys.executable,
    "-m",
    "streamlit",
    "run",
    Path(__file__).parents[2] / "app.py",
    "--server.port",
]


@pytest.mark.parametrize(
    "command", [driver.DASHBOARD_COMMAND, STREAMLIT_RUN], ids=["spdlab", "streamlit"]
)
def test_server_listens_on_one_loopback_address_only(command, tmp_path):
    with driver.serve_dashboard(tmp_path, command) as (_, url):
        port = urlparse(url).port
        socket.create_connection(("127.0.0.1", port)).close()
        with socket.socket() as probe:  # a server on all interfaces would accept this connection
            probe.settimeout(2)
            assert probe.connect_ex(("127.0.0.2", port)) != 0


@pytest.mark.parametrize(
    "command", [driver.DASHBOARD_COMMAND, STREAMLIT_RUN], ids=["spdlab", "streamlit"]
)
def test_server_provides_plotly_under_a_base_path(command, tmp_path):
    with (
        driver.serve_dashboard(tmp_path, command, STREAMLIT_SERVER_BASE_URL_PATH="course") as (
            _,
            url,
        ),
        urlopen(f"{url}/course/{PLOTLY_URL}") as response,
    ):
        assert response.read().decode() == get_plotlyjs()
        assert "max-age" in response.headers["Cache-Control"]


@pytest.fixture(scope="module")
def server_and_browser(tmp_path_factory):
    with (
        driver.serve_dashboard(tmp_path_factory.mktemp("site")) as (_, url),
        driver.launch_test_browser() as browser,
    ):
        yield url, browser


@pytest.fixture
def open_page(server_and_browser):
    """Open a URL path. On teardown, assert that no page failed or contacted another host."""
    (url, browser), requests, errors, pages = server_and_browser, [], [], []

    def open_path(path, **options):
        pages.append(page := driver.new_page(browser, **options))
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda websocket: requests.append(websocket.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url + path)
        page.wait_for_selector(".st-key-page h2")
        driver.wait_until_idle(page)
        return page

    yield open_path
    for page in pages:
        expect(page.get_by_test_id("stException")).to_have_count(0)
        page.close()
    assert not errors
    assert {urlparse(request).hostname for request in requests} - {None} == {"127.0.0.1"}


def click_link(page, name):
    page.get_by_role("link", name=name).click()
    driver.wait_until_idle(page)


def expect_query(page, **params):
    for _ in range(100):
        if (actual := dict(parse_qsl(urlparse(page.url).query))) == params:
            return
        page.wait_for_timeout(100)
    assert actual == params


def expect_scores(page, *recording, ratio=0.2, majority=None, model="tsmnet"):
    comparison = study.compare(study.prepare(*recording, model=model), ratio, majority)
    for method, outcome in comparison.outcomes.items():
        expect(driver.locate_text(page, f"score-{method}")).to_have_text(
            f"{outcome.balanced_accuracy:.1%}"
        )
        expect(driver.locate_text(page, f"detail-{method}")).to_have_text(
            f"bias {outcome.bias:.3f}"
        )


def get_traces(page):
    """Return the method and the point count of each rendered trace of the tangent plane."""
    plot = page.locator("[data-figure=plane]")
    return plot.evaluate("plot => plot._fullData.map(t => [t.meta, t.x.length])")


def test_drag_renders_without_the_server_and_release_updates_the_url(open_page):
    page, messages = open_page("/explore"), []
    expect(page.locator("[data-figure=plane]")).to_be_in_viewport(ratio=1)
    expect(driver.locate_text(page, "counts")).to_be_in_viewport(ratio=1)
    page.expose_function("recordMessage", lambda: messages.append(1))
    page.evaluate(
        "() => { const send = WebSocket.prototype.send;"
        "WebSocket.prototype.send = function (data) { recordMessage(); send.call(this, data) } }"
    )
    driver.drag_slider(page, 3 / 19, 6 / 19, 9 / 19, release=False)
    expect_scores(page, "simulated", 1, ratio=0.5)
    assert get_traces(page)[0][1] == 50 and not messages and "ratio" not in page.url
    page.mouse.up()
    expect_query(page, ratio="0.5")
    assert messages
    driver.drag_slider(page, 9 / 19, 1)
    expect_query(page, ratio="1")
    driver.wait_until_idle(page)
    driver.drag_slider(page, 1, 0.5, 1)  # ends at its start value, so it adds no history entry
    driver.wait_until_idle(page)
    page.go_back()
    expect_scores(page, "simulated", 1, ratio=0.5)


def test_tour_and_score_buttons_select_the_boundaries(open_page):
    def get_boundary_methods():
        return [method for method, _ in get_traces(page) if method]

    page = open_page("/")
    assert get_boundary_methods() == ["rct", "spdim"]
    page.get_by_role("button", name="1 A new recording").click()
    expect_query(page, ratio="1", show="none", tour="1")
    driver.wait_until_idle(page)
    expect(driver.locate_text(page, "sentence")).to_contain_text(
        "Each dot is a trial of the target recording"
    )
    page.locator("[data-method=balanced]").click()
    expect_query(page, ratio="1", show="none,balanced")
    page.reload()
    driver.wait_until_idle(page)
    expect_scores(page, "simulated", 1, ratio=1.0)
    assert get_boundary_methods() == ["none", "balanced"]


def test_back_and_reload_restore_the_text_of_a_tour_step(open_page):
    page = open_page("/")
    sentence = driver.locate_text(page, "sentence")
    for label, show in {"1 A new": "none", "2 Re-centre": "none,rct"}.items():
        page.get_by_role("button", name=label).click()
        expect_query(page, ratio="1", show=show, tour=label[0])
        driver.wait_until_idle(page)
    driver.drag_slider(page, 1, 9 / 19)
    expect_query(page, ratio="0.5", show="none,rct")
    driver.wait_until_idle(page)
    page.go_back()
    expect(sentence).to_contain_text("whitens the trials")
    page.go_back()
    expect(sentence).to_contain_text("Each dot is a trial")
    page.reload()
    expect(sentence).to_contain_text("Each dot is a trial")


def list_clipped_texts(figure, selector):
    """Return the texts under `selector` that are hidden or extend beyond their figure."""
    return figure.evaluate(
        """(figure, selector) => [...figure.querySelectorAll(selector)].filter((text) => {
            const [a, b] = [text, figure].map((element) => element.getBoundingClientRect());
            const gaps = [a.left - b.left, b.right - a.right, a.top - b.top, b.bottom - a.bottom];
            return !a.width || Math.min(...gaps) < -1;
        }).map((text) => text.textContent)""",
        selector,
    )


def render_in_view(page, slot):
    (figure := page.locator(f"[data-figure={slot}]")).scroll_into_view_if_needed()
    expect(figure.locator(".main-svg").first).to_be_attached()
    page.wait_for_timeout(500)
    return figure


def test_recall_chart_names_each_of_eight_classes(open_page, write_npz, small_eeg):
    names = [f"radial_deviation_{index % 8}" for index in range(len(small_eeg))]
    page = open_page("/?dataset=upload&model=tangent")
    page.locator("input[type=file]").set_input_files(write_npz(y=names))
    page.wait_for_selector(".spdlab [data-figure=bias]")
    for viewport in (page.viewport_size, PHONE):
        page.set_viewport_size(viewport)
        figure = render_in_view(page, "recall")
        expect(figure.locator(".xtick text")).to_have_count(8)
        assert not list_clipped_texts(figure, ".xtick text")


def test_both_means_are_labelled_above_the_cones(open_page):
    page = open_page("/proposition?trials=1000")
    if not page.evaluate("!!document.createElement('canvas').getContext('webgl')"):
        pytest.skip("this browser has no WebGL")
    for slot in ("cone-recorded", "cone-centred"):
        labels = (figure := render_in_view(page, slot)).locator(".annotation-text")
        expect(labels).to_have_text(["balanced mean", "Fréchet mean"])
        assert not list_clipped_texts(figure, ".annotation-text")


def test_sandbox_slider_is_beside_its_figure_and_no_icon_covers_text_on_a_phone(open_page):
    page = open_page("/proposition", viewport=PHONE)
    page.locator(driver.SLIDER_SELECTOR).evaluate("e => e.scrollIntoView({block: 'center'})")
    expect(page.locator("[data-figure=centred]")).to_be_in_viewport(ratio=0.9)
    background = page.get_by_test_id("stHeader").evaluate(
        "e => getComputedStyle(e).backgroundColor"
    )
    assert background.startswith("rgb(")  # opaque, so that text scrolls out of view below the icons


@needs_touch
def test_the_hint_to_drag_a_cone_is_absent_on_a_touch_screen(open_page):
    hint = open_page("/proposition", has_touch=True, is_mobile=True).get_by_text("Drag to rotate")
    expect(hint).to_be_attached()
    expect(hint).to_be_hidden()


def test_upload_form_epochs_edf_files_and_a_reload_says_that_they_are_gone(
    open_page, small_eeg, tmp_path
):
    def apply_values(values):
        for label, value in values.items():
            page.get_by_label(label).press("ControlOrMeta+a")  # in Firefox, `fill` is not committed
            page.keyboard.type(str(value))
        page.get_by_role("button", name="Apply").click()

    def expect_window(window):
        dataset = study.open_dataset(*paths, band=(8, 32), window=window)
        expect_scores(page, dataset, model="tangent")
        driver.wait_until_idle(page)
        expect(page.get_by_label("End (s)")).to_have_value(f"{window[1]:.2f}")

    page, paths = (
        open_page("/?dataset=upload&model=tangent"),
        write_edf_sessions(small_eeg, tmp_path),
    )
    page.locator("input[type=file]").set_input_files(paths)
    expect(page.get_by_text("Events found: 1 (60 times), 2 (60 times)")).to_be_visible()
    apply_values({"Low (Hz)": 8, "High (Hz)": 32, "Start (s)": 0, "End (s)": 1})
    expect_window((0, 1))
    apply_values({"End (s)": 0.5})
    expect_window((0, 0.5))
    page.go_back()
    expect_window((0, 1))
    page.reload()
    expect(page.get_by_text("a reload discards them")).to_be_visible()


def test_hovering_over_a_covariance_names_both_channels_and_the_unit(open_page):
    page = open_page("/signals?model=tangent")
    (
        figure := page.locator(".st-key-player-covariances [data-figure]").first
    ).scroll_into_view_if_needed()
    figure.locator(".nsewdrag").hover(force=True)
    expect(figure.locator(".hovertext")).to_have_text(re.compile(r"^\w+, \w+: \S+ µV²$"))


def test_query_persists_across_pages_and_back_navigation(open_page):
    params = {"dataset": "emg", "ratio": "0.1", "majority": "rock"}
    page = open_page("/?dataset=emg&ratio=0.1&majority=rock")
    click_link(page, "Inside SPDIM")
    expect_query(page, **params)
    rct = study.compare(study.prepare("emg"), 0.1, "rock", ["rct"]).accuracy["rct"]
    expect(driver.locate_text(page, "sentence")).to_contain_text(f"Step 0 is RCT, at {rct:.1%}")
    page.go_back()
    expect_scores(page, "emg", ratio=0.1, majority="rock")
    expect_query(page, **params)


def test_url_and_page_agree_after_two_dataset_changes(open_page):
    page = open_page("/?model=tangent")
    for key, option in [("subject", "4"), ("dataset", "emg"), ("dataset", "simulated")]:
        driver.select_option(page, key, option)
        driver.wait_until_idle(page)
    expect_query(page, model="tangent", dataset="simulated")
    expect_scores(page, "simulated", 1, model="tangent")
    page.go_back()
    expect_scores(page, "emg", 1, model="tangent")
    page.go_back()
    expect_scores(page, "simulated", 4, model="tangent")
    expect(page.locator(".st-key-subject input")).to_have_value("4")


def test_preset_displays_its_caption_and_both_views_survive_a_reload(open_page):
    page = open_page("/?ratio=0.1")
    click_link(page, "Proposition 2")
    page.get_by_role("button", name="Rotation").click()
    expect(page.get_by_text("not its rotation")).to_be_visible()
    score = study.Sandbox(1.0, rotation=40).run().accuracy["rct"]
    expect(driver.locate_text(page, "sentence")).to_contain_text(f"RCT scores {score:.1%}")
    page.reload()
    driver.wait_until_idle(page)
    click_link(page, "Explore")
    expect_scores(page, "simulated", ratio=0.1)
    page.reload()
    driver.wait_until_idle(page)
    click_link(page, "Proposition 2")
    expect(driver.locate_text(page, "sentence")).to_contain_text(f"RCT scores {score:.1%}")


def test_step_count_can_decrease_and_pause_keeps_the_step(open_page):
    page = open_page("/spdim?steps=100&step=90")
    for steps in range(90, 20, -10):
        page.locator(".st-key-steps").get_by_role("slider").press("ArrowLeft")
        expect_query(page, steps=str(steps))
        driver.wait_until_idle(page)
    expect(driver.locate_text(page, "step-accuracy")).to_contain_text("at step 30")
    for _ in range(7):
        page.locator(".spdlab input").press("Home")  # so that no playback reaches the end
        driver.wait_until_idle(page)
        page.get_by_role("button", name="Play").click()
        page.get_by_role("button", name="Pause").click()
        paused_step = page.locator(".spdlab output").inner_text()
        driver.wait_until_idle(page)
        expect(page.locator(".spdlab output")).to_have_text(paused_step)
        expect_query(page, steps="30", step=paused_step)


def test_live_page_replays_the_flipped_order(open_page):
    page = open_page("/live?model=tangent")
    driver.select_option(page, "order", "Class priors flip half way")
    transfer = study.prepare(model="tangent")
    memory = live.choose_memory(transfer, 0.2, transfer.majority, "flipped")
    replayed = study.replay(transfer, methods=["balanced"], order="flipped", memory=memory)
    expect(driver.locate_text(page, "score-balanced")).to_have_text(
        f"{replayed.accuracy['balanced']:.1%}"
    )
    driver.wait_until_idle(page)
    driver.drag_slider(page, 1, 0)
    expect(driver.locate_text(page, "sentence")).to_contain_text(re.compile(r"Of the [12] trial"))


def download_rows_and_read_command(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the rows").click()
    return Path(download.value.path()).read_text(), page.locator(COMMAND_SELECTOR).inner_text()


def test_downloaded_rows_match_the_displayed_command(open_page, tmp_path, monkeypatch):
    page = open_page("/subjects?dataset=emg&model=tangent")
    rows, command = download_rows_and_read_command(page)
    monkeypatch.chdir(tmp_path)
    main([*shlex.split(command)[1:], "--jobs", "1"])
    assert rows == Path("spdlab.csv").read_text() and rows.count("\n") == 1 + 2 * 2 * 4 * 6
    expect(page.get_by_text("Target session")).to_have_count(0)
    driver.select_option(page, "method", "balanced")
    driver.select_option(page, "baseline", "none")
    expect(page.get_by_text("At ratio 0.2, balanced minus none is")).to_be_visible()
    expect(page.get_by_role("img", name="Each against none")).to_be_visible()


def test_uploads_are_listed_persistent_and_removable(open_page, write_npz, small_eeg):
    def upload_files(*names):
        page.locator("input[type=file]").set_input_files([files[name] for name in names])
        expect(page.get_by_test_id("stSidebar").get_by_text(f"{names[-1]}.npz")).to_be_visible()
        driver.wait_until_idle(page)

    parts = {"a": small_eeg[:40], "b": small_eeg[40:80], "c": small_eeg[80:]}
    files = {name: write_npz(f"{name}.npz", part, session=None) for name, part in parts.items()}
    page = open_page("/?dataset=upload&model=tangent")
    upload_files("a", "b")
    click_link(page, "Signals and model")
    page.go_back()
    expect_scores(page, study.open_dataset(files["a"], files["b"]), ratio=None, model="tangent")
    click_link(page, "All subjects")
    upload_files("c")
    expect(page.get_by_role("button", name="Remove")).to_have_count(3)
    assert "\na.npz+b.npz+c.npz,1,c," in download_rows_and_read_command(page)[0]
    page.get_by_role("button", name="Remove").first.click()
    expect(page.locator(COMMAND_SELECTOR)).to_contain_text("--dataset b.npz c.npz --model")
    # The session state has the only copy of each upload.
    with urlopen(urljoin(page.url, "/_stcore/metrics")) as response:
        metrics = response.read().decode()
    assert "st_session_state" in metrics
    assert not re.search(r'UploadedFileManager".*} [1-9]', metrics)


@needs_touch
def test_swipe_on_a_figure_scrolls_the_page_on_mobile(open_page):
    page = open_page("/", viewport=PHONE, has_touch=True, is_mobile=True)
    plot = page.locator("[data-figure=plane]")
    plot.scroll_into_view_if_needed()
    get_limits = "plot => plot._fullLayout.xaxis.range"
    box, initial_limits = plot.bounding_box(), plot.evaluate(get_limits)
    touch, (x, y) = page.context.new_cdp_session(page), (200, box["y"] + 200)
    for event_type, offset in [("touchStart", 0), *(("touchMove", 20 * i) for i in range(1, 8))]:
        touch.send(
            "Input.dispatchTouchEvent",
            {"type": event_type, "touchPoints": [{"x": x, "y": y - offset}]},
        )
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_timeout(500)
    assert plot.bounding_box()["y"] < box["y"] - 60 and plot.evaluate(get_limits) == initial_limits


def test_calibration_slider_is_stored_in_the_url(open_page):
    page = open_page("/calibration?model=tangent")
    sentence = driver.locate_text(page, "sentence")
    expect(sentence).to_contain_text("With k = 3,")
    page.get_by_role("slider", name="Labelled trials").press("End")
    expect(sentence).to_contain_text("With k = 10,")
    expect_query(page, model="tangent", k="10")
    page.go_back()
    expect(sentence).to_contain_text("With k = 3,")
