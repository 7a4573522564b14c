"""Measure a script, a CLI command or a dashboard upload in a process of its own.

A separate process for each measurement keeps their peak memory independent.
"""

import os
import subprocess
import sys
import time
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.browser import launch_chromium, new_page, serve_dashboard
from benchmarks.dashboard import RENDERED_FIGURE

WRITE_TRIALS_SCRIPT = """
import sys, numpy as np
from spdlab.data import simulate
n_trials, n_channels, n_times, n_recordings = map(int, sys.argv[2:])
subjects = [simulate(1, seed, n_trials, n_times) for seed in range(n_recordings // 2)]
X, rng = np.concatenate([subject.X for subject in subjects]), np.random.default_rng(0)
if n_channels > 13:
    X = rng.standard_normal((n_channels, 13), np.float32) @ X
    X += rng.standard_normal(X.shape, np.float32)
y = np.concatenate([subject.y for subject in subjects])
np.savez(sys.argv[1], X=X, y=y, subject=np.arange(len(X)) // n_trials)
"""


class Measurement(NamedTuple):
    seconds: float
    peak_gb: float
    stdout: bytes


def measure_script(script, *arguments, cache_directory="") -> Measurement:
    """Run the Python source `script` with `arguments`, and with SPDLAB_CACHE set."""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    environment = os.environ | {"SPDLAB_CACHE": str(cache_directory)}
    start_time = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        stdout = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"the script's wait status is {status}, expected 0"
    return Measurement(time.perf_counter() - start_time, usage.ru_maxrss / 1e6, stdout)


def measure_cli(scratch_directory, *arguments) -> Measurement:
    """Run `spdlab` with `arguments`, and with an empty cache under `scratch_directory`."""
    script = "from spdlab.cli import main; main()"
    with TemporaryDirectory(dir=scratch_directory) as cache_directory:
        return measure_script(script, *arguments, cache_directory=cache_directory)


def measure_upload(paths, relative_url="?dataset=upload") -> float:
    """Return the seconds from selecting `paths` in the dashboard to the first figure."""
    with serve_dashboard(paths[0].parent) as (_, url), launch_chromium() as browser:
        page = new_page(browser)
        page.goto(f"{url}/{relative_url}")
        page.get_by_text("Bring your own recordings").wait_for()
        page.wait_for_timeout(5000)  # exclude the server's start-up from the measurement
        start_time = time.perf_counter()
        page.locator("input[type=file]").set_input_files(paths)
        page.locator(RENDERED_FIGURE).first.wait_for(timeout=600_000)
        return time.perf_counter() - start_time


def write_simulated_trials(path, n_trials, n_channels=13, n_times=768, n_recordings=2) -> None:
    """Write an .npz file of `n_recordings` subjects, with `n_trials` trials each."""
    measure_script(WRITE_TRIALS_SCRIPT, path, n_trials, n_channels, n_times, n_recordings)
