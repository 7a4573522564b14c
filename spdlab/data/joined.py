"""Trials from several arrays as one sequence, without a copy of all their signals."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np


class JoinedTrials:
    """A stand-in for an array (trials, channels, time) that can be indexed by trials only.

    A cross-subject source is nearly the whole data set, so copying it would double the memory.
    """

    def __init__(self, parts: Sequence[np.ndarray], channels: np.ndarray | slice) -> None:
        self.trials, self.channels = [trial for part in parts for trial in part], channels
        self.shape = (len(self.trials), *self.trials[0][channels].shape)
        self.indices = np.arange(len(self))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: np.ndarray | slice) -> np.ndarray:
        indices = self.indices[index]
        return stack_trials((self.trials[i][self.channels] for i in indices), len(indices))

    def consume(self) -> np.ndarray:
        """Return the array, and release each part once it is copied. This empties the object."""
        self.trials.reverse()
        return stack_trials((self.trials.pop()[self.channels] for _ in range(len(self))), len(self))


def stack_trials(trials: Iterator[np.ndarray], count: int) -> np.ndarray:
    """Stack `count` trials in float32. Unlike `np.stack`, this never holds two copies."""
    first = next(trials)
    return np.fromiter(chain([first], trials), (np.float32, first.shape), count)


def split_trials(X: Any, size: int = 64) -> Iterator[np.ndarray]:
    """Yield consecutive arrays of up to `size` trials, from an array or `JoinedTrials`."""
    return (X[start : start + size] for start in range(0, len(X), size))
