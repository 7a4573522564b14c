from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from spdlab import plots, study
from spdlab.adaptation import InfoMax


def test_sweep_notes_report_small_classes_and_mixed_protocols(small_eeg):
    rows = study.sweep(study.as_dataset(small_eeg), ratios=[0.05], model="tangent", n_jobs=1)
    mixed = pd.concat([rows, rows.assign(subject="9", protocol="cross-subject")])
    output = " ".join(study.tables.get_sweep_notes(mixed))
    assert "only 2 trial(s)" in output and "mix protocols" in output


def test_rows_of_two_models_are_not_averaged(transfer, tangent_transfer):
    rows = pd.DataFrame([r for t in (transfer, tangent_transfer) for r in study.compare(t).rows()])
    with pytest.raises(ValueError, match="one value of model.*tsmnet.*tangent"):
        study.means(rows)


def test_intervals_are_paired_and_count_subjects_not_seeds():
    rct, spdim = np.array([0.6, 0.7, 0.9]), np.array([0.65, 0.72, 0.98])
    rows = pd.DataFrame(
        {
            "subject": str(s),
            "seed": seed,
            "ratio": 0.2,
            "method": method,
            "balanced_accuracy": score,
        }
        for method, scores in {"rct": rct, "spdim": spdim}.items()
        for s, score in enumerate(scores)
        for seed in range(5)
    )
    ((low, high, subjects),) = study.paired_differences(rows)[["low", "high", "subjects"]].values
    assert (low, high) == pytest.approx(tuple(stats.ttest_rel(spdim, rct).confidence_interval()))
    assert subjects == 3 and study.means(rows)["mean"].tolist() == pytest.approx(
        [rct.mean(), spdim.mean()]
    )
    assert study.means(rows[rows.subject == "0"])["low"].isna().all()


def make_rows(*scores):
    columns = ["subject", "session", "method", "balanced_accuracy"]
    return pd.DataFrame(scores, columns=columns).assign(ratio=0.2)


def test_methods_are_paired_fold_by_fold():
    rows = make_rows((1, 1, "rct", 0.9), (1, 2, "rct", 0.6), (1, 2, "spdim", 0.7))
    with pytest.warns(UserWarning, match="excludes 1 fold"):
        assert study.paired_differences(rows)["mean"].tolist() == pytest.approx([0.1])
    with pytest.raises(ValueError, match="share no ratio, subject, session and seed"):
        study.paired_differences(rows.drop(index=1))


def test_minimal_rows_are_summarised_and_invalid_ones_name_the_cause():
    rows = make_rows((1, 1, "rct", 0.6), (1, 1, "spdim", 0.7)).drop(columns="session")
    summaries = study.means(rows), study.paired_differences(rows)
    assert "+10.0" in study.tables.one_sweep(study.open_dataset("simulated"), *summaries, rows)
    assert len(plots.sweep_curve(rows).data) >= 2
    with pytest.raises(ValueError, match="one of rct, spdim, got 'spdin'"):
        study.paired_differences(rows, [("spdin", "rct")])
    with pytest.raises(ValueError, match="need a column ratio"):
        study.means(rows.drop(columns="ratio"))
    with pytest.raises(ValueError, match="from 0 to 1, got nan in data row 2"):
        study.means(rows.replace(0.7, np.nan))


def test_rows_with_different_options_are_not_averaged(tangent_transfer):
    def run_spdim(transfer=tangent_transfer, **options):
        return pd.DataFrame(study.compare(transfer, methods=["spdim"], **options).rows())

    default = run_spdim()
    filtered = study.prepare(study.open_dataset("simulated", band=(8, 13)), model="tangent")
    for other, cause in [
        (run_spdim(settings=InfoMax(steps=3)), "settings.*steps=3"),
        (run_spdim(replace(tangent_transfer, training="max_epochs=3")), "settings.*max_epochs"),
        (run_spdim(filtered), r"preprocessing.*band=\(8.0, 13.0\)"),
        (pd.DataFrame(study.replay(tangent_transfer, methods=["spdim"]).rows()), "settings.*order"),
    ]:
        with pytest.raises(ValueError, match=cause):
            study.means(pd.concat([default, other]))
        assert len(study.paired_differences(pd.concat([default, other.assign(method="b")]))) == 1
    assert len(study.means(pd.concat([default, run_spdim(settings=InfoMax())]))) == 1


def test_control_characters_in_labels_are_escaped(small_eeg):
    y = np.array(["a\x1b[2J", "b\nc"])[small_eeg.labels]
    transfer = study.prepare(study.as_dataset(replace(small_eeg, y=y)), model="tangent")
    text = study.tables.one_run(study.compare(transfer))
    assert "\x1b" not in text and r"recall a\x1b[2J" in text and r"recall b\nc" in text
