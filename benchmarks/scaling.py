"""Run time and peak memory against the size of a simulated input, for each interface."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import measure_cli, measure_script, measure_upload, write_simulated_trials

CASES = {  # (n_trials per recording, n_channels, n_times, n_recordings)
    "Usual: 200 trials, 13 channels, 768 samples": (200, 13, 768, 2),
    "10 x the trials": (2000, 13, 768, 2),
    "10 x the trial length": (200, 13, 7680, 2),
    "128 channels": (200, 128, 768, 2),
    "12 subjects of 40 trials": (40, 13, 768, 12),
    "120 subjects of 40 trials": (40, 13, 768, 120),
}
LARGE_CASE = (2500, 64, 768, 2)
# Arguments: the file, and the index of the first training trial. Prints the training time.
TRAINING_SCRIPT = """
import sys, time, torch._dynamo
from spdlab.data import read_recordings
from spdlab.tsmnet import Training, train
recordings = read_recordings(sys.argv[1])
source = recordings[slice(int(sys.argv[2]), None)]
start_time = time.perf_counter()
train(source, Training(max_epochs=5))
print(time.perf_counter() - start_time)
"""


def main() -> None:
    with TemporaryDirectory() as directory:
        path = Path(directory, "trials.npz")
        runs = [measure_cli(directory, "run") for _ in range(3)]
        seconds, peak_gb = np.median([(run.seconds, run.peak_gb) for run in runs], axis=0)
        print(f"`spdlab run` with an empty cache: {seconds:.1f} s, {peak_gb:.2f} GB.")
        print(f"`spdlab --help`: {measure_cli(directory, '--help').seconds:.2f} s.\n")
        print("| Input | Python: 5 epochs (s) | `spdlab run` (s) | Its peak (GB) | Upload (s) |")
        print("|---|---|---|---|---|")
        for name, sizes in CASES.items():
            write_simulated_trials(path, *sizes)
            training_seconds = float(measure_script(TRAINING_SCRIPT, path, sizes[0]).stdout)
            run = measure_cli(directory, "run", "--dataset", path)
            print(
                f"| {name} | {training_seconds:.2f} | {run.seconds:.1f} | {run.peak_gb:.2f} "
                f"| {measure_upload([path]):.1f} |",
                flush=True,
            )
        write_simulated_trials(path, *LARGE_CASE)
        run = measure_script(TRAINING_SCRIPT, path, 0)
        n_trials, n_channels, _, n_recordings = LARGE_CASE
        print(
            f"\n{n_trials * n_recordings:,} trials of {n_channels} channels: "
            f"5 epochs in {float(run.stdout):.0f} s, {run.peak_gb:.2f} GB."
        )


if __name__ == "__main__":
    main()
