"""Validation of user-supplied signals, covariance matrices, per-trial names and options."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from spdlab.geometry.covariances import shrink_covariance
from spdlab.geometry.spectral import symmetrise
from spdlab.geometry.validation import as_spd, as_symmetric

MAX_CHANNELS = 512
MAX_NAME_LENGTH = 200


def check_choice(name: str, value: object, options: Collection[object]) -> None:
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(str, options))}, got {value!r}.")


def format_settings(settings: Any) -> str:
    """Format the fields of a dataclass that differ from their defaults."""
    changed = [f.name for f in fields(settings) if getattr(settings, f.name) != f.default]
    return " ".join(f"{name}={getattr(settings, name)!r}" for name in changed)


def _as_real_stack(X: ArrayLike, expected_shape: str) -> np.ndarray:
    X = np.asarray(X)
    if X.dtype.kind not in "fiu":
        raise ValueError(f"X must hold real numbers, got dtype {X.dtype}.")
    if X.ndim != 3 or X.size == 0:
        raise ValueError(f"X must have shape {expected_shape}, got {X.shape}.")
    if MAX_CHANNELS < X.shape[1] <= X.shape[2]:
        raise ValueError(f"X of shape {X.shape} exceeds the limit of {MAX_CHANNELS} channels.")
    return X


def as_trials(X: ArrayLike, channels: Sequence[str] | None = None) -> np.ndarray:
    """Return X as a finite float32 array (trials, channels, time), without modifying it."""
    X = _as_real_stack(X, "(trials, channels, time)")
    if X.shape[1] > X.shape[2]:
        raise ValueError(
            f"X must have shape (trials, channels, time), got {X.shape}, which has more channels "
            "than samples. Are the last two axes swapped?"
        )
    if X.shape[1] == X.shape[2] and np.allclose(X[0], X[0].T, 0, 1e-4 * np.abs(X[0]).max()):
        raise ValueError(
            f"X must hold signals, got symmetric matrices of shape {X.shape}. "
            "For covariance matrices, use spdlab.SPDClassifier."
        )
    low, high = X.min(-1), X.max(-1)
    for trial, channel in np.argwhere(~(np.isfinite(low) & np.isfinite(high)))[:1].tolist():
        name = f" ({channels[channel]})" if channels else ""
        raise ValueError(f"X must be finite, got NaN or infinity in X[{trial}, {channel}]{name}.")
    if len(flat := np.flatnonzero((low == high).all(-1))):
        raise ValueError(f"X[{flat[0]}] has no signal: every channel of that trial is constant.")
    return np.require(X, requirements=["C", "W"]) if X.dtype == np.float32 else remove_offsets(X)


def remove_offsets(X: np.ndarray) -> np.ndarray:
    """Subtract each signal's mean, so that a large offset does not exhaust float32's precision."""
    offsets = X.mean(-1, keepdims=True, dtype=np.float64)
    return np.subtract(X, offsets, out=np.empty(X.shape, np.float32), casting="same_kind")


def as_covariances(X: ArrayLike) -> np.ndarray:
    """Return X as a float64 array (trials, n, n) of positive semi-definite matrices."""
    X = _as_real_stack(X, "(trials, n, n)")
    if X.shape[1] != X.shape[2]:
        raise ValueError(
            f"X must hold covariance matrices (trials, n, n), got {X.shape}. "
            "For signals, use pyRiemann's Covariances first, or TSMNetClassifier."
        )
    C = symmetrise(as_symmetric(torch.from_numpy(X.astype(float, order="C")), "X"))
    # Check the correlation matrices, so that the result is independent of each channel's unit.
    scale = C.diagonal(dim1=1, dim2=2).abs().clamp_min(1e-300).rsqrt()
    as_spd(shrink_covariance(scale[..., None] * C * scale[:, None], 1e-4), "X")
    return C.numpy()


def as_column(values: ArrayLike | None, name: str, trial_count: int) -> np.ndarray:
    """Return a flat array with one entry per trial, none of them missing."""
    values = np.asarray(values)
    if values.shape not in ((trial_count,), (trial_count, 1), (1, trial_count)):
        raise ValueError(f"{name} must have shape ({trial_count},) to match X, got {values.shape}.")
    for index, value in enumerate(values.ravel().tolist()):
        if value is None or str(value).strip() in ("", "nan", "<NA>"):
            raise ValueError(f"{name}[{index}] is missing: every trial needs a value.")
    return values.ravel()


def format_name(value: object) -> str:
    """Convert a label to text, so that 1, 1.0, b"1" and "1 " all become "1"."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (value.decode() if isinstance(value, bytes) else str(value)).strip()


def escape_controls(text: str) -> str:
    """Escape the characters that a terminal would execute or hide."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def as_name_column(values: ArrayLike | None, name: str, trial_count: int) -> np.ndarray:
    """Like `as_column`, with each entry converted to text."""
    names = [format_name(value) for value in as_column(values, name, trial_count).tolist()]
    if (length := max(map(len, names))) > MAX_NAME_LENGTH:
        raise ValueError(f"{name} must have at most {MAX_NAME_LENGTH} characters, got {length}.")
    return np.array(names)


def as_unique_names(values: Iterable[object] | int | None) -> tuple[str, ...]:
    """Convert None, a scalar or an iterable to a tuple of distinct names. "12" is one name."""
    items = [values] if np.isscalar(values) else values if isinstance(values, Iterable) else ()
    return tuple(dict.fromkeys(format_name(np.asarray(item).item()) for item in items))


def as_sfreq(sfreq: ArrayLike) -> float:
    """Return the sampling frequency, which may be given once or repeated for every trial."""
    values = np.unique(sfreq)
    if len(values) != 1 or values.dtype.kind not in "fiu" or not 0 < values[0] < np.inf:
        raise ValueError(f"sfreq must be one positive number, in Hz, got {values}.")
    return float(values[0])
