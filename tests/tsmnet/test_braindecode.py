import subprocess
import sys

import pytest
import torch

from spdlab import TSMNet
from spdlab.adaptation import METHODS, adapt
from spdlab.tsmnet import load_model, save_model
from tests.helpers import make_plain_epochs


@pytest.mark.parametrize("form", ["arrays", "epochs", "windows"])
def test_eegclassifier_trains_a_module_that_every_method_adapts(form, eeg, tmp_path):
    from braindecode import EEGClassifier
    from braindecode.datasets import create_from_X_y

    source, target = eeg[:120], eeg[120:]
    X, y = {"arrays": source.X, "epochs": make_plain_epochs(source)}.get(form), source.labels
    if form == "windows":
        X, y = create_from_X_y(source.X, y, False, 256, list(source.channels)), None
    torch.manual_seed(0)
    options = {"optimizer": torch.optim.Adam, "lr": 0.01, "batch_size": 20, "max_epochs": 6}
    net = EEGClassifier(TSMNet, train_split=None, classes=[0, 1], verbose=0, **options).fit(X, y)
    save_model(net.module_, tmp_path / "model.npz")

    def compute_logits(model, method):
        features = model.features(target.X)
        options = {"labels": target.labels} if method == "oracle" else {}
        return model.classify(features, adapt(model, features, method, **options).whitening)

    for method in METHODS:
        trained = compute_logits(net.module_, method)
        assert torch.equal(trained, compute_logits(load_model(tmp_path / "model.npz"), method))
        assert (trained.argmax(1).numpy() == target.labels).mean() > 0.8, method


def test_braindecode_import_error_affects_nothing_else_and_names_the_fix(tmp_path, write_npz):
    (tmp_path / "braindecode.py").write_text("raise OSError('libtorchaudio.so: undefined symbol')")
    script = (
        "import spdlab.cli, spdlab.estimator, spdlab.dashboard.navigation;"
        "import spdlab.course.ecosystem as e;"
        f"spdlab.cli.main(['run', '--dataset', {write_npz().name!r}]); e.import_braindecode()"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "balanced accuracy" in done.stdout
    assert "Reinstall them together" in done.stderr.splitlines()[-1]


def test_features_of_epochs_are_in_microvolts_as_in_braindecode(transfer):
    epochs = make_plain_epochs(transfer.examples)
    expected = transfer.model.features(epochs.get_data(units="uV"))
    actual = transfer.model.features(epochs.reorder_channels(epochs.ch_names[::-1]))
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)
