"""Latency of one stream step, in milliseconds: from a simulated 13-channel trial to its label."""

import time

import numpy as np
from pyriemann.estimation import Covariances

from spdlab import SPDClassifier, TSMNetClassifier
from spdlab.adaptation import LABEL_FREE
from spdlab.data import simulate

TRIALS_PER_SESSION = 1000
TRAINING_TRIALS = 200


def measure_step_latency(stream, trials):
    """Return the milliseconds that `stream.step` takes for each of `trials`."""
    timestamps = [time.perf_counter()]
    for trial in trials:
        stream.step(trial)
        timestamps.append(time.perf_counter())
    return 1000 * np.diff(timestamps)


def main() -> None:
    eeg = simulate(1, seed=7, n_trials=TRIALS_PER_SESSION)
    inputs = {
        TSMNetClassifier(random_state=0): eeg.X,
        SPDClassifier(): Covariances("oas").transform(eeg.X.astype(float)),
    }
    print("| Classifier | Method | Median | Slowest | Mean, trials 201-400 | Mean, 801-1000 |")
    print("|---|---|---|---|---|---|")
    for classifier, X in inputs.items():
        classifier.fit(X[:TRAINING_TRIALS], eeg.y[:TRAINING_TRIALS])
        for method in LABEL_FREE:
            stream = classifier.set_params(adaptation=method).stream()
            latencies = measure_step_latency(stream, X[TRIALS_PER_SESSION:])
            early_mean, late_mean = latencies[200:400].mean(), latencies[800:].mean()
            print(
                f"| {type(classifier).__name__} | {method} | {np.median(latencies):.1f} "
                f"| {latencies.max():.1f} | {early_mean:.1f} | {late_mean:.1f} |"
            )


if __name__ == "__main__":
    main()
