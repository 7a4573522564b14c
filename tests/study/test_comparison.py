import numpy as np

from spdlab import study


def test_imbalanced_target_is_not_subsampled_by_default(small_eeg):
    imbalanced = small_eeg[
        (small_eeg.session == "1") | (small_eeg.y == "feet") | (np.arange(120) > 100)
    ]
    comparison = study.compare(study.prepare(study.as_dataset(imbalanced)), methods=["rct"])
    assert (comparison.ratio, comparison.majority) == (1, "feet")
    assert list(comparison.counts.values()) == np.bincount(imbalanced.labels[60:]).tolist()
    assert comparison.outcomes["rct"].bias > 0.1
