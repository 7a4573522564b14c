"""Scenes: precomputed frames that `player.js` displays without a server.

A scene's template is HTML with named slots, which each frame fills with figures and text. The
dashboard and the book use the same player.
"""

import json
import os
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape, unescape
from pathlib import Path
from typing import Any

import numpy as np
from plotly.graph_objects import Figure
from plotly.io.json import to_json_plotly

from spdlab.plots.basic import Spec

SCRIPT_PATH, STYLE_PATH = Path(__file__).with_suffix(".js"), Path(__file__).with_suffix(".css")

type Frame = dict[str, Figure | Spec | str]  # a figure or HTML for each slot


@dataclass(frozen=True)
class Scene:
    template: str
    frames: Sequence[Frame]
    parameter: str = ""  # the query key of the slider's value
    values: Sequence[Any] = (0,)  # the slider's value at each frame
    static: Frame = field(default_factory=dict)  # the same in every frame
    defaults: Mapping[str, Any] = field(default_factory=dict)  # of `parameter` and of "show"

    def to_json(self) -> str:
        """Serialise the scene. Frames index a pool, which holds each distinct part only once."""
        pool: dict[str, int] = {}

        def intern_part(part: Any) -> int:
            return pool.setdefault(to_json_plotly(part), len(pool))

        def encode_slot(content: Figure | Spec | str) -> int | list[int]:
            if isinstance(content, str):
                return intern_part(content)
            spec = content.to_dict() if isinstance(content, Figure) else content
            traces = [{k: _encode_array(v) for k, v in trace.items()} for trace in spec["data"]]
            return [*map(intern_part, [format_alt_text(spec), spec["layout"], *traces])]

        *frames, static = (
            {slot: encode_slot(content) for slot, content in frame.items()}
            for frame in [*self.frames, self.static]
        )
        fields = to_json_plotly(vars(self) | {"frames": frames, "static": static})
        return f'{fields[:-1]},"pool":[{",".join(pool)}]}}'

    def to_html(self) -> str:
        """Embed the scene for the book. Plotly's JSON escapes "<", so no text ends the script."""
        script = f'<script type="application/json">{self.to_json()}</script>'
        return f'<div class="spdlab">{script}</div>'


def _encode_array(value: Any) -> Any:
    """Convert a vector to the typed array of plotly.js, which is a quarter of its text's size."""
    is_vector = isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.ndim == 1
    return {"dtype": "f4", "bdata": b64encode(value.astype("<f4")).decode()} if is_vector else value


def format_alt_text(spec: Spec) -> str:
    """Describe the title, the axes, the series, and the values of labelled bars."""
    layout, first = spec["layout"], spec["data"][0]
    owners = layout, layout.get("xaxis", {}), layout.get("yaxis", {})
    title, x, y = (owner.get("title", {}).get("text") for owner in owners)
    series = ", ".join(filter(None, (t.get("name") for t in spec["data"] if t.get("showlegend"))))
    parts = [title, f"{y} against {x}" if x and y else x or y, series and f"It shows {series}"]
    if first["type"] == "bar" and "text" in first:
        names = layout["yaxis"]["ticktext"]
        parts.append(", ".join(map(" ".join, zip(names, first["text"], strict=True))))
    return unescape(". ".join(filter(None, parts))) + "."


def render_figure(slot: str, cursor: bool = False) -> str:
    """Render a figure slot. With `cursor`, a vertical line marks the slider's value."""
    return f'<div data-figure="{slot}"{" data-cursor" * cursor}></div>'


def render_text(slot: str, tag: str = "p") -> str:
    """Render a text slot."""
    return f'<{tag} data-text="{slot}"></{tag}>'


def render_columns(*columns: str, css_class: str = "") -> str:
    cells = "".join(f"<div>{column}</div>" for column in columns)
    return f'<div class="columns {css_class}">{cells}</div>'


def render_figure_row(*slots: str, cursor: bool = False) -> str:
    return render_columns(*(render_figure(slot, cursor) for slot in slots))


def render_slider(label: str, playable: bool = False) -> str:
    button = '<button type="button" data-play>Play</button>' * playable
    track = f'<input type="range" aria-label="{escape(label)}">'
    return f'<div class="slider">{button}<span>{escape(label)}</span>{track}<output></output></div>'


def render_tour_step(label: str, value: float, methods: str, caption: str) -> str:
    """Render a button that moves the slider to `value`, and displays `caption` and `methods`."""
    step = escape(json.dumps({"value": value, "methods": methods.split(","), "caption": caption}))
    return f'<button type="button" data-tour-step="{step}">{escape(label)}</button>'


def build_scene(
    rows: Sequence[Sequence[Figure | Spec]],
    title: str = "",
    label: str = "",
    values: Sequence[Any] = (0,),
    default: Any = 0,
    playable: bool = False,
) -> Scene:
    """Build a scene with one row of figures per slider value. Without `label` it has no slider."""
    slots = [f"figure{index}" for index in range(len(rows[0]))]
    template = f'<p class="title">{escape(title)}</p>' * bool(title)
    template += render_slider(label, playable) * bool(label) + render_figure_row(*slots)
    frames = [dict(zip(slots, figures, strict=True)) for figures in rows]
    return Scene(template, frames, label, values, defaults={label: default})


def is_book_build() -> bool:
    return "SPDLAB_BOOK" in os.environ
