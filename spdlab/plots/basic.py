"""Generic charts, and the trace, axis and layout constructors that every figure uses."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from plotly.graph_objects import Figure
from torch import Tensor

from spdlab.plots import palette
from spdlab.plots.palette import GREY, escape_text, format_method, get_colour, get_symbol

type Trace = dict[str, Any]
type Axis = dict[str, Any]
# A figure as plain dicts. A `Figure` validates and copies them, which is slow for many frames.
type Spec = dict[str, Any]
type Limits = Sequence[float] | None


def to_numpy(values: ArrayLike) -> np.ndarray:
    return np.asarray(values.numpy(force=True) if isinstance(values, Tensor) else values, float)


def make_scatter(x: ArrayLike, y: ArrayLike, name: str = "", **properties: Any) -> Trace:
    """Build a scatter trace in float32. It has a legend entry if `name` is not empty."""
    x, y = (np.atleast_1d(to_numpy(values)).astype(np.float32) for values in (x, y))
    return {"type": "scatter", "x": x, "y": y, "name": name, "showlegend": bool(name)} | properties


def make_line(x: ArrayLike, y: ArrayLike, colour: str, name: str = "", **style: Any) -> Trace:
    """Build a line. `style` holds Plotly's `line` properties, such as `dash` and `width`."""
    line = {"color": colour, "dash": "solid", "width": 2.2} | style
    return make_scatter(x, y, name, mode="lines", line=line)


def make_markers(x: ArrayLike, y: ArrayLike, colour: str, name: str = "", **style: Any) -> Trace:
    """Build markers. `style` holds Plotly's `marker` properties, such as `symbol` and `size`."""
    marker: Trace = {"color": colour, "symbol": "circle", "size": 7, "opacity": 1} | style
    if marker["size"] > 10:  # outline landmarks, to separate them from the points behind
        marker["line"] = {"color": "#222222", "width": 1.2}
    return make_scatter(x, y, name, mode="markers", marker=marker)


def make_class_markers(points: Any, labels: Any, names: Sequence[str], alpha: float) -> list[Trace]:
    """Build one marker trace per class from `points` (n, 2) and integer `labels` (n,)."""
    (x, y), labels, traces = to_numpy(points).T[:2], to_numpy(labels), []
    for k, name in enumerate(map(escape_text, names)):
        style = {"symbol": get_symbol(k), "size": 6, "opacity": alpha}
        traces.append(make_markers(x[labels == k], y[labels == k], get_colour(k), name, **style))
    return traces


def make_text(x: ArrayLike, y: ArrayLike, texts: Iterable[str], **font: Any) -> Trace:
    return make_scatter(x, y, mode="text", text=list(texts), textfont={"size": 12} | font)


def make_polygon(x: ArrayLike, y: ArrayLike, colour: str, opacity: float, name: str = "") -> Trace:
    return make_line(x, y, colour, name, width=0) | {"fill": "toself", "opacity": opacity}


def make_vlines(x: float | None, name: str = "", dash: str = "dot") -> list[dict[str, Any]]:
    """Build a layout's `shapes`: a full-height vertical line at `x`, or none if `x` is None."""
    shape = {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "name": name}
    line = {"color": palette.METHOD_COLOURS.get(name, GREY), "dash": dash, "width": 1.6}
    return [] if x is None else [shape | {"line": line, "showlegend": bool(name)}]


def make_axis(title: str = "", limits: Limits = None, **properties: Any) -> Axis:
    # Without `exponentformat`, Plotly uses SI prefixes, such as 1f for 1e-15.
    defaults = {"zeroline": False, "automargin": True, "exponentformat": "power"}
    return {"title": {"text": title}, "range": limits, **defaults, **properties}


def make_category_axis(names: Iterable[object], title: str = "", **properties: Any) -> Axis:
    """Build an axis whose ticks at 0, 1, 2, ... are labelled with `names`."""
    ticks = [escape_text(name) for name in names]
    positions = list(range(len(ticks)))
    return make_axis(title, tickvals=positions, ticktext=ticks, showgrid=False, **properties)


def make_equal_axes(xlabel: str, ylabel: str, limit: float | None) -> tuple[Axis, Axis]:
    """Build two equally scaled axes from `-limit` to `limit`, or autoscaled ones."""
    limits = None if limit is None else (-limit, limit)
    x_axis, y_axis = (make_axis(title, limits, constrain="domain") for title in (xlabel, ylabel))
    return x_axis, y_axis | {"scaleanchor": "x"}


def make_spec(traces: list[Trace], x: Axis, y: Axis, title: str = "", **layout: Any) -> Spec:
    defaults = {
        "title": {"text": escape_text(title), "font": {"size": 15}},
        "height": 340,
        "template": {},  # the player and the matplotlib renderer apply their own themes
        "margin": {"l": 10, "r": 10, "t": 40 if title else 10, "b": 10},
        "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom", "x": 0},
    }
    return {"data": traces, "layout": defaults | {"xaxis": x, "yaxis": y} | layout}


def make_figure(traces: list[Trace], x: Axis, y: Axis, title: str = "", **layout: Any) -> Figure:
    return Figure(make_spec(traces, x, y, title, **layout))


def make_diagram(traces: list[Trace], x: Limits, y: Limits, title: str, height: int) -> Figure:
    """Build a figure with hidden, equally scaled axes that have the limits `x` and `y`."""
    x_axis: Axis = {"range": x, "visible": False, "constrain": "domain"}
    y_axis = x_axis | {"range": y, "scaleanchor": "x"}
    return make_figure(traces, x_axis, y_axis, title, height=height)


def lines(
    x: ArrayLike,
    series: Mapping[str, ArrayLike],
    xlabel: str = "",
    ylabel: str = "",
    title: str = "",
    *,
    formulas: Mapping[str, ArrayLike] | None = None,
    log_y: bool = False,
    ylim: Sequence[float] | None = None,
    mark: float | Mapping[str, float] | None = None,
    areas: Mapping[str, ArrayLike] | None = None,
) -> Figure:
    """Plot measured series as solid lines, and formulas as dashed lines.

    Parameters
    ----------
    x : array_like, shape (n_points,)
        The x values of every line.
    series : mapping of str to array_like, shape (n_points,)
        The y values by name. A series that is named after a method gets its colour.
    xlabel, ylabel, title : str
        The axis titles and the figure title.
    formulas : mapping of str to array_like, shape (n_points,), optional
        Theoretical y values by name, drawn in grey.
    log_y : bool
        Whether the y axis is logarithmic.
    ylim : (float, float), optional
        The limits of the y axis.
    mark : float or mapping of str to float, optional
        The x value of a vertical line, or of up to three lines by their names in the legend.
    areas : mapping of str to array_like, shape (n_points,), optional
        y values by name. Each is filled down to 0, in the colour of the series of the same index.

    Returns
    -------
    Figure
    """
    traces = [
        make_line(x, y, get_colour(index, name), escape_text(format_method(name)))
        for index, (name, y) in enumerate(series.items())
    ]
    for (name, y), dash in zip((formulas or {}).items(), cycle(["dash", "dot", "dashdot"])):
        traces.append(make_line(x, y, GREY, name, dash=dash))
    for index, (name, y) in enumerate((areas or {}).items()):
        outline = np.pad(to_numpy(x), 1, "edge"), np.pad(to_numpy(y), 1)
        traces.append(make_polygon(*outline, get_colour(index), 0.5, name))
    marks = (mark if isinstance(mark, Mapping) else {"": mark}).items()
    styles = zip(marks, cycle(["dot", "solid", "dash"]))
    shapes = [shape for (name, at), dash in styles for shape in make_vlines(at, name, dash)]
    y_axis = make_axis(ylabel, ylim, type="log" if log_y else "linear", minorloglabels="none")
    return make_figure(traces, make_axis(xlabel), y_axis, title, shapes=shapes)


def scatter(
    points: ArrayLike,
    labels: ArrayLike,
    names: Sequence[str] = ("class 0", "class 1"),
    xlabel: str = "",
    ylabel: str = "",
    title: str = "",
    *,
    marks: Mapping[str, ArrayLike] | None = None,
    limit: float | None = None,
    boundary: Sequence[float] | None = None,
) -> Figure:
    """Plot points by class on equally scaled axes.

    Parameters
    ----------
    points : array_like, shape (n_points, 2)
        The coordinates.
    labels : array_like, shape (n_points,)
        Each point's index into `names`.
    names : sequence of str
        The class names.
    xlabel, ylabel, title : str
        The axis titles and the figure title.
    marks : mapping of str to array_like, shape (2,), optional
        Named points, such as means, drawn with large markers.
    limit : float, optional
        Both axes range from `-limit` to `limit`.
    boundary : (float, float, float), optional
        The coefficients of the decision boundary `a x + b y + c = 0`.

    Returns
    -------
    Figure
    """
    traces = make_class_markers(points, labels, names, 0.6)
    if boundary is not None:
        a, b, c = to_numpy(boundary) / np.hypot(*to_numpy(boundary)[:2])
        t = np.array([-1, 1]) * (1.5 * limit if limit else np.abs(to_numpy(points)).max())
        traces.append(make_line(-c * a - b * t, -c * b + a * t, GREY, "boundary", dash="dash"))
    for index, (name, point) in enumerate((marks or {}).items(), len(names)):
        (x, y), symbol = to_numpy(point)[:2], palette.LANDMARKS.get(name, "x")
        # The star is large enough to remain visible behind the diamond.
        colour, size = ("#ffffff", 21) if symbol == "star" else (get_colour(index, name), 12)
        traces.append(make_markers(x, y, colour, name, symbol=symbol, size=size))
    return make_figure(traces, *make_equal_axes(xlabel, ylabel, limit), title)


def bars(
    values: Mapping[str, float],
    xlabel: str = "",
    title: str = "",
    limit: float | None = None,
    of_methods: bool = False,
) -> Figure:
    """Plot one labelled horizontal bar per name.

    Parameters
    ----------
    values : mapping of str to float
        The bar lengths by name.
    xlabel, title : str
        The x axis title and the figure title.
    limit : float, optional
        The largest value that the axis must hold. With 100, values are formatted as percentages.
    of_methods : bool
        Whether to use method colours even if no name is that of a built-in method.

    Returns
    -------
    Figure
    """
    lengths = [float(value) for value in values.values()]
    of_methods = of_methods or any(name in palette.METHOD_COLOURS for name in values)
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": lengths,
        "y": list(range(len(values))),
        "text": [format(length, ".1f" if limit == 100 else ".3g") for length in lengths],
        "textposition": "outside",
        "marker": {"color": list(palette.assign_colours(values).values()) if of_methods else GREY},
        "showlegend": False,
    }
    x_axis = make_axis(xlabel, (0, 1.18 * (limit or max(lengths))))
    y_axis = make_category_axis(map(format_method, values), autorange="reversed")
    return make_figure([trace], x_axis, y_axis, title, height=min(340, 130 + 45 * len(values)))


def heatmap(
    matrix: ArrayLike,
    title: str = "",
    rows: Sequence[object] | None = None,
    columns: Sequence[object] | None = None,
    *,
    limits: Sequence[float] | None = None,
    text: str = "",
    xlabel: str = "",
    ylabel: str = "",
    unit: str = "",
) -> Figure:
    """Plot a matrix as a heatmap.

    Parameters
    ----------
    matrix : array_like, shape (n_rows, n_columns)
        The values.
    title : str
        The figure title.
    rows, columns : sequence, optional
        The tick labels. `columns` defaults to `rows`.
    limits : (float, float), optional
        The range of the colour scale, by default symmetric about 0. A symmetric range gets a
        diverging scale, and any other a sequential one.
    text : str
        A format specification, such as `".0f"`, with which each cell shows its value.
    xlabel, ylabel, unit : str
        The titles of the axes and of the colour bar.

    Returns
    -------
    Figure
    """
    z = to_numpy(matrix)
    low, high = limits or (-np.nanmax(np.abs(z)), np.nanmax(np.abs(z)))
    scale = ["#b35806", "#f3f0ec", "#542788"] if low == -high else ["#f3f0ec", "#542788"]
    colorbar = {"thickness": 12, "outlinewidth": 0, "title": {"text": unit, "side": "right"}}
    trace = {"type": "heatmap", "z": z, "zmin": low, "zmax": high, "colorscale": scale}
    trace |= {"colorbar": colorbar, "texttemplate": f"%{{z:{text}}}" if text else None}
    columns = rows if columns is None else columns
    x_axis = make_axis(xlabel) if columns is None else make_category_axis(columns, xlabel)
    y_axis = make_axis(ylabel) if rows is None else make_category_axis(rows, ylabel)
    return make_figure([trace], x_axis, y_axis | {"autorange": "reversed"}, title)
