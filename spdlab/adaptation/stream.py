"""Online adaptation: any label-free method, refitted on a sliding window of trials."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from spdlab.adaptation.base import Adaptation, Target
from spdlab.adaptation.methods import Method, adapt, is_built_in
from spdlab.adaptation.readout import Readout
from spdlab.geometry import geodesic, invsqrtm
from spdlab.geometry.parallel import map_threads

MEMORY_TRIALS_PER_CLASS = 60
WARMUP_TRIALS_PER_CLASS = 4  # with fewer, the mean is dominated by the trial that is classified
REFIT_FRACTION = 0.1  # refit once this fraction of the window is new


class Stream:
    """Classify features causally: from the current trial and earlier ones only.

    The reference point starts at the source mean, and reaches the method's after four trials per
    class. The method is refitted whenever a tenth of the window is new. This is spdlab's own
    causal use of the methods, not a published online algorithm.

    Parameters
    ----------
    readout : Readout
    method : str or callable
        A label-free method, as in `adapt`.
    memory : int, optional
        The window length in trials. By default, 60 per class.

    Attributes
    ----------
    adaptation : Adaptation
        The adaptation that classified the last trial.
    """

    def __init__(
        self, readout: Readout, method: str | Method = "balanced", memory: int | None = None
    ) -> None:
        self.readout, self.method = readout, method
        self.warmup_trials = WARMUP_TRIALS_PER_CLASS * readout.n_outputs
        self.memory = MEMORY_TRIALS_PER_CLASS * readout.n_outputs if memory is None else memory
        if self.memory < self.warmup_trials:
            raise ValueError(f"memory must be at least {self.warmup_trials} trials, got {memory}.")
        self.window: deque[Tensor] = deque(maxlen=self.memory)
        self.trials_since_fit = 0
        self.adaptation = Adaptation(invsqrtm(readout.source_mean))

    def step(self, C: Tensor) -> Tensor:
        """Add one trial's features C (n, n), and return its logits (classes,)."""
        if is_refit_due(self.trials_since_fit, len(self.window)):
            features = torch.stack([*self.window, C][-self.memory :])
            self.adaptation = adapt_gradually(self.readout, features, self.method)
            self.trials_since_fit = 0
        else:
            self.trials_since_fit += 1
        self.window.append(C)  # after the fit, so that a rejected trial does not change the state
        return self.readout.classify(C, self.adaptation.whitening)


def is_refit_due(trials_since_fit: int, window_length: int) -> bool:
    return trials_since_fit + 1 >= REFIT_FRACTION * window_length


def adapt_causally(
    readout: Readout, features: Tensor, methods: Sequence[Method], memory: int
) -> list[tuple[Adaptation, ...]]:
    """Return the adaptations that one `Stream` per method would use for each trial.

    The methods share each window's Frechet mean.
    """
    last_fits = [0]  # for each trial, the index of the last trial that caused a fit
    for index in range(1, len(features)):
        is_due = is_refit_due(index - last_fits[-1] - 1, min(index, memory))
        last_fits.append(index if is_due else last_fits[-1])

    def fit_window(index: int) -> list[Adaptation]:
        target = Target(features[: index + 1][-memory:], readout.radius)
        return [adapt_gradually(readout, target, method) for method in methods]

    # A custom method may have state, so it is called in the order of the trials.
    map_windows: Callable = map_threads if all(map(is_built_in, methods)) else map
    ends = sorted(set(last_fits))
    fits = dict(zip(ends, map_windows(fit_window, ends), strict=True))
    return list(zip(*(fits[index] for index in last_fits), strict=True))


def adapt_gradually(
    readout: Readout, features: Tensor | Target, method: str | Method
) -> Adaptation:
    """Like `adapt`, but with few trials move only part of the way from the source mean."""
    if (fraction := len(features) / (WARMUP_TRIALS_PER_CLASS * readout.n_outputs)) >= 1:
        return adapt(readout, features, method)
    start = adapt(readout, features, "none")
    if len(features) == 1:
        return start
    end = adapt(readout, features, method)
    return replace(end, whitening=invsqrtm(geodesic(start.reference, end.reference, fraction)))
