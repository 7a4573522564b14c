"""Supervised calibration beside pyRiemann: `python -m benchmarks.calibration NAME [DIRECTORY]`.

This stores the rows of one data set in spdlab/study/evidence. DIRECTORY is as in `accuracy`.
NAME "myo-people" has the next person in the same half of Myo as the only source.
With the NAME "speed", it times `finetune` and `TLRotate` on the same matrices instead.

The peers get spdlab's features and re-centring: the source recordings on their class-balanced
means, and the target by `balanced` on all its trials. They also get the source trials.
"""

import gzip
import sys
import time
import warnings
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from pyriemann.classification import MDM
from pyriemann.geometry.mean import mean_riemann
from pyriemann.tangentspace import tangent_space
from pyriemann.transfer import MDWM, TLRotate, TLScale, encode_domains
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score

from benchmarks.datasets import DEVELOPMENT_SUBJECTS, EVALUATION_SEEDS, open_benchmark_dataset
from spdlab import study
from spdlab.adaptation import Target, adapt, calibrate_readout
from spdlab.adaptation.statistics import recalls
from spdlab.data.protocol import select_labelled_trials
from spdlab.geometry import class_balanced_mean, congruence, invsqrtm
from spdlab.study.comparison import run_comparisons
from spdlab.study.methods import resolve_methods
from spdlab.study.results import EVIDENCE_DIRECTORY
from spdlab.study.threads import use_single_thread
from spdlab.study.transfer import MODELS

LABEL_COUNTS = (1, 3, 5, 10)
METHODS = ("none", "rct", "balanced", "oracle", "finetune", "procrustes")
MAX_ROTATION_STEPS = 1000  # pyRiemann's default of 10,000 takes about ten times as long


def prepare_fold(dataset, subject, model):
    """Prepare the subject's last session as the target."""
    protocol = None
    if dataset.name == "myo-people":
        is_development = subject in DEVELOPMENT_SUBJECTS["myo"]
        half = [s for s in dataset.subjects if (s in DEVELOPMENT_SUBJECTS["myo"]) == is_development]
        other = half[(half.index(subject) + 1) % len(half)]
        dataset, protocol = replace(dataset, subjects=(subject, other)), "cross-subject"
    return study.prepare(dataset, subject, EVALUATION_SEEDS[0], protocol=protocol, model=model)


def recentre_source(transfer):
    """Return the source's re-centred features and their labels."""
    source = transfer.load_recordings()[0]
    C = transfer.model.features(source.X)
    for domain in np.unique(source.domains):
        mask = source.domains == domain
        C[mask] = congruence(invsqrtm(class_balanced_mean(C[mask], source.labels[mask])), C[mask])
    return C.numpy(), source.labels


def encode_trials(source, source_labels, target, target_labels):
    domains = np.repeat(["source", "target"], [len(source), len(target)])
    return encode_domains(
        np.concatenate([source, target]), np.r_[source_labels, target_labels], domains
    )


def classify_in_tangent_space(training, labels, test):
    identity = np.eye(test.shape[-1])
    head = LogisticRegression(class_weight="balanced", max_iter=1000)
    return head.fit(tangent_space(training, identity), labels).predict(
        tangent_space(test, identity)
    )


def compute_class_means(C, labels):
    return np.stack([mean_riemann(C[labels == k]) for k in np.unique(labels)]), np.unique(labels)


def build_peers(source, source_labels, target, labels):
    """Return a function from the masks of labelled and scored trials to each peer's predictions."""
    X, y = encode_trials(source, source_labels, target, 0 * labels)  # stretching needs no labels
    scaled = TLScale("target", centered_data=True).fit_transform(X, y)
    scaled_source, scaled_target = np.split(scaled, [len(source)])
    # MDWM and TLRotate use only the class means of the source, so those are computed once.
    means, scaled_means = (compute_class_means(C, source_labels) for C in (source, scaled_source))

    def predict_labels(is_labelled, is_scored):
        known, test = (target[is_labelled], labels[is_labelled]), target[is_scored]
        mdwm = MDWM(0.5, "target").fit(*encode_trials(*means, *known))
        predictions = {"target only": classify_in_tangent_space(*known, test)}
        predictions["pyriemann mdwm"] = mdwm.predict(test).astype(int)
        known, test = (scaled_target[is_labelled], known[1]), scaled_target[is_scored]
        rotate = TLRotate("target", maxiter=MAX_ROTATION_STEPS)
        Q = rotate.fit(*encode_trials(*scaled_means, *known)).rotations_["source"].real
        X, y = np.concatenate([Q @ scaled_source @ Q.T, known[0]]), np.r_[source_labels, known[1]]
        predictions["pyriemann rpa"] = classify_in_tangent_space(X, y, test)
        predictions["pyriemann rpa mdm"] = MDM().fit(X, y).predict(test)
        return predictions

    return predict_labels


def evaluate_fold(dataset, subject, model):
    warnings.simplefilter("ignore")  # TLRotate warns about convergence and complex numbers
    transfer, functions = prepare_fold(dataset, subject, model), resolve_methods(METHODS, {}, True)
    source, rng, rows = recentre_source(transfer), np.random.default_rng(0), []
    labels, K = transfer.labels, len(transfer.classes)
    target = Target(transfer.features, transfer.readout.radius)
    W = adapt(transfer.readout, target, "balanced").whitening
    predict_labels = build_peers(*source, congruence(W, target.all_features).numpy(), labels)
    for run in run_comparisons(transfer, 1, None, functions, LABEL_COUNTS, {}):
        masks = select_labelled_trials(
            labels, transfer.blocks, run.labels_per_class, transfer.classes
        )
        predictions = predict_labels(*masks)
        scores = run.accuracy | {
            name: balanced_accuracy_score(run.labels, y) for name, y in predictions.items()
        }
        known = np.where(masks[0], labels, -1)
        wrong = rng.choice(np.flatnonzero(masks[0]), int(np.ceil(masks[0].sum() / 10)), False)
        known[wrong] = (known[wrong] + rng.integers(1, K, len(wrong))) % K
        logits = calibrate_readout(transfer.readout, target, W, known).classify(
            transfer.features[run.kept], W
        )
        scores["finetune, wrong labels"] = recalls(logits, run.labels).mean()
        keys = [
            "dataset",
            "subject",
            "session",
            "ratio",
            "seed",
            "protocol",
            "model",
            "labels_per_class",
        ]
        fold = {key: run.rows()[0][key] for key in keys}
        rows += [fold | {"method": m, "balanced_accuracy": s} for m, s in scores.items()]
    return rows


def time_fold(transfer):
    """Return the seconds of re-centring, which both sides need, of `finetune`, and of TLRotate."""
    readout, labels, source = transfer.readout, transfer.labels, recentre_source(transfer)
    mask = select_labelled_trials(labels, transfer.blocks, 3, transfer.classes)[0]
    times = [time.perf_counter()]
    target = Target(transfer.features, readout.radius)
    W = adapt(readout, target, "balanced").whitening
    trials = encode_trials(*source, congruence(W, transfer.features[mask]).numpy(), labels[mask])
    times.append(time.perf_counter())
    calibrate_readout(readout, target, W, np.where(mask, labels, -1))
    times.append(time.perf_counter())
    TLRotate("target").fit(*trials)
    return np.diff([*times, time.perf_counter()])


def compare_speed():
    """Print the median seconds at k = 3, over up to three subjects."""
    warnings.simplefilter("ignore")
    print("| Data | Model | Matrices | Re-centring (s) | finetune (s) | TLRotate (s) | Speed-up |")
    print("|---|---|---|---|---|---|---|")
    for name in ("simulated", "emg", "myo"):
        dataset = study.open_dataset(name)
        for model in MODELS:
            transfers = [prepare_fold(dataset, s, model) for s in dataset.subjects[-3:]]
            shared, own, peer = np.median(list(map(time_fold, transfers)), 0)
            shape = " x ".join(map(str, transfers[0].features.shape[1:]))
            cells = name, model, shape, f"{shared:.3f}", f"{own:.3f}", f"{peer:.2f}"
            print("|", " | ".join(cells), f"| {peer / own:.0f}x |", flush=True)


def main(name: str, data_directory: str | None = None) -> None:
    if name == "speed":
        return compare_speed()
    base = name.removesuffix("-people")
    dataset = replace(open_benchmark_dataset(base, data_directory), name=name)
    development = DEVELOPMENT_SUBJECTS[base]
    subjects = [s for s in dataset.subjects if s not in development]
    subjects = subjects if len(subjects) > 1 else dataset.subjects  # as in `benchmarks.tables`
    jobs = (delayed(evaluate_fold)(dataset, s, model) for s in subjects for model in MODELS)
    rows = pd.DataFrame([row for rows in Parallel(-1, mmap_mode="c")(jobs) for row in rows])
    rows = rows.round(5).assign(
        development=rows["subject"].isin(development),
        command=f"python -m benchmarks.calibration {name}" + " DIRECTORY" * bool(data_directory),
        version=version("spdlab"),
    )
    path = EVIDENCE_DIRECTORY / f"calibration-{name}.csv.gz"
    path.write_bytes(gzip.compress(study.to_csv(rows), mtime=0))
    return None


if __name__ == "__main__":
    with use_single_thread():  # as joblib's workers are
        main(*sys.argv[1:])
