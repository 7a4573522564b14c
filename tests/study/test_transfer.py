from dataclasses import replace

import numpy as np
import pytest
import torch

from spdlab import study
from spdlab.adaptation import LABEL_FREE
from spdlab.data import quality
from spdlab.tsmnet import Training

SHORT_TRAINING = Training(max_epochs=3)


def test_training_excludes_the_target(cohort, trained_sources):
    study.prepare(cohort, "9", training=SHORT_TRAINING)
    study.prepare(cohort, "9", protocol="cross-subject", training=SHORT_TRAINING)
    assert [(source.subjects, source.sessions) for source in trained_sources] == [
        (("9",), ("1",)),
        (("8", "10"), ("1", "2")),
    ]


def test_only_the_oracle_depends_on_target_labels(small_eeg, trained_sources):
    shuffled = replace(
        small_eeg, y=np.r_[small_eeg.y[:60], np.random.default_rng(0).permutation(small_eeg.y[60:])]
    )
    original, permuted = (
        study.compare(study.prepare(study.as_dataset(r), training=SHORT_TRAINING), 1.0)
        for r in (small_eeg, shuffled)
    )
    assert len(trained_sources) == 1
    for method in LABEL_FREE:
        assert torch.equal(original.outcomes[method].logits, permuted.outcomes[method].logits)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"subject": 99}, "one of 8"),
        ({"session": "z"}, "one of 1, 2"),
        ({"protocol": "cross-subject"}, "one of cross-session"),
        ({"seed": -1}, "seed"),
    ],
)
def test_invalid_options_list_the_valid_ones(small_eeg, options, message):
    with pytest.raises(ValueError, match=message):
        study.prepare(study.as_dataset(small_eeg), **options)


@pytest.mark.parametrize("model, n", [("tangent", 4), ("tsmnet", 16)])
def test_oversized_target_is_rejected_before_training(model, n, small_eeg, monkeypatch):
    monkeypatch.setattr(quality, "MAX_FEATURE_ELEMENTS", 50 * n**2)
    monkeypatch.setattr("spdlab.study.transfer.load_or_compute", None)
    with pytest.raises(ValueError, match="60 trials exceed the limit of 50"):
        study.prepare(study.as_dataset(small_eeg[20:]), model=model)
