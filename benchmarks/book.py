"""Cold load time, compressed size and slider latency of the built book's pages, in Chromium."""

import gzip
import statistics
import time
from pathlib import Path

from benchmarks.browser import launch_chromium, measure_slider_latency, new_page, serve_directory
from benchmarks.dashboard import RENDERED_FIGURE

PAGES = ["index", "explorer", "notebooks/00_start_here", "notebooks/02_spd_cone"]


def main() -> None:
    print("| Page | Usable after (s) | Compressed (MB) | A step: median (ms) | Slowest (ms) |")
    print("|---|---|---|---|---|")
    with serve_directory(Path("build/book")) as url, launch_chromium() as browser:
        for name in PAGES:
            page, responses = new_page(browser), []
            page.on("response", lambda response, responses=responses: responses.append(response))
            start_time = time.perf_counter()
            page.goto(f"{url}/{name}.html", wait_until="commit")
            page.wait_for_selector(".spdlab[data-ready]")
            page.locator(".spdlab").first.scroll_into_view_if_needed()
            page.wait_for_selector(RENDERED_FIGURE)
            load_seconds = time.perf_counter() - start_time
            page.wait_for_load_state("networkidle")
            bodies = [response.body() for response in responses if response.ok]
            size_mb = sum(len(gzip.compress(body)) for body in bodies) / 1e6
            latencies_ms = [1000 * seconds for seconds in measure_slider_latency(page)]
            print(
                f"| {name} | {load_seconds:.1f} | {size_mb:.1f} "
                f"| {statistics.median(latencies_ms):.0f} | {max(latencies_ms):.0f} |"
            )


if __name__ == "__main__":
    main()
