"""The scene of the page "Proposition 2": one frame per label ratio of the 2 x 2 sandbox."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spdlab import plots
from spdlab.geometry import congruence, frechet_mean, geodesic, invsqrtm, logm, vectorise
from spdlab.plots import player
from spdlab.plots.player import Frame, Scene, render_figure_row, render_slider, render_text
from spdlab.scenes.captions import render_glossary
from spdlab.scenes.summary import Score
from spdlab.theory.sandbox import Sandbox, SandboxResult

CLASSES = ("class 1", "class 2")
MAX_DRAWN_TRIALS = 60
# Two orthonormal tangent directions at the identity, in terms of S = log C. A rotation of the
# channels rotates this plane by twice the angle.
AXES = torch.tensor([[0.5**0.5, 0, -(0.5**0.5)], [0, 1, 0]], dtype=torch.float64)
AXIS_TITLES = ("diagonal of log C: (S₁₁ − S₂₂) / √2", "off-diagonal: √2 S₁₂")
TITLES = {"source": "Source", "recorded": "Target, as recorded", "centred": "Target, after RCT"}
TERMS = ("Domain", "Mixing matrix", "Fréchet mean", "Bias coefficient", "Separation", "Oracle")


class Panel(NamedTuple):
    trials: Tensor  # (n_trials, 2, 2)
    labels: np.ndarray
    means: dict[str, Tensor]


def build_scene(results: Mapping[float, SandboxResult]) -> Scene:
    """Build the scene from the sandbox's result at each label ratio."""
    template = (
        render_text("sentence")
        + render_slider("Label ratio")
        + player.render_columns(*map(player.render_figure, TITLES), css_class="reversed-if-stacked")
        + "<p class=note>Each dot is a simulated covariance matrix C, at two coordinates of "
        "S = log C. Class 1 is subsampled. The dashed boundary was learned on the source. The "
        "diamond is the trials' Fréchet mean, and the star the class-balanced mean. RCT maps the "
        "diamond to the origin, and removes no rotation.</p><h3>The same trials as ellipses</h3>"
        + render_figure_row("ellipses-recorded", "ellipses-centred")
        + "<h3>In the cone of 2 × 2 SPD matrices</h3><p class=note>A matrix's height is its mean "
        "eigenvalue, and singular matrices lie on the boundary. The highest trials are omitted. "
        "<span class=mouse-only>Drag to rotate the view.</span></p>"
        + render_figure_row("cone-recorded", "cone-centred")
        + render_glossary(*TERMS)
    )
    frames = build_plane_frames(list(results.values()))
    for frame, result in zip(frames, results.values(), strict=True):
        frame["sentence"] = describe_result(result)
    for slot in ("recorded", "centred"):
        panels = [_build_panels(result)[slot] for result in results.values()]
        # The axis limits are shared by all ratios, and contain every trial that is drawn.
        eigenvalues = torch.linalg.eigvalsh(torch.cat([panel.trials for panel in panels]))
        for frame, panel in zip(frames, panels, strict=True):
            frame |= _build_matrix_slots(panel, slot, eigenvalues)
    return Scene(template, frames, "ratio", list(results), defaults={"ratio": Sandbox.ratio})


def build_plane_frames(results: Sequence[SandboxResult]) -> list[Frame]:
    """Build one frame per result with a scatter plot for each of `TITLES`, all on equal axes."""
    panels = [_build_panels(result) for result in results]
    trials = torch.cat([panel.trials for by_slot in panels for panel in by_slot.values()])
    limit, frames = 1.05 * _project_matrices(trials).abs().max().item(), []
    for result, by_slot in zip(results, panels, strict=True):
        normals, bias, frame = result.readout.normals, result.readout.bias, {}
        boundary = [*(AXES @ (normals[1] - normals[0])).tolist(), (bias[1] - bias[0]).item()]
        for slot, (C, labels, means) in by_slot.items():
            marks = {name: _project_matrices(mean) for name, mean in means.items()}
            arguments = _project_matrices(C), labels, CLASSES, *AXIS_TITLES, TITLES[slot]
            figure = plots.scatter(*arguments, marks=marks, limit=limit, boundary=boundary)
            frame[slot] = figure.update_layout(height=380, margin_b=85, showlegend=not marks)
        frames.append(frame)
    return frames


def describe_result(result: SandboxResult) -> str:
    """Compare the measurements with the closed forms, and name any violated assumption."""
    score = {name: Score.from_labels(x, result.labels) for name, x in result.accuracy.items()}
    prediction = f", and the formula gives {result.predicted_accuracy:.1%}."
    if rotation := result.sandbox.rotation:
        prediction = (
            f". The formula's {result.predicted_accuracy:.1%} <b>assumes that source and target "
            f"share the rotation Q</b>, but here they differ by {rotation:g}°."
        )
    remark = ", which is <b>better than RCT</b>" * score["none"].exceeds(score["rct"])
    return (
        f"The bias is <b>{result.bias:.3f}</b>, and δD is {result.predicted_bias:.3f}, with D = "
        f"{result.sandbox.class_distance:.3f}. RCT scores <b>{score['rct'].value:.1%}</b>"
        f"{prediction} The oracle scores {score['oracle'].value:.1%}, and no adaptation "
        f"{score['none'].value:.1%}{remark}."
    )


def _build_panels(result: SandboxResult) -> dict[str, Panel]:
    """Return the source, and the target before and after re-centring, by slot."""
    means = {"balanced mean": result.balanced_mean, "Fréchet mean": result.centres["rct"]}
    W = invsqrtm(result.centres["rct"])
    centred_means = {name: congruence(W, mean) for name, mean in means.items()}
    return {
        "source": Panel(result.source, result.source_labels, {}),
        "recorded": Panel(result.target, result.labels, means),
        "centred": Panel(congruence(W, result.target), result.labels, centred_means),
    }


def _project_matrices(C: Tensor) -> Tensor:
    return vectorise(logm(C)) @ AXES.T


def _build_matrix_slots(panel: Panel, slot: str, eigenvalues: Tensor) -> Frame:
    """Plot `panel` as ellipses and in the cone, with limits from `eigenvalues` (n, 2)."""
    first, second = (frechet_mean(panel.trials[panel.labels == k]) for k in (0, 1))
    path = geodesic(first, second, torch.linspace(0, 1, 20))
    # A cone that held every trial would be too large to separate the two means.
    height = max(eigenvalues.mean(1).quantile(0.8), first.trace() / 2, second.trace() / 2).item()
    is_low = (torch.linalg.eigvalsh(panel.trials).mean(1) <= height).numpy()

    def sample_trials(indices: np.ndarray) -> dict[str, Tensor]:
        by_class = {name: indices[panel.labels[indices] == k] for k, name in enumerate(CLASSES)}
        fraction = min(1, MAX_DRAWN_TRIALS / len(indices))
        return {name: panel.trials[i[: ceil(fraction * len(i))]] for name, i in by_class.items()}

    title, limit = f"{TITLES[slot]}: a sample", eigenvalues.max().sqrt().item()
    ellipses = plots.ellipses(sample_trials(np.arange(len(is_low))), panel.means, title, limit)
    paths = {"geodesic between the class means": path}
    cone = plots.cone(sample_trials(np.flatnonzero(is_low)), panel.means, paths, title, height)
    # Annotations are drawn over the 3-D scene, so no trial can hide them.
    marks = zip((t for t in cone.data if t.name in panel.means), (-95, 95), strict=True)
    cone.layout.scene.annotations = [
        {k: t[k][0] for k in "xyz"} | {"text": t.name, "arrowcolor": t.marker.color, "ax": x}
        for t, x in marks
    ]
    return {f"ellipses-{slot}": ellipses.update_layout(height=430), f"cone-{slot}": cone}
