"""Compare the tangent model with pyRiemann on PhysioNet, by leave-one-subject-out evaluation."""

import time
from functools import partial

import numpy as np
import pandas as pd
from pyriemann.estimation import Covariances
from pyriemann.tangentspace import TangentSpace
from pyriemann.transfer import TLCenter, encode_domains
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

from spdlab import SPDClassifier, study
from spdlab.data import concatenate


def estimate_covariances(recordings):
    return Covariances("oas").transform(recordings.X.astype(float))


def recentre_by_subject(C, recordings):
    return TLCenter(None).fit_transform(*encode_domains(C, recordings.y, recordings.subject))


def score_pyriemann(source, target, recentre):
    C_source, C_target = estimate_covariances(source), estimate_covariances(target)
    if recentre:
        C_source = recentre_by_subject(C_source, source)
        C_target = recentre_by_subject(C_target, target)
    pipeline = make_pipeline(TangentSpace(), LogisticRegression(max_iter=1000))
    return balanced_accuracy_score(target.y, pipeline.fit(C_source, source.y).predict(C_target))


def score_spd_classifier(source, target, method):
    classifier = SPDClassifier(method)
    classifier.fit(estimate_covariances(source), source.y, domains=source.subject)
    return balanced_accuracy_score(target.y, classifier.predict(estimate_covariances(target)))


def score_tangent_model(source, target, method):
    dataset = study.as_dataset(concatenate([source, target]), private=True)  # bypasses the cache
    transfer = study.prepare(dataset, target.subjects[0], model="tangent")
    return study.compare(transfer, 1.0, methods=[method]).accuracy[method]


BASELINE = "pyRiemann, OAS, RCT"
PIPELINES = {
    "pyRiemann, OAS, unadapted": partial(score_pyriemann, recentre=False),
    BASELINE: partial(score_pyriemann, recentre=True),
    "`SPDClassifier`, OAS, none": partial(score_spd_classifier, method="none"),
    "`SPDClassifier`, OAS, rct": partial(score_spd_classifier, method="rct"),
    "`--model tangent`, none": partial(score_tangent_model, method="none"),
    "`--model tangent`, rct": partial(score_tangent_model, method="rct"),
}


def main() -> None:
    dataset = study.open_dataset("physionet")
    recordings, records = concatenate([dataset.load(subject) for subject in dataset.subjects]), []
    for subject in dataset.subjects:
        source, target = recordings[recordings.subject != subject], recordings.of_subject(subject)
        for name, score_pipeline in PIPELINES.items():
            start_time = time.perf_counter()
            accuracy = score_pipeline(source, target)
            records.append((subject, 1.0, name, accuracy, time.perf_counter() - start_time))
    columns = ["subject", "ratio", "method", "balanced_accuracy", "seconds"]
    rows = pd.DataFrame(records, columns=columns)
    print("| Pipeline | Accuracy | Against pyRiemann with RCT | Seconds a fold |")
    print("|---|---|---|---|")
    for name, folds in rows.groupby("method", sort=False):
        differences = study.paired_differences(rows, [(name, BASELINE)])
        mean, low, high = differences[["mean", "low", "high"]].values[0]
        interval = "" if name == BASELINE else study.tables.format_interval(mean, low, high, "+")
        accuracy = 100 * folds.balanced_accuracy.mean()
        print(f"| {name} | {accuracy:.1f} | {interval} | {np.median(folds.seconds):.2f} |")


if __name__ == "__main__":
    main()
