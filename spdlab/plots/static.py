"""Render spdlab's Plotly figures with matplotlib, for notebooks and files."""

import textwrap
from collections.abc import Sequence
from functools import cache
from html import unescape
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from plotly.graph_objects import Figure

from spdlab.data.io.writing import write_atomically
from spdlab.plots.player import build_scene, format_alt_text, is_book_build
from spdlab.plots.results import accuracy_bars, bias_bars, recall_bars
from spdlab.study import Comparison
from spdlab.study.tables import shorten_name

if TYPE_CHECKING:
    from IPython.display import Image
    from matplotlib.figure import Figure as MatplotlibFigure

DASHES = {None: "-", "solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
MARKERS = {"circle": "o", "square": "s", "diamond": "D", "star": "*", "cross": "P", "x": "X"}
MARKERS |= {"triangle-up": "^", "triangle-down": "v", "triangle-left": "<", "triangle-right": ">"}
MARKERS |= {"pentagon": "p", "hexagon": "h", "octagon": "8"}
CJK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Arial Unicode MS")
RC_PARAMS: dict[Any, Any] = {"text.parse_math": False, "axes.unicode_minus": False}
RC_PARAMS |= {"axes.spines.top": False, "axes.spines.right": False}
FILE_PARAMS: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42}  # publishers reject Type 3
PIXELS_PER_INCH, FONT_SIZE = 96, 9.5


def render_image(*figures: Figure, title: str = "") -> Image:
    """Render `figures` side by side as a PNG image with alternative text."""
    from IPython.display import Image

    png = BytesIO()
    to_matplotlib(*figures, title=title).savefig(png, format="png", dpi=80)
    descriptions = (format_alt_text(figure.to_dict()) for figure in figures)
    return Image(png.getvalue(), alt=" ".join([title, *descriptions]).strip())


def show(*figures: Figure, title: str = "") -> None:
    """Display figures side by side: as a static image in a notebook, interactively in the book.

    In a script, they open in matplotlib's window, or it warns that there is no display.

    Parameters
    ----------
    *figures : Figure
        Figures from `spdlab.plots`.
    title : str
        The title above all of them.
    """
    from IPython import get_ipython
    from IPython.display import HTML, display

    if is_book_build():
        display(HTML(build_scene([figures], title).to_html()))
    elif hasattr(get_ipython(), "kernel"):
        display(render_image(*figures, title=title))
    else:
        from matplotlib import pyplot

        pyplot.figure(result := to_matplotlib(*figures, title=title))
        pyplot.show()
        if not pyplot.isinteractive():
            pyplot.close(result)


def save_comparison(comparison: Comparison, path: Path) -> None:
    """Save a comparison's accuracy, bias and recall bars as one image.

    Parameters
    ----------
    comparison : Comparison
        The result of `study.compare`.
    path : Path
        The output file, as in `save`.
    """
    transfer = comparison.transfer
    title = (
        f"{shorten_name(transfer.dataset)} ({transfer.kind}), subject {transfer.subject}, "
        f"{transfer.model.name} model, label ratio {comparison.ratio:g}"
    )
    save([plot(comparison) for plot in (accuracy_bars, bias_bars, recall_bars)], path, title)


def save(figures: Figure | Sequence[Figure], path: str | Path, title: str = "") -> None:
    """Save figures side by side as one image, with embedded TrueType fonts or at 300 dpi.

    Parameters
    ----------
    figures : Figure or sequence of Figure
        Figures from `spdlab.plots`, with their size and font as in `to_matplotlib`.
    path : str or Path
        The output file. Its suffix selects the format, which is PNG if it has none.
    title : str
        The title above all figures.
    """
    from matplotlib import rc_context

    figures = [figures] if isinstance(figures, Figure) else figures
    file_format = Path(path).suffix[1:].lower() or "png"
    with write_atomically(path) as file, rc_context(FILE_PARAMS):
        to_matplotlib(*figures, title=title).savefig(file, format=file_format, dpi=300)


def to_matplotlib(*figures: Figure, title: str = "") -> MatplotlibFigure:
    """Convert figures to the panels of one matplotlib figure, for further editing.

    Parameters
    ----------
    *figures : Figure
        Figures from `spdlab.plots`. With `update_layout`, set their `width` and `height` in pixels
        at 96 per inch, and the first one's `font_family` and `font_size` in points.
    title : str
        The title above all figures.

    Returns
    -------
    matplotlib.figure.Figure
    """
    import matplotlib.figure
    from matplotlib.font_manager import FontProperties, findfont

    if not figures or not all(isinstance(figure, Figure) and figure.data for figure in figures):
        raise ValueError(f"figures must be one or more from spdlab.plots, got {figures!r:.80}.")
    font, families = figures[0].layout.font, _find_fonts()[0]
    if font.family:
        families = [font.family.split(",")[0].strip("'\" "), *families]
        findfont(FontProperties(family=families[:1]), fallback_to_default=False)  # or raises
    widths = [(f.layout.width or max(720 / len(figures), 432)) / PIXELS_PER_INCH for f in figures]
    height = max(figure.layout.height or 340 for figure in figures) / PIXELS_PER_INCH
    style: Any = RC_PARAMS | {"font.size": font.size or FONT_SIZE, "font.family": families}
    with matplotlib.rc_context(style):
        result = matplotlib.figure.Figure((sum(widths), height), layout="constrained")
        if title:
            result.suptitle(_wrap_title(title, sum(widths)), fontweight="bold")
        panels = result.subfigures(1, len(figures), squeeze=False, width_ratios=widths)[0]
        for figure, panel, width in zip(figures, panels, widths, strict=True):
            ax = panel.add_subplot(projection="3d" if figure.data[0].type == "scatter3d" else None)
            twins = {"y2": ax.twinx()} if "yaxis2" in figure.layout else {}
            for trace in figure.data:
                _draw_trace(twins.get(getattr(trace, "yaxis", ""), ax), trace)
            ax.set_title(_wrap_title(unescape(figure.layout.title.text or ""), width))
            _apply_layout(ax, figure.layout)
            for twin in twins.values():
                _apply_axis(twin, "y", figure.layout.yaxis2)
                twin.spines.right.set_visible(True)
            _add_legend(panel, width)
    return result


def _wrap_title(text: str, inches: float) -> str:
    from matplotlib import rcParams

    columns = int(72 * inches / (0.9 * rcParams["font.size"]))
    return textwrap.fill(_escape_missing_glyphs(text), columns, max_lines=4, placeholder=" ...")


def _add_legend(panel: Any, inches: float) -> None:
    """Add a legend below the panel, with the most columns that fit its width."""
    count = sum(len(ax.get_legend_handles_labels()[0]) for ax in panel.axes)
    for columns in range(min(count, 4), 0, -1):
        options = {"frameon": False, "fontsize": "small", "columnspacing": 1.2}
        legend = panel.legend(loc="outside lower center", ncols=columns, **options)
        if columns == 1 or legend.get_window_extent().width < 0.95 * inches * panel.dpi:
            return
        legend.remove()


def _unescape(text: str | None) -> str:
    return _escape_missing_glyphs(unescape(text or ""))


@cache
def _find_fonts() -> tuple[list[str], set[int]]:
    """Return the default font and the installed CJK fallbacks, and the code points they cover."""
    from matplotlib import font_manager

    installed = font_manager.get_font_names()
    families = ["DejaVu Sans", *(name for name in CJK_FONTS if name in installed)]
    fonts = (font_manager.get_font(font_manager.findfont(name)) for name in families)
    return families, {ord("\n")}.union(*(font.get_charmap() for font in fonts))


def _escape_missing_glyphs(text: str) -> str:
    """Write the code of each character that no font has, which would be drawn as an empty box."""
    return "".join(char if ord(char) in _find_fonts()[1] else ascii(char)[1:-1] for char in text)


def _draw_trace(ax: Any, trace: Any) -> None:
    is_3d, label = trace.type == "scatter3d", _unescape(trace.name)
    coordinates = [trace[name] for name in "xyz" if name in trace]
    legend = {"label": label if trace.showlegend else None}
    match trace.mode if trace.type in ("scatter", "scatter3d") else trace.type:
        case "lines" if not is_3d and trace.fill:
            ax.fill(*coordinates, lw=0, color=trace.line.color, alpha=trace.opacity, **legend)
        case "lines":
            line = trace.line
            style = {"lw": line.width * (0.5 if is_3d else 0.8), "ls": DASHES[line.dash]}
            ax.plot(*coordinates, color=line.color, alpha=trace.opacity, **style, **legend)
        case "markers":
            marker = trace.marker
            style = {"marker": MARKERS[marker.symbol], "ms": marker.size * (1.3 if is_3d else 0.72)}
            style |= {"color": marker.color, "mec": marker.line.color or "none"}
            ax.plot(*coordinates, ls="", alpha=marker.opacity, **style, **legend)
        case "text":
            font = {"size": 0.75 * trace.textfont.size, "color": trace.textfont.color}
            for x, y, html in zip(trace.x, trace.y, trace.text, strict=True):
                text = _unescape(html.replace("<br>", "\n"))
                ax.text(x, y, text, ha="center", va="center", **font)
        case "bar" if trace.orientation == "h":
            ax.bar_label(ax.barh(trace.y, trace.x, color=trace.marker.color), trace.text, padding=3)
        case "bar":
            ax.bar(trace.x, trace.y, trace.width, color=trace.marker.color, label=label)
        case "heatmap":
            _draw_heatmap(ax, trace)
        case kind:
            supported = "lines, markers, text, bar or heatmap"
            raise ValueError(f"A static image's traces must be {supported}, got {kind!r}.")


def _draw_heatmap(ax: Any, trace: Any) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    colormap = LinearSegmentedColormap.from_list("", trace.colorscale)
    scale = {"cmap": colormap, "vmin": trace.zmin, "vmax": trace.zmax}
    if trace.x is None:
        image = ax.imshow(trace.z, aspect="auto", **scale)
    else:
        image = ax.pcolormesh(trace.x, trace.y, trace.z, **scale)
    ax.figure.colorbar(image, label=_unescape(trace.colorbar.title.text))
    if trace.texttemplate:
        format_spec = trace.texttemplate.removeprefix("%{z:").removesuffix("}")
        for (y, x), value in np.ndenumerate(trace.z):
            colour = "white" if sum(image.to_rgba(value)[:3]) < 1.5 else "black"
            ax.text(x, y, format(value, format_spec), ha="center", va="center", color=colour)


def _apply_layout(ax: Any, layout: Any) -> None:
    for key in {"annotations", "images", "xaxis2"} & layout.to_plotly_json().keys():
        if layout[key]:
            raise ValueError(f"layout.{key} must be unset in a static image, got {layout[key]}.")
    for shape in layout.shapes:
        if (shape.type, shape.yref, shape.x0) != ("line", "paper", shape.x1):
            raise ValueError(f"A static image's layout.shapes must be vertical lines, got {shape}.")
        label = shape.name if shape.showlegend else None
        ax.axvline(shape.x0, color=shape.line.color, ls=DASHES[shape.line.dash], lw=1, label=label)
    is_3d = ax.name == "3d"
    for name in "xyz" if is_3d else "xy":
        _apply_axis(ax, name, (layout.scene if is_3d else layout)[f"{name}axis"])
    if is_3d:
        ax.locator_params(nbins=3, steps=None)
        ax.view_init(elev=18, azim=-74)
        ax.grid(False)
    if layout.yaxis.scaleanchor:
        ax.set_aspect("equal")
    if layout.xaxis.visible is False:
        ax.set_axis_off()


def _apply_axis(ax: Any, name: str, spec: Any) -> None:
    """Apply the Plotly axis `spec` to the axis of `ax` that is called `name`: x, y or z."""
    axis = getattr(ax, f"{name}axis")
    axis.set_label_text(_unescape(spec.title.text), wrap=name == "x" and ax.name != "3d")
    if spec.type == "log":
        ax.set(**{f"{name}scale": "log"})
        axis.set(major_formatter=lambda value, _: f"{value:g}", minor_formatter="")
    if spec.tickvals is not None:
        rotation = 90 if name == "x" and len(spec.tickvals) > 10 else 0
        axis.set_ticks(spec.tickvals, list(map(_unescape, spec.ticktext)), rotation=rotation)
    if spec.range is not None or spec.rangemode == "tozero":
        ax.set(**{f"{name}lim": spec.range or (0, None)})
    if spec.autorange == "reversed":
        axis.set_inverted(True)
