import pytest

from spdlab.data import label_shift


@pytest.fixture(params=["transfer", "emg_transfer"])
def imbalanced_features(request):
    """A model and imbalanced features: two classes, then four."""
    transfer = request.getfixturevalue(request.param)
    return transfer.model, transfer.features[label_shift(transfer.labels, 0.2)][::2]
