"""The target recording, projected onto a plane of its tangent space."""

from collections.abc import Mapping

import numpy as np
from numpy import ndarray
from plotly.graph_objects import Figure

from spdlab.plots import basic, palette
from spdlab.plots.basic import Spec, Trace, make_axis, make_line, make_markers, make_spec
from spdlab.plots.palette import LANDMARKS, RCT_COLOUR, assign_colours, escape_text
from spdlab.study import Comparison, Plane

type Limits = list[list[float]]

DASHES = {"none": "dash", "spdim-geodesic": "dashdot", "oracle": "dot"}


def _compute_limits(plane: Plane, *paths: ndarray) -> Limits:
    """Return x and y limits that contain the whole recording and the `paths` (n_points, 2)."""
    points = np.vstack([plane.points, *paths])
    low, high = points.min(0), points.max(0)
    return np.stack([low - 0.05 * (high - low), high + 0.05 * (high - low)], 1).tolist()


def _make_mean_traces(comparison: Comparison, plane: Plane) -> list[Trace]:
    """Build the Frechet mean's marker, and its bias as a segment from the origin."""
    (x, y), colour = plane.locate(comparison.mean), RCT_COLOUR
    mean = make_markers(x, y, colour, "Fréchet mean", symbol=LANDMARKS["rct"], size=14)
    return [make_line([0, x], [0, y], colour, width=3), mean]


def _plot_trials(
    run: Comparison, plane: Plane, trials: ndarray, overlay: list, limits: Limits
) -> Spec:
    """Plot the trials with the indices `trials`, the recording's class means, and `overlay`."""
    classes, labels = run.transfer.classes, run.transfer.labels[trials]
    traces = basic.make_class_markers(plane.points[trials], labels, classes, 0.55)
    for k, (x, y) in enumerate(plane.class_means @ plane.axes.T):
        mean = make_markers(x, y, palette.get_colour(k), symbol=palette.get_symbol(k), size=15)
        traces.append(mean | {"name": f"mean of {escape_text(classes[k])}"})
    traces.append(make_markers(0, 0, "#ffffff", "balanced mean", symbol="star", size=19))
    x_axis = make_axis(f"classifier's normal, towards {escape_text(run.majority)}", limits[0])
    y_axis = make_axis("orthogonal direction", limits[1])
    return make_spec(traces + overlay, x_axis, y_axis, height=400)


def tangent_plane(comparison: Comparison, plane: Plane, key: bool = True) -> Figure:
    """Plot the trials, their class, balanced and Fréchet means, and each method's boundary.

    Parameters
    ----------
    comparison : Comparison
        The result of `study.compare`.
    plane : Plane
        The result of `study.tangent_plane`.
    key : bool
        Whether the legend lists the methods.

    Returns
    -------
    Figure
    """
    return Figure(plot_boundaries(comparison, plane, key))


def plot_boundaries(comparison: Comparison, plane: Plane, key: bool) -> Spec:
    traces, limits = [], _compute_limits(plane)
    y = np.linspace(limits[1][0], limits[1][1], 25)
    for method, colour in assign_colours(comparison.outcomes).items():
        x = plane.boundary(comparison.kept, comparison.outcomes[method].logits, y)
        name = escape_text(palette.format_method(method))
        boundary = make_line(x, y, colour, name, dash=DASHES.get(method, "solid"))
        traces.append(boundary | {"meta": escape_text(method), "showlegend": key})
    traces += _make_mean_traces(comparison, plane)
    return _plot_trials(comparison, plane, comparison.kept, traces, limits)


def reference_path(comparison: Comparison, plane: Plane, method: str, step: int) -> Figure:
    """Plot an SPDIM variant's reference point and decision boundary at one optimisation step.

    Parameters
    ----------
    comparison : Comparison
        The result of `study.compare`.
    plane : Plane
        The result of `study.tangent_plane`.
    method : str
        The name of an SPDIM variant in `comparison`.
    step : int
        The step up to which the reference point's path is drawn.

    Returns
    -------
    Figure
    """
    return Figure(plot_reference_paths(comparison, plane, method, step)[0])


def plot_reference_paths(run: Comparison, plane: Plane, method: str, *steps: int) -> list[Spec]:
    """Return `reference_path` for each of `steps`, projecting the path only once."""
    path, figures = run.outcomes[method].adaptation.path, []
    assert path is not None, f"method must be an SPDIM variant, got {method!r}."
    (x, y), colour = plane.locate(path.references).T, assign_colours(run.outcomes)[method]
    symbol, limits = LANDMARKS.get(method, "x"), _compute_limits(plane, np.c_[x, y])
    grid = np.linspace(limits[1][0], limits[1][1], 25)
    start, *boundaries = (plane.boundary(run.kept, path.logits[step], grid) for step in (0, *steps))
    static = [make_line(start, grid, RCT_COLOUR, "boundary at step 0 (rct)", dash="dot")]
    static += _make_mean_traces(run, plane)
    for step, boundary in zip(steps, boundaries, strict=True):
        traces = [
            make_line(boundary, grid, colour, "current boundary"),
            make_line(x[: step + 1], y[: step + 1], colour, width=3),
            make_markers(x[step], y[step], colour, "reference point", symbol=symbol, size=13),
        ]
        figures.append(_plot_trials(run, plane, run.kept, static + traces, limits))
    return figures


def plot_stream(
    run: Comparison, plane: Plane, trials: ndarray, paths: Mapping[str, ndarray], step: int
) -> Spec:
    """Plot a stream's buffered `trials`, and each method's path (n_steps, 2) up to `step`."""
    traces = []
    for method, colour in assign_colours(paths).items():
        (x, y), name = paths[method][: step + 1].T, escape_text(method)
        marker = make_markers(x[-1], y[-1], colour, symbol=LANDMARKS.get(method, "x"), size=14)
        traces.append(make_line(x, y, colour, width=1.5) | {"opacity": 0.6, "meta": name})
        traces.append(marker | {"name": f"{name}'s reference point", "meta": name})
    return _plot_trials(run, plane, trials, traces, _compute_limits(plane, *paths.values()))
