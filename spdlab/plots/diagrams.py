"""Schematic diagrams for the lessons."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from plotly.graph_objects import Figure

from spdlab.data.simulated import CHANNELS
from spdlab.geometry import expm, geodesic, logm, unvectorise
from spdlab.plots.basic import make_diagram, make_line, make_markers, make_polygon, make_text
from spdlab.plots.matrices import UNIT_CIRCLE, to_cone_coordinates
from spdlab.plots.palette import GREY, escape_text, get_colour
from spdlab.plots.scalp import locate_electrodes, make_head_outline


def tangent_space(reach: float = 1.0) -> Figure:
    """Draw a geodesic triangle of 2 x 2 SPD matrices, and its image under the Log map at G = I.

    The matrices of determinant 1 form a hyperbolic plane, which is drawn as the Poincare disk.

    Parameters
    ----------
    reach : float
        The distance from G to each of the other two vertices, A and B.

    Returns
    -------
    Figure
    """
    A, B = expm(unvectorise(reach * torch.tensor([[0.5**0.5, 0, -(0.5**0.5)], [0, 1, 0]])))
    G, t = torch.eye(2), torch.linspace(0, 1, 30)
    traces = [make_line(UNIT_CIRCLE[0], UNIT_CIRCLE[1], GREY, width=1)]
    sides = {"G to A": (G, A), "G to B": (G, B), "A to B": (A, B)}
    for index, (name, ends) in enumerate(sides.items()):
        path, colour = geodesic(*ends, t), get_colour(index)
        (x, y, z), (u, v, _) = to_cone_coordinates(path), to_cone_coordinates(logm(path))
        traces.append(make_line(x / (1 + z), y / (1 + z), colour, name))
        traces.append(make_line(1.9 + u / 2, v / 2, colour))
    radius, length = np.tanh(reach / 8**0.5), reach / 8**0.5  # of A, in the disk and under Log
    x, y = [-0.1, radius + 0.1, 0, 1.8, 2.15 + length, 1.9], [-0.1, 0, radius + 0.1]
    labels = ["G", "A", "B", "0", "Log(A)", "Log(B)"]
    traces.append(make_text(x, [*y, -0.1, 0, length + 0.1], labels, size=14))
    traces.append(make_text([0, 2.5], [-1.15, -1.15], ["manifold", "tangent space at G"], size=14))
    return make_diagram(traces, (-1.1, 3.9), (-1.3, 1.65), "", 360)


def head_and_sources(sources: Mapping[str, str]) -> Figure:
    """Draw the simulator's electrodes, and the latent sources that they record.

    Parameters
    ----------
    sources : mapping of str to str
        For each source name, the channel under which the source lies.

    Returns
    -------
    Figure
    """
    electrodes, traces = locate_electrodes(CHANNELS), make_head_outline()
    assert electrodes is not None
    for index, (name, channel) in enumerate(sources.items()):
        source, colour = electrodes[CHANNELS.index(channel)], get_colour(index)
        for electrode in electrodes:
            if (weight := np.exp(-np.square(electrode - source).sum() / 0.12)) > 0.1:
                x, y = np.c_[source, electrode]
                traces.append(make_line(x, y, colour, width=7 * weight) | {"opacity": 0.6})
        traces.append(make_markers(source[0], source[1], colour, escape_text(name), size=18))
    x, y = electrodes.T
    traces.append(make_markers(x, y, GREY, "electrodes"))
    traces.append(make_text(x + 0.08, y - 0.08, CHANNELS, size=10))
    return make_diagram(traces, (-1.1, 1.1), (-1.05, 1.16), "The head from above", 460)


def network_layers(
    groups: Mapping[str, Mapping[str, Sequence[int]]], kinds: Mapping[str, str] | None = None
) -> Figure:
    """Draw a network as one row of boxes per group of layers.

    Parameters
    ----------
    groups : mapping of str to mapping of str to sequence of int
        For each group name, the output shape of each of its layers, by layer name.
    kinds : mapping of str to str, optional
        For each layer name, a category that sets its colour and is shown in the legend.

    Returns
    -------
    Figure
    """
    kinds = kinds or {name: group for group, layers in groups.items() for name in layers}
    traces, column_count = [], max(map(len, groups.values()))
    legend = list(dict.fromkeys(kinds.values()))
    for row, (group, layers) in enumerate(groups.items()):
        traces.append(make_text(-0.9, -row, [escape_text(group).replace(" ", "<br>", 1)], size=13))
        for column, (name, shape) in enumerate(layers.items()):
            x, y = column + 0.42 * np.array([-1, 1, 1, -1]), 0.3 * np.array([-1, -1, 1, 1]) - row
            label = f"{escape_text(name)}<br>{' × '.join(map(str, shape))}"
            is_first = name == next(key for key in kinds if kinds[key] == kinds[name])
            colour, entry = get_colour(legend.index(kinds[name])), escape_text(kinds[name])
            traces.append(make_polygon(x, y, colour, 0.4, entry * is_first))
            traces.append(make_text(column, -row, [label]))
            if column:
                traces.append(make_text(column - 0.5, -row, ["→"], size=15))
        if row + 1 < len(groups):  # connect the row's last layer to the next row's first
            traces.append(make_line([column, column, 0, 0], -row - np.r_[3, 5, 5, 7] / 10, GREY))
    limits = (-1.3, column_count - 0.5), (0.5 - len(groups), 0.5)
    figure = make_diagram(traces, *limits, "Layers and their output shapes", 340)
    return figure.update_yaxes(scaleanchor=None)
