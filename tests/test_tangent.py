from spdlab import study


def test_label_shift_biases_rct_with_the_tangent_model(tangent_transfer):
    balanced, imbalanced = (study.compare(tangent_transfer, ratio).accuracy for ratio in (1.0, 0.2))
    assert balanced["rct"] > max(balanced["none"], imbalanced["rct"] + 0.04)
    assert imbalanced["rct"] < imbalanced["spdim"] < imbalanced["oracle"]
    assert imbalanced["balanced"] > imbalanced["rct"] + 0.04
