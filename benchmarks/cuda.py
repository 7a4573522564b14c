"""Time training and adaptation with CUDA and with two CPU threads, on simulated signals."""

import copy
import statistics
import time

import numpy as np
import torch

from spdlab.adaptation import adapt
from spdlab.data import from_arrays, simulate
from spdlab.tsmnet import Training, train


def measure_seconds(function, *arguments):
    """Return the median of three runs, after one warm-up run."""
    durations = []
    for _ in range(4):
        start = time.perf_counter()
        function(*arguments)
        torch.cuda.synchronize()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations[1:])


def classify_target(model, X):
    features = model.features(X)
    return model.classify(features, adapt(model, features, "spdim").whitening)


def main():
    torch.set_num_threads(2)
    eeg, rng = simulate(1), np.random.default_rng(0)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}. Seconds, CPU / CUDA.")
    for n_channels in (13, 64, 128):
        X = rng.normal(size=(n_channels, 13)) @ eeg.X + rng.normal(size=(400, n_channels, 768))
        recordings, training, prediction = from_arrays(X, eeg.y), [], []
        source, target = recordings[:200], recordings[200:]
        model = train(source, Training(max_epochs=15))
        for device in ("cpu", "cuda"):
            settings = Training(max_epochs=15, patience=15, device=device)
            training.append(measure_seconds(train, source, settings))
            on_device = copy.deepcopy(model).to(device)
            prediction.append(measure_seconds(classify_target, on_device, target.X))
        cells = (" / ".join(f"{value:.2f}" for value in pair) for pair in (training, prediction))
        print(f"| {n_channels} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
