"""The scene of the page "Calibration": what a few labels add, by their number."""

from dataclasses import replace

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from spdlab.adaptation import CALIBRATIONS
from spdlab.geometry import class_balanced_mean
from spdlab.geometry.tangent import compute_log_vectors
from spdlab.plots import accuracy_bars, basic, palette
from spdlab.plots.basic import make_axis, make_line, make_markers
from spdlab.plots.player import Frame, Scene, render_figure_row, render_slider, render_text
from spdlab.scenes.captions import render_notes
from spdlab.study import Comparison, Transfer, results, tables
from spdlab.study.comparison import run_comparisons
from spdlab.study.methods import resolve_methods

METHODS = ("rct", "balanced", "oracle", *CALIBRATIONS)
MAX_LABELS_PER_CLASS = 10
ROTATED_SUBJECT = "12548"  # of Myo: the last session matches the others after a roll by one channel


def roll_channels(transfer: Transfer, shift: int) -> Transfer:
    """Roll the target's channels, as if a ring of electrodes had been rotated by `shift`."""
    features = transfer.model.features(np.roll(transfer.load_recordings()[1].X, shift, 1))
    notes = (f"The target's channels are rolled by {shift}: a simulated rotation.", *transfer.notes)
    mean = class_balanced_mean(features, transfer.labels)
    return replace(transfer, features=features, balanced_mean=mean, notes=notes)


def build_scene(transfer: Transfer, shift: int = 0) -> Scene:
    """Build one frame for each number of labels that leaves a trial of every class to score."""
    transfer = roll_channels(transfer, shift) if shift else transfer
    labels, blocks = transfer.labels, transfer.blocks
    # Counts stop before the last block of any class, and before half of its trials.
    by_class = (blocks[labels == k] for k in range(len(transfer.classes)))
    limit = min(min(int(np.argmax(b == b[-1])), len(b) // 2) for b in by_class)
    counts = list(range(1, max(1, min(limit, MAX_LABELS_PER_CLASS)) + 1))
    runs = run_comparisons(transfer, 1, None, resolve_methods(METHODS, {}, True), counts, {})
    W = runs[0].outcomes["balanced"].adaptation.whitening
    vectors = compute_log_vectors(W, transfer.features, W.dtype).numpy()
    frames: list[Frame] = [
        {"sentence": describe_gains(run), "bars": accuracy_bars(run)}
        | {method: plot_class_means(run, vectors, method) for method in CALIBRATIONS}
        for run in runs
    ]
    rows = pd.DataFrame([row for run in runs for row in run.rows()])
    stored = results.read_calibration_evidence("myo").query(
        "subject == @ROTATED_SUBJECT and model == @transfer.model.name and method in @METHODS"
    )
    title = f"A real rotation: Myo subject {ROTATED_SUBJECT}, stored results"
    static = {
        "curve": plot_accuracy(rows, "This recording"),
        "rotated": plot_accuracy(stored, title),
    }
    template = (
        render_slider("Labelled trials per class, k", playable=True)
        + render_text("sentence")
        + render_figure_row(*CALIBRATIONS)
        + "<p class=note>A plane of the tangent space, after re-centring by <i>balanced</i>. Each "
        "line runs from a class's mean in the source (small) to its calibrated mean (large). The "
        "stars are the target's true class means, which no calibration sees.</p>"
        + render_figure_row("bars")
        + render_figure_row("curve", "rotated", cursor=True)
        + "<p class=note>The labelled trials are the first k of each class. No method is scored on "
        "a block that holds one, so the scores of the label-free methods also vary with k. "
        "Re-centring cannot undo a rotation, even with the oracle's labels.</p>"
        + render_notes(transfer.notes)
    )
    return Scene(template, frames, "k", counts, static, {"k": min(3, counts[-1])})


def describe_gains(run: Comparison) -> str:
    differences = run.differences([(method, "balanced") for method in CALIBRATIONS]).values()
    finetune, procrustes = (tables.format_interval(*bounds, "+") for bounds in differences)
    return (
        f"With k = {run.labels_per_class}, balanced accuracy differs from that of <i>balanced</i> "
        f"by <b>{finetune}</b> points with <i>finetune</i>, and by <b>{procrustes}</b> with "
        "<i>procrustes</i>. Brackets are paired 95% confidence intervals over trials."
    )


def plot_accuracy(rows: pd.DataFrame, title: str) -> Figure:
    table = 100 * rows.pivot_table("balanced_accuracy", "labels_per_class", "method", sort=False)
    labels = "labelled trials per class, k", "balanced accuracy (%)", title
    return basic.lines(table.index, table.to_dict("list"), *labels).update_layout(height=400)


def plot_class_means(run: Comparison, vectors: np.ndarray, method: str) -> Figure:
    """Plot the class means before and after, in the leading plane of the source's and true ones."""
    transfer, calibrated = run.transfer, run.outcomes[method].calibrated_readout
    assert calibrated is not None
    before, after = (head.get_class_means().numpy() for head in (transfer.readout, calibrated))
    true = np.stack([vectors[transfer.labels == k].mean(0) for k in range(len(before))])
    axes = np.linalg.svd(np.r_[before, true], full_matrices=False).Vh[:2].T
    traces = basic.make_class_markers(vectors @ axes, transfer.labels, transfer.classes, 0.3)
    for k, (x, y) in enumerate((np.stack([before, after, true], 1) @ axes).transpose(0, 2, 1)):
        colour, symbol = palette.get_colour(k), palette.get_symbol(k)
        traces += [make_line(x[:2], y[:2], colour, width=2.5)]
        for index, (size, shape) in enumerate([(11, symbol), (17, symbol), (15, "star")]):
            traces.append(make_markers(x[index], y[index], colour, size=size, symbol=shape))
    x_axis, y_axis = (make_axis(f"{n} principal axis of the means") for n in ("first", "second"))
    return basic.make_figure(traces, x_axis, y_axis, f"Class means: {method}", height=400)
