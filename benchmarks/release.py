"""Time this checkout beside another version: `python -m benchmarks.release DIRECTORY`.

DIRECTORY is that version's checkout. Both use this environment, simulated files and empty caches.
"""

import os
import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.dashboard import measure_dashboard
from benchmarks.harness import measure_cli, write_simulated_trials

REPEATS = 3
CASES = {  # (trials per recording, channels, options of `spdlab run`)
    "128 channels, TSMNet": (200, 128, []),
    "128 channels, tangent model": (200, 128, ["--model", "tangent"]),
    "`--online`, 2,000 trials": (2000, 13, ["--online"]),
}


def measure_run(name, path, options) -> dict[str, list[float]]:
    return {name: [measure_cli(path.parent, "run", "--dataset", path, *options).seconds]}


def compare_checkouts(checkouts, measure, *arguments) -> None:
    """Print each checkout's median for every label of `measure(*arguments)`, interleaving runs."""
    durations = {}
    for checkout in checkouts * REPEATS:
        os.environ["PYTHONPATH"] = str(checkout)
        for label, seconds in measure(*arguments).items():
            durations.setdefault(label, {}).setdefault(checkout, []).extend(seconds)
    for label, by_checkout in durations.items():
        medians = map(statistics.median, by_checkout.values())
        print(f"| {label} |", *(f"{seconds:.3g} |" for seconds in medians), flush=True)


def main(other_checkout: str) -> None:
    checkouts = Path(__file__).parents[1], Path(other_checkout).resolve()
    os.environ["PYTHONSAFEPATH"] = "1"  # so that PYTHONPATH alone selects the version
    print("| Work | This version (s) | The other (s) |\n|---|---|---|")
    with TemporaryDirectory() as directory:
        path = Path(directory, "trials.npz")
        for name, (n_trials, n_channels, options) in CASES.items():
            write_simulated_trials(path, n_trials, n_channels)
            compare_checkouts(checkouts, measure_run, name, path, options)
    compare_checkouts(checkouts, measure_dashboard)


if __name__ == "__main__":
    main(*sys.argv[1:])
