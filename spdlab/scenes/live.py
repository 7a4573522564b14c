"""The scene of the page "Live": a recording replayed as a stream."""

from math import ceil

import numpy as np
import torch

from spdlab.adaptation import Stream
from spdlab.plots.basic import make_vlines
from spdlab.plots.plane import plot_stream
from spdlab.plots.player import Frame, Scene, render_figure_row
from spdlab.plots.timeseries import compute_running_accuracy, running_accuracy, running_shares
from spdlab.scenes import captions
from spdlab.scenes.captions import format_gain, format_name
from spdlab.scenes.summary import Summary
from spdlab.study import Comparison, Plane, Transfer, tables
from spdlab.study.comparison import select_trials, split_halves

METHODS = ("none", "rct", "spdim", "balanced")
DEFAULT_METHODS = "rct,balanced"
MAX_FRAMES = 120
TERMS = ("Stream", "Class priors", "Re-centring transform (RCT)", "Reference point")


def choose_memory(transfer: Transfer, ratio: float, majority: str, order: str) -> int:
    """Return the stream's default memory, or for "flipped" one short enough to follow the flip."""
    stream, trials = Stream(transfer.readout), select_trials(transfer, ratio, majority, order)[2]
    limit = max(stream.warmup_trials, len(trials) // 4) if order == "flipped" else stream.memory
    return min(limit, stream.memory)


def build_scene(run: Comparison, plane: Plane, order: str = "recorded") -> Scene:
    """Build the scene from a result of `study.replay`, with at most `MAX_FRAMES` frames."""
    trials, outcomes, score = run.kept, run.outcomes, Summary.from_comparison(run).accuracy
    counts = list(range(len(trials), 0, -ceil(len(trials) / MAX_FRAMES)))[::-1]
    paths = {
        method: plane.locate(torch.stack([outcome.earlier[n - 1].reference for n in counts]))
        for method, outcome in outcomes.items()
    }
    accuracy, k = compute_running_accuracy(run), run.transfer.classes.index(run.majority)
    frames = []
    for index, count in enumerate(counts):
        buffered = trials[:count][-run.memory :]
        priors = outcomes["balanced"].earlier[count - 1].shares
        estimate = "has no estimate yet" if priors is None else f"estimates <b>{priors[k]:.0%}</b>"
        frame: Frame = {
            "plane": plot_stream(run, plane, buffered, paths, index),
            "sentence": f"Of the {len(buffered)} trial(s) in memory, "
            f"<b>{np.mean(run.transfer.labels[buffered] == k):.0%}</b> are "
            f"{format_name(run.majority)}. Without labels, the method balanced {estimate}.",
            **{f"score-{method}": f"{accuracy[method][count - 1]:.1%}" for method in outcomes},
        }
        frames.append(frame)
    aside = (
        "<p class=note><b>Balanced accuracy so far.</b> Press one to show its reference point.</p>"
        + captions.render_score_buttons(outcomes)
        + f"<p class=note>Over all {len(trials)} trials and against no adaptation, RCT "
        f"{format_gain(score['rct'], score['none'])}, and balanced "
        f"{format_gain(score['balanced'], score['none'])}.</p>"
    )
    template = (
        captions.render_main_panel("Trial", aside, playable=True)
        + "<p class=note>The dots are the trials in memory. The diamond is RCT's reference point, "
        "each cross is another method's, and thin lines are their paths. Below, the band extends "
        "two standard errors to each side.</p>"
        + captions.render_notes(tables.get_comparison_notes(run))
        + render_figure_row("priors", "accuracy", cursor=True)
        + captions.render_glossary(*TERMS, "Balanced accuracy")
    )
    static = {"priors": running_shares(run), "accuracy": running_accuracy(run)}
    if order == "flipped" and run.ratio < 1:  # at ratio 1, both halves have the same priors
        flip_index = int(np.isin(trials, split_halves(run.transfer)[0]).sum())
        for figure in static.values():
            figure.layout.shapes = make_vlines(flip_index, "class priors change")
    defaults = {"seen": counts[-1], "show": DEFAULT_METHODS}
    return Scene(template, frames, "seen", counts, static, defaults)
