"""The two estimators: their parameters, their input, and the model that each trains."""

import numpy as np
from sklearn.utils import check_random_state

from spdlab import tangent
from spdlab.adaptation import Method, Model
from spdlab.data import Recordings
from spdlab.estimator.base import AdaptingClassifier
from spdlab.tsmnet import Training, train


class SPDClassifier(AdaptingClassifier):
    """The tangent model on covariance matrices (trials, n, n), such as pyRiemann's.

    `AdaptingClassifier` documents the methods.

    Parameters
    ----------
    adaptation : {"balanced", "none", "rct", "spdim", "spdim-geodesic"} or callable
        A function `(readout, target) -> Adaptation`, such as `partial(spdim, settings=...)`.
    """

    takes_covariances = True

    def __init__(self, adaptation: str | Method = "balanced") -> None:
        self.adaptation = adaptation

    def _train_model(self, source: Recordings) -> Model:
        return tangent.train(source, takes_covariances=True)


class TSMNetClassifier(AdaptingClassifier):
    """TSMNet on `Recordings`, `mne.Epochs`, a list of either, or an array (trials, channels, time).

    `AdaptingClassifier` documents the methods.

    Parameters
    ----------
    adaptation : {"balanced", "none", "rct", "spdim", "spdim-geodesic"} or callable
        As in `SPDClassifier`.
    max_epochs, batch_size, learning_rate, device
        As in `spdlab.tsmnet.Training`.
    random_state : int or numpy.random.RandomState, optional
    verbose : bool
        Show a progress bar during training.
    """

    takes_covariances = False

    def __init__(
        self,
        adaptation: str | Method = "balanced",
        max_epochs: int = Training.max_epochs,
        batch_size: int = Training.batch_size,
        learning_rate: float = Training.learning_rate,
        device: str = Training.device,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.adaptation = adaptation
        self.max_epochs = max_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _train_model(self, source: Recordings) -> Model:
        arguments = self.max_epochs, self.batch_size, self.learning_rate
        settings = Training(*arguments, device=self.device)
        # For None, `check_random_state` would return, and so advance, NumPy's global generator.
        state = np.random.RandomState() if self.random_state is None else self.random_state
        return train(source, settings, check_random_state(state).randint(2**31), self.verbose).cpu()
