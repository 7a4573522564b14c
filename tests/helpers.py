import pickle
from dataclasses import replace

import mne
import numpy as np

from spdlab import study
from spdlab.tsmnet import Training


def make_plain_epochs(recordings):
    info = mne.create_info(list(recordings.channels), 256, "eeg")
    return mne.EpochsArray(1e-6 * recordings.X, info, verbose="error")


def copy_with_method(method, estimator):
    return pickle.loads(pickle.dumps(estimator)).set_params(adaptation=method)


def make_epochs(recordings, order=(0, 1, 2, 3), codes=(1, 2)):
    """In volts, with a stim and an EOG channel."""
    names = ["STI", *(recordings.channels[i] for i in order), "EOG"]
    noise = np.random.default_rng(0).normal(size=recordings.X[:, :1].shape)
    X = np.concatenate([noise.round(), 1e-6 * recordings.X[:, order].astype(float), noise], 1)
    info = mne.create_info(names, 256, ["stim", *["eeg"] * len(order), "eog"])
    events = np.c_[
        np.arange(len(X)) * 256, np.zeros(len(X), int), np.array(codes)[recordings.labels]
    ]
    return mne.EpochsArray(
        X, info, events, event_id=dict(zip(recordings.classes, codes, strict=True)), verbose="error"
    )


def compare_on_signals(eeg, X, model):
    dataset = study.as_dataset(replace(eeg, X=X.astype(np.float32)))
    return study.compare(study.prepare(dataset, training=Training(max_epochs=20), model=model), 1.0)


NOISE = np.random.default_rng(0).standard_normal((240, 13, 384), np.float32)
