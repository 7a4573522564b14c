"""Signals in time, frequency and space, and the filters that TSMNet learns from them."""

from collections.abc import Iterable, Sequence
from math import ceil

import numpy as np
from plotly.graph_objects import Figure
from torch import Tensor

from spdlab.data import Recordings
from spdlab.data.channels import find_channel_indices, get_channel_names
from spdlab.data.preprocessing import get_sfreq
from spdlab.plots import basic
from spdlab.plots.basic import Trace, make_axis, make_category_axis, make_figure, make_line
from spdlab.plots.palette import escape_text, get_colour
from spdlab.plots.scalp import format_channel_names
from spdlab.study import Transfer, learned

MAX_CHANNEL_TICKS = 16


def _make_class_lines(x: np.ndarray, curves: Iterable, classes: Sequence[str]) -> list[Trace]:
    return [make_line(x, y, get_colour(k), escape_text(classes[k])) for k, y in enumerate(curves)]


def traces(recordings: Recordings, trial: int = 0, unit: str = "a.u.") -> Figure:
    """Plot one trial with one row per channel. Above 16 channels, they are subsampled.

    Parameters
    ----------
    recordings : Recordings
        Trials of shape (n_trials, n_channels, n_times).
    trial : int
        The index of the trial.
    unit : str
        The unit of the signal, for the y axis title.

    Returns
    -------
    Figure
    """
    x, colour = recordings.X[trial], get_colour(recordings.labels[trial])
    stride = ceil(len(x) / MAX_CHANNEL_TICKS)
    names, x = format_channel_names(recordings.channels, len(x))[::stride], x[::stride]
    spacing = float(f"{5 * recordings.X[:20].std(-1).mean():.1g}")
    x = (x - x.mean(1, keepdims=True)) / spacing
    time = np.arange(x.shape[1]) / (recordings.sfreq or 1)
    rows = [make_line(time, row - signal, colour, width=1) for row, signal in enumerate(x)]
    x_axis = make_axis("time (s)" if recordings.sfreq else "sample")
    y_axis = make_category_axis(names, f"channels, {spacing:g} {unit} apart", range=(len(x), -1))
    subset = f": {len(x)} of {recordings.X.shape[1]} channels" * (stride > 1)
    title = f"A trial of {recordings.y[trial]}{subset}"
    figure = make_figure(rows, x_axis, y_axis, title, height=380)
    return figure.update_traces(hoverinfo="skip")  # y is a row offset, not the signal's value


def spectra(recordings: Recordings, channel: str, title: str = "") -> Figure:
    """Plot each class's mean power spectral density at one channel, from 1 to 45 Hz.

    Parameters
    ----------
    recordings : Recordings
        Trials of shape (n_trials, n_channels, n_times).
    channel : str
        The channel name.
    title : str
        The figure title.

    Returns
    -------
    Figure
    """
    from scipy.signal import welch  # slow to import

    names = get_channel_names(recordings.channels, recordings.X.shape[1])
    x = recordings.X[:, find_channel_indices(names, [channel])[0]]
    frequencies, power = welch(x, get_sfreq(recordings, "spectra"), nperseg=min(x.shape[1], 256))
    in_band = (frequencies >= 1) & (frequencies < 45)
    means = (power[recordings.y == name].mean(0)[in_band] for name in recordings.classes)
    curves = _make_class_lines(frequencies[in_band], means, recordings.classes)
    y_axis = make_axis(f"power spectral density at {channel}")
    return make_figure(curves, make_axis("frequency (Hz)"), y_axis, title)


def class_covariances(
    covariances: Tensor, k: int, name: str, channels: Sequence[str] | None, unit: str = "a.u."
) -> tuple[Figure, Figure]:
    """Plot one class's mean covariance, and its difference from the mean of all classes.

    Parameters
    ----------
    covariances : Tensor, shape (n_classes, n_channels, n_channels)
        Each class's mean covariance matrix.
    k : int
        The index of the class.
    name : str
        The name of the class.
    channels : sequence of str or None
        The channel names.
    unit : str
        The unit of the signal.

    Returns
    -------
    mean, difference : Figure
        Two heatmaps, whose colour scales do not depend on `k`.
    """
    C = basic.to_numpy(covariances)
    names = [escape_text(name) for name in format_channel_names(channels, C.shape[-1])]
    stride = ceil(len(names) / MAX_CHANNEL_TICKS)
    ticks = {"tickvals": list(range(0, len(names), stride)), "ticktext": names[::stride]}
    pairs = [[f"{row}, {column}" for column in names] for row in names]

    def plot_matrix(matrices: np.ndarray, title: str) -> Figure:
        peak = np.abs(matrices).max()
        figure = basic.heatmap(matrices[k], title, names, limits=(-peak, peak), unit=f"{unit}²")
        hover = f"%{{text}}: %{{z:.3g}} {unit}²<extra></extra>"
        figure.update_traces(text=pairs, hovertemplate=hover)
        return figure.update_layout(xaxis=ticks, yaxis=ticks, height=400)

    difference = plot_matrix(C - C.mean(0), "Difference from the mean of all classes")
    return plot_matrix(C, f"Mean covariance of {name}"), difference


def filter_responses(transfer: Transfer, title: str = "") -> Figure:
    """Plot the frequency responses of TSMNet's temporal filters, and the signal's spectrum.

    Parameters
    ----------
    transfer : Transfer
        The result of `study.prepare`, with a TSMNet model.
    title : str
        The figure title.

    Returns
    -------
    Figure
    """
    frequencies, gains = learned.filter_responses(transfer)
    unit, X = "Hz" if transfer.model.sfreq else "cycles per sample", transfer.examples.X
    series = {f"filter {number}": gain for number, gain in enumerate(gains, 1)}
    spectrum = np.abs(np.fft.rfft(X - X.mean(-1, keepdims=True))).mean((0, 1))
    spectrum = np.interp(frequencies / frequencies[-1] / 2, np.fft.rfftfreq(X.shape[-1]), spectrum)
    formulas = {"signal (scaled)": spectrum * gains.max() / spectrum.max()}
    return basic.lines(frequencies, series, f"frequency ({unit})", "gain", title, formulas=formulas)


def spatial_patterns(transfer: Transfer, title: str = "") -> Figure:
    """Plot TSMNet's spatial pattern for each class, scaled to a maximum of 1.

    Parameters
    ----------
    transfer : Transfer
        The result of `study.prepare`, with a TSMNet model.
    title : str
        The figure title.

    Returns
    -------
    Figure
    """
    patterns = learned.spatial_patterns(transfer)
    names = format_channel_names(transfer.examples.channels, patterns.shape[1])
    curves = _make_class_lines(np.arange(len(names)), patterns, transfer.classes)
    x_axis = make_category_axis(names, "channel", tickfont={"size": 11 if len(names) <= 32 else 7})
    return make_figure(curves, x_axis, make_axis("relative magnitude", (0, 1.05)), title)
