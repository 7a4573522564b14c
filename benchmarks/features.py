"""Run time of streams, calibration and other features, through each interface at two sizes.

Each case runs from a simulated file to the comparison of every method, with an empty cache.
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import mne
import nbformat
import numpy as np
from nbclient import NotebookClient

from benchmarks.harness import measure_cli, measure_script, measure_upload, write_simulated_trials
from spdlab.data import simulate

EPOCHING_OPTIONS = {"band": (8, 32), "window": (0, 3)}
SETUP_CODE = """
import os, sys, tempfile, time, mne, sklearn.linear_model, torch._dynamo
from spdlab import plots, study
os.environ["SPDLAB_CACHE"] = (cache := tempfile.TemporaryDirectory()).name
start_time = time.perf_counter()
"""
PRINT_ELAPSED_CODE = "print(time.perf_counter() - start_time)"


def write_npz(directory, n_trials, n_channels=13):
    """Write two recordings of `n_trials` epoched trials to one file, and return it in a list."""
    path = directory / "trials.npz"
    write_simulated_trials(path, n_trials, n_channels)
    return [path]


def write_edf(directory, n_trials):
    """Write two EDF files of 64 channels, with 3 s between trials, and return their paths."""
    eeg, rng = simulate(1, n_trials=n_trials), np.random.default_rng(0)
    mixing, paths = rng.standard_normal((64, 13)), []
    for session in eeg.sessions:
        recording = eeg[eeg.session == session]
        signal = mixing @ np.hstack(np.concatenate([recording.X, recording.X[::-1]], 2))
        signal += rng.standard_normal(signal.shape)
        raw = mne.io.RawArray(1e-6 * signal, mne.create_info(64, 256, "eeg"), verbose="error")
        raw.set_annotations(mne.Annotations(6 * np.arange(n_trials), 0, recording.y))
        paths.append(directory / f"day{session}.edf")
        raw.export(paths[-1], overwrite=True, verbose="error")
    return paths


WORKFLOWS = {  # (call in `study`, figure, CLI flags, page)
    "batch": ("compare(transfer)", "recall_bars", [], ""),
    "online": ("replay(transfer)", "running_accuracy", ["--online"], "live"),
    "calibration": (
        "compare(transfer, ratio=1, labels_per_class=3)",
        "recall_bars",
        ["--ratio", 1, "--labels-per-class", 3],
        "calibration",
    ),
}
SMALL, LARGE = partial(write_npz, n_trials=200), partial(write_npz, n_trials=2000)
CASES = {  # (write_input, model, workflow)
    "Tangent model: 200 trials, 13 channels": (SMALL, "tangent", "batch"),
    "10 x the trials": (LARGE, "tangent", "batch"),
    "128 channels": (partial(SMALL, n_channels=128), "tangent", "batch"),
    "Stream, TSMNet: 200 trials": (SMALL, "tsmnet", "online"),
    "10 x as long": (LARGE, "tsmnet", "online"),
    "Supervised calibration, TSMNet: 200 trials": (SMALL, "tsmnet", "calibration"),
    "The same with 2,000 trials": (LARGE, "tsmnet", "calibration"),
    "Two EDF files, tangent model: 64 channels, 6 minutes": (
        partial(write_edf, n_trials=60),
        "tangent",
        "batch",
    ),
    "An hour each": (partial(write_edf, n_trials=600), "tangent", "batch"),
}


def measure_notebook(*sources):
    """Execute one cell for each of `sources`, and return the seconds that the last one prints."""
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    return float(NotebookClient(notebook).execute().cells[-1].outputs[0].text)


def measure_interfaces(paths, model, workflow):
    """Return the seconds taken by the Python API, the CLI, an upload and a notebook."""
    call, figure, workflow_flags, page = WORKFLOWS[workflow]
    options = EPOCHING_OPTIONS if paths[0].suffix == ".edf" else {}
    study_code = (
        f"dataset = study.open_dataset(*{list(map(str, paths))}, **{options})\n"
        f"transfer = study.prepare(dataset, model={model!r})\n"
        f"result = study.{call}"
    )
    plot_code = f"plots.show(plots.{figure}(result))"
    flags = [argument for name, bounds in options.items() for argument in (f"--{name}", *bounds)]
    flags += ["--model", model, *workflow_flags]
    query = {"model": model} | {name: f"{low} {high}" for name, (low, high) in options.items()}
    return (
        float(measure_script(f"{SETUP_CODE}{study_code}\n{PRINT_ELAPSED_CODE}").stdout),
        measure_cli(paths[0].parent, "run", "--dataset", *paths, *flags).seconds,
        measure_upload(paths, f"{page}?dataset=upload&{urlencode(query)}"),
        measure_notebook(SETUP_CODE, study_code, plot_code, PRINT_ELAPSED_CODE),
    )


def main() -> None:
    print("| Input | Python | `spdlab run` | Upload | Notebook, with a figure |")
    print("|---|---|---|---|---|")
    for name, (write_input, model, workflow) in CASES.items():
        with TemporaryDirectory() as directory:
            durations = measure_interfaces(write_input(Path(directory)), model, workflow)
        print(f"| {name} |", *(f"{seconds:.1f} |" for seconds in durations), flush=True)


if __name__ == "__main__":
    main()
