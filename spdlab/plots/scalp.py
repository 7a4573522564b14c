"""Scalp maps of one value per channel."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from plotly.graph_objects import Figure

from spdlab.data.channels import get_channel_names, normalise_channel_name
from spdlab.plots import basic
from spdlab.plots.basic import Trace, make_axis, make_figure, make_line, make_markers, make_text
from spdlab.plots.palette import GREY, escape_text


def format_channel_names(channels: Sequence[str] | None, count: int) -> list[str]:
    """Return the names for display, without the dots by which EDF files pad them."""
    return [name.rstrip(". ") or name for name in get_channel_names(channels, count)]


@cache
def _project_montage() -> dict[str, np.ndarray]:
    """Project the 10-05 montage from above, nose up. Fpz and T7 lie at radius 0.8."""
    import mne

    montage = mne.channels.make_standard_montage("colin27_1005").get_positions()["ch_pos"]
    ring = np.array([montage[name] for name in ("Fpz", "Oz", "T7", "T8")])
    basis = np.array([ring[3] - ring[2], ring[0] - ring[1], 2 * (montage["Cz"] - ring.mean(0))]) / 2
    x, y, z = np.linalg.solve(basis.T, (np.array(list(montage.values())) - ring.mean(0)).T)
    xy = 0.8 * np.arctan2(np.hypot(x, y), z) / (np.pi / 2) * np.exp(1j * np.arctan2(y, x))
    return dict(zip(map(normalise_channel_name, montage), np.c_[xy.real, xy.imag], strict=True))


def locate_electrodes(channels: Sequence[str] | None) -> np.ndarray | None:
    """Return positions (n_channels, 2), or None for under 3 channels or a non-standard name."""
    keys = map(normalise_channel_name, channels or ())
    names = [key.removeprefix("eeg").strip(" -") for key in keys]
    if len(names) < 3 or not all(name in _project_montage() for name in names):
        return None
    return np.array([_project_montage()[name] for name in names])


def make_head_outline() -> list[Trace]:
    angles = np.linspace(0, 2 * np.pi, 73)
    nose = make_line([-0.12, 0, 0.12], [0.99, 1.13, 0.99], GREY)
    return [make_line(np.cos(angles), np.sin(angles), GREY), nose]


def by_channel(
    values: ArrayLike,
    channels: Sequence[str] | None,
    title: str = "",
    unit: str = "",
    limits: Sequence[float] | None = None,
) -> Figure:
    """Plot one value per channel, as a scalp map or else as bars.

    Parameters
    ----------
    values : array_like, shape (n_channels,)
        The values.
    channels : sequence of str or None
        The channel names. A scalp map needs at least three, all from the 10-05 system.
    title, unit : str
        The figure title, and the title of the colour bar or the y axis.
    limits : (float, float), optional
        The range of the colour scale or the y axis.

    Returns
    -------
    Figure
    """
    values = basic.to_numpy(values)
    names, electrodes = format_channel_names(channels, len(values)), locate_electrodes(channels)
    texts = [f"{escape_text(name)}: {x:.3g} {unit}" for name, x in zip(names, values, strict=True)]
    hover = {"hovertext": texts, "hoverinfo": "text"}
    if electrodes is None:
        bars = {"type": "bar", "x": np.arange(len(values)), "y": values, "width": 0.8}
        bars |= {"marker": {"color": GREY}, "showlegend": False, **hover}
        x_axis = basic.make_category_axis(names, "channel")
        return make_figure([bars], x_axis, make_axis(unit, limits), title)

    # Inverse distance weighting, masked where no electrode is within 0.24.
    grid = np.linspace(-1.1, 1.1, 89, dtype=np.float32)
    pixels = np.stack(np.meshgrid(grid, grid), -1)
    distances = np.linalg.norm(pixels[:, :, None] - electrodes, axis=-1)
    weights, peak = (distances**2 + 0.003) ** -3, np.abs(values).max()
    field = np.where(distances.min(-1) < 0.24, weights @ values / weights.sum(-1), np.nan)
    (image,) = basic.heatmap(field, limits=limits or (-peak, peak), unit=unit).data
    (x, y), labels = electrodes.T, np.array([escape_text(name) for name in names])
    traces = [image.update(x=grid, y=grid, hoverinfo="skip"), *make_head_outline()]
    traces.append(make_markers(x, y, "#222222", size=3) | hover)
    is_dark = np.abs(values) > 0.7 * image.zmax
    for colour, mask in (("#222222", ~is_dark), ("#ffffff", is_dark)):
        text = make_text(x[mask], y[mask] - 0.06, labels[mask].tolist(), size=9, color=colour)
        traces.append(text | {"hoverinfo": "skip"})
    return basic.make_diagram(traces, (-1.1, 1.1), (-1.1, 1.16), title, 380)
