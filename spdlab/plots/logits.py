"""The target's logits by class, with each method's threshold and the IM loss along that axis."""

import numpy as np
import torch
from plotly.graph_objects import Figure

from spdlab.adaptation import InfoMax
from spdlab.geometry import invsqrtm
from spdlab.plots.basic import make_axis, make_figure, make_line, make_polygon
from spdlab.plots.palette import GREY, assign_colours, escape_text, format_method, get_colour
from spdlab.study import Comparison


def thresholds(comparison: Comparison, title: str = "") -> Figure:
    """Plot each class's distribution of RCT's logit, the methods' thresholds and the IM loss.

    The x axis is the majority class's logit minus the largest other one, so RCT's threshold is 0.
    To first order, another reference point shifts every trial equally, and so moves the threshold
    by the opposite of the mean shift. The IM loss has SPDIM's default temperature.

    Parameters
    ----------
    comparison : Comparison
        The result of `study.compare`. Methods that change the head or have none are omitted.
    title : str

    Returns
    -------
    Figure
    """
    transfer, k = comparison.transfer, comparison.transfer.classes.index(comparison.majority)
    features, direction = transfer.features[comparison.kept], torch.eye(len(transfer.classes))[k]

    def compute_margins(logits: torch.Tensor) -> np.ndarray:
        return (logits[:, k] - logits[:, direction == 0].amax(1)).double().numpy()

    logits = transfer.readout.classify(features, invsqrtm(comparison.mean))
    margins, traces = compute_margins(logits), []
    edges, labels = np.histogram_bin_edges(margins, 24), comparison.labels
    counts = [np.histogram(margins[labels == j], edges)[0] for j in range(len(direction))]
    for j, name in enumerate(transfer.classes):
        outline = edges.repeat(2), np.r_[0, counts[j].repeat(2), 0]
        traces.append(make_polygon(*outline, get_colour(j), 0.45, escape_text(name)))
    for method, colour in assign_colours(comparison.outcomes).items():
        outcome = comparison.outcomes[method]
        if not (outcome.is_baseline or outcome.calibrated_readout):
            x, name = np.mean(margins - compute_margins(outcome.logits)), format_method(method)
            traces.append(make_line([x, x], [0, 1.1 * np.max(counts)], colour, escape_text(name)))
    x = torch.linspace(edges[0], edges[-1], 120)
    loss = InfoMax().terms(logits - x[:, None, None] * direction)[2]
    traces.append(make_line(x, loss, GREY, "IM loss", dash="dash") | {"yaxis": "y2"})
    x_axis = make_axis(f"RCT's logit margin of {escape_text(comparison.majority)}")
    right = make_axis("IM loss at this threshold", overlaying="y", side="right", showgrid=False)
    y_axis = make_axis("trials", rangemode="tozero")
    return make_figure(traces, x_axis, y_axis, title, yaxis2=right, height=380)
