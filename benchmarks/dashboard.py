"""Dashboard latency from an input to the rendered page, in Chromium, with an empty cache."""

import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.browser import (
    launch_chromium,
    measure_slider_latency,
    new_page,
    select_option,
    serve_dashboard,
    wait_until_idle,
)

RENDERED_FIGURE = "[data-figure] .main-svg"
FIRST_FRAME_READY = "[data-ready='1']"
ALL_FRAMES_READY = "[data-ready='20']"
OTHER_SUBJECTS = ("2", "3", "4", "5", "6")
MODELS = ("tsmnet", "tangent")


class PageTimer:
    """Record the seconds until elements appear on `page`, in lists keyed by a label."""

    def __init__(self, page):
        self.page, self.latencies = page, {}
        self.restart()

    def restart(self):
        self.start_time = time.perf_counter()

    def record_wait(self, label, selector):
        """Wait for `selector`, record the time since the last restart, and restart."""
        self.page.wait_for_selector(selector, state="attached")
        self.latencies.setdefault(label, []).append(time.perf_counter() - self.start_time)
        self.restart()


def measure_explore_page(page, url, timer):
    page.goto(url)
    timer.record_wait("Launch, to the first result", RENDERED_FIGURE)
    timer.record_wait("From a first result to all 20 ratios", ALL_FRAMES_READY)
    timer.latencies["Explore: a step of the ratio"] = measure_slider_latency(page)
    for subject in OTHER_SUBJECTS:
        wait_until_idle(page)
        select_option(page, "subject", subject)
        timer.restart()
        timer.record_wait("A new subject, to its first result", FIRST_FRAME_READY)
        timer.record_wait("From a first result to all 20 ratios", ALL_FRAMES_READY)


def measure_other_pages(page, timer):
    for name in ("Proposition 2", "Inside SPDIM", "Live", "Signals and model"):
        timer.restart()
        page.get_by_role("link", name=name).click()
        page.wait_for_selector("[data-testid=stMain] h2:not(:has-text('imbalanced'))")
        timer.record_wait(f"{name}: opening it", f"{RENDERED_FIGURE}:not(.st-key-player-explore *)")
        wait_until_idle(page)
        if name != "Signals and model":  # this page has no slider
            timer.latencies[f"{name}: a step"] = measure_slider_latency(page)
        page.get_by_role("link", name="Explore").click()
        wait_until_idle(page)


def measure_subjects_page(page, url, timer, model):
    page.goto(f"{url}/?model={model}")
    page.wait_for_selector(ALL_FRAMES_READY)
    timer.restart()
    page.get_by_role("link", name="All subjects").click()
    label = f"All subjects, {model}"
    timer.record_wait(f"{label}: the first", f".st-key-player-subjects {RENDERED_FIGURE}")
    timer.record_wait(f"{label}: the rest", "[data-testid=stDownloadButton]")


def measure_dashboard() -> dict[str, list[float]]:
    """Return the latencies in seconds, by label."""
    with launch_chromium() as browser:
        page = new_page(browser)
        timer = PageTimer(page)  # the first latency includes the server's start-up
        with TemporaryDirectory() as cache, serve_dashboard(Path(cache)) as (_, url):
            measure_explore_page(page, url, timer)
            measure_other_pages(page, timer)
        for model in MODELS:
            with TemporaryDirectory() as cache, serve_dashboard(Path(cache)) as (_, url):
                measure_subjects_page(page, url, timer, model)
    return timer.latencies


def main() -> None:
    print("| Input | Median (s) | Slowest (s) |\n|---|---|---|")
    for label, seconds in measure_dashboard().items():
        print(f"| {label} | {statistics.median(seconds):.3g} | {max(seconds):.3g} |")


if __name__ == "__main__":
    main()
