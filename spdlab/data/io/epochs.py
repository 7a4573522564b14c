"""Recordings from `mne.Epochs`, and from the results of MOABB's `get_data`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from spdlab.data.io.selection import select_channels
from spdlab.data.joined import stack_trials
from spdlab.data.recordings import Recordings, from_arrays
from spdlab.data.validation import remove_offsets

if TYPE_CHECKING:
    from mne import BaseEpochs, Info
    from pandas import DataFrame

UNITS = {"eeg": "uV", "mag": "fT", "grad": "fT/cm"}  # puts mixed sensor types on similar scales
DROP_REASONS = {"NO_DATA": "before the start", "TOO_SHORT": "past the end of the recording"}
DROP_REASONS |= {"BAD_pause": "across a pause", "BAD_NAN": "with NaN samples"}


def from_moabb(X: ArrayLike | BaseEpochs, labels: ArrayLike, metadata: DataFrame) -> Recordings:
    """Convert the three results of a MOABB paradigm's `get_data`.

    Parameters
    ----------
    X : ndarray of shape (trials, channels, time) or mne.Epochs
        Epochs also provide the channel names and the sampling frequency.
    labels : array-like of shape (trials,)
    metadata : DataFrame
        With the columns `subject` and `session`.

    Returns
    -------
    Recordings
    """
    subject, session = metadata["subject"], metadata["session"]
    if not hasattr(X, "get_data"):
        return from_arrays(X, labels, subject, session)
    origin = f"subject {', '.join(map(str, dict.fromkeys(subject)))}"
    return convert_epochs(X, origin, y=labels, subject=subject, session=session)


def from_epochs(
    epochs: BaseEpochs,
    subject: ArrayLike | None = None,
    session: ArrayLike | None = None,
    channels: Sequence[str] | None = None,
) -> Recordings:
    """Convert the good data channels of `mne.Epochs`, with the event names as labels.

    Parameters
    ----------
    epochs : mne.Epochs
    subject, session : scalar or array-like of shape (trials,), optional
        Metadata columns of these names take precedence.
    channels : sequence of str, optional
        The channels to use instead. By default, bad and auxiliary channels are excluded.

    Returns
    -------
    Recordings
        With EEG in microvolts. Its `notes` name the excluded channels and the dropped trials.
    """
    return convert_epochs(epochs, "the epochs", channels, subject=subject, session=session)


def get_channel_types(info: Info) -> dict[str, str]:
    return dict(zip(info.ch_names, info.get_channel_types(), strict=True))


def convert_epochs(
    epochs: BaseEpochs,
    origin: str,
    channels: Sequence[str] | None = None,
    units: dict[str, str] = UNITS,
    **columns: Any,
) -> Recordings:
    """Like `from_epochs`, with `origin` for the notes, and `columns` for `from_arrays`."""
    epochs.drop_bad(verbose="error")  # as `get_data` would, so that the count is final
    reasons = Counter(log[0] for log in epochs.drop_log if log and log[0] != "IGNORED")
    listed = [f"{n} {DROP_REASONS.get(why, f'marked {why}')}" for why, n in reasons.items()]
    note = f"Dropped {reasons.total()} trial(s) of {origin}: {', '.join(listed)}."
    dropped = [note] if reasons else []
    if (count := len(epochs)) == 0:
        raise ValueError(" ".join(["Expected at least one trial, got none.", *dropped]))
    types = get_channel_types(epochs.info)
    sample = epochs.get_data("all", slice(0, None, count // 16 + 1), verbose="error")
    picks, notes = select_channels(types, epochs.info["bads"], channels, lambda i: sample[:, i])
    units = {kind: units[kind] for kind in epochs.get_channel_types(picks) if kind in units}
    chunks = (  # MNE's float64 array of all trials would take twice the memory of the result
        epochs.get_data(picks, slice(start, start + 64), units or None, verbose="error")
        for start in range(0, count, 64)
    )
    with np.errstate(invalid="ignore"):  # `from_arrays` reports non-finite values
        X = stack_trials((trial for chunk in chunks for trial in remove_offsets(chunk)), count)
    event_names = {code: name for name, code in epochs.event_id.items()}
    columns = {"y": [event_names[code] for code in epochs.events[:, 2]]} | columns
    for name in () if epochs.metadata is None else epochs.metadata:
        if (key := str(name).strip().lower().removesuffix("s")) in ("subject", "session"):
            columns[key] = epochs.metadata[name]
    names, sfreq = [epochs.ch_names[index] for index in picks], epochs.info["sfreq"]
    recordings = from_arrays(X, sfreq=sfreq, channels=names, tmin=epochs.tmin, **columns)
    return recordings.add_notes(*notes, *dropped)
