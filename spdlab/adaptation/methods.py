"""The registry of built-in methods, and `adapt`, which runs a method and validates its result."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from spdlab.adaptation.balanced import balanced
from spdlab.adaptation.base import Adaptation, Descent, Target
from spdlab.adaptation.baselines import none, oracle, rct
from spdlab.adaptation.readout import Model, Readout
from spdlab.adaptation.spdim import spdim, spdim_geodesic
from spdlab.geometry.parallel import limit_torch_threads

Method = Callable[..., Adaptation]

LABEL_FREE: dict[str, Method] = {
    "none": none,
    "rct": rct,
    "spdim": spdim,
    "spdim-geodesic": spdim_geodesic,
    "balanced": balanced,
}
METHODS = (*LABEL_FREE, "oracle")


def as_function(method: str | Method) -> Method:
    """Look up a built-in method by name.

    Parameters
    ----------
    method : str or callable
        One of `METHODS`. A function is returned unchanged.

    Returns
    -------
    callable
    """
    if callable(method):
        return method
    if method not in METHODS:
        raise ValueError(f"method must be a function or one of {METHODS}, got {method!r}.")
    return LABEL_FREE.get(method, oracle)


def unwrap_partial[T](function: T) -> T | Method:
    return function.func if isinstance(function, partial) else function


def is_built_in(function: Method) -> bool:
    return unwrap_partial(function) in (*LABEL_FREE.values(), oracle)


@limit_torch_threads()
@torch.inference_mode(False)  # SPDIM needs gradients
def adapt(
    model: Model | Readout,
    features: Tensor | Target,
    method: str | Method = "spdim",
    **options: object,
) -> Adaptation:
    """Adapt a model to one target recording, without modifying either.

    Parameters
    ----------
    model : Model or Readout
    features : Tensor of shape (trials, n, n) or Target
        The recording's `model.features(X)`.
    method : str or callable
        One of `METHODS`, or a function `(readout, target) -> Adaptation`.
    **options
        Passed to the method, such as `settings=InfoMax(...)` to SPDIM or `labels=` to the oracle.

    Returns
    -------
    Adaptation
        With `whitening` on the device of `features`. The computation runs on the CPU.
    """
    function = as_function(method)
    readout = model if isinstance(model, Readout) else model.readout
    target = features if isinstance(features, Target) else Target(features, readout.radius)
    if function is not none and len(target) < 2:
        raise ValueError(f"features must have at least 2 trials to adapt to, got {len(target)}.")
    outlier_count = 0 if function is none else len(target) - len(target.kept)
    # A custom method gets copies, so that its in-place operations cannot affect other results.
    arguments = (readout, target) if is_built_in(function) else deepcopy((readout, target))
    result = function(*arguments, **options)
    if not isinstance(result, Adaptation):
        raise ValueError(f"method must return Adaptation(W), got a {type(result).__name__}.")
    W, shape = torch.as_tensor(result.whitening).detach().double(), target.all_features.shape[1:]
    if W.shape != shape or not W.slogdet().logabsdet.isfinite():
        raise ValueError(f"method must return a finite, invertible W of shape {tuple(shape)}.")
    if outlier_count and result.path is not None:
        result = replace(result, path=_add_outlier_logits(result.path, readout, target))
    device = features.device if isinstance(features, Tensor) else "cpu"
    return replace(result, whitening=W.to(device), left_out=outlier_count)


def _add_outlier_logits(path: Descent, readout: Readout, target: Target) -> Descent:
    """Extend the logits of each step to the outliers, which the descent excluded."""
    is_outlier = torch.ones(len(target), dtype=torch.bool).index_fill(0, target.kept, 0)
    logits = path.logits.new_empty(len(path.loss), len(target), readout.n_outputs)
    outliers = target.all_features[is_outlier]
    logits[:, ~is_outlier] = path.logits
    logits[:, is_outlier] = readout.classify(outliers, path.whitenings[:, None])
    return replace(path, logits=logits)
