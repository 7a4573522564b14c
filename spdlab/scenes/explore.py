"""The scene of the page "Explore": one frame per label ratio of one recording."""

from collections.abc import Mapping, Sequence

import numpy as np

from spdlab import plots, study
from spdlab.plots import player
from spdlab.plots.plane import plot_boundaries
from spdlab.plots.player import Frame, Scene, render_text, render_tour_step
from spdlab.scenes import captions
from spdlab.scenes.captions import format_gain, format_name
from spdlab.scenes.summary import Summary
from spdlab.study import Comparison, Plane

RATIOS = tuple(round(step / 20, 2) for step in range(1, 21))
DEFAULT_METHODS = "rct,spdim"  # more boundaries than two are hard to distinguish
TOUR_RATIO = 0.2
DATA_TERMS = ("Trial", "Domain", "Tangent space", "Label ratio", "Fréchet mean")
METHOD_TERMS = ("Re-centring transform (RCT)", "Reference point", "SPDIM")
SCORE_TERMS = ("Recall", "Balanced accuracy", "Bias of a reference point", "Oracle")


def build_scene(comparisons: Sequence[Comparison], plane: Plane, brief: bool = False) -> Scene:
    """Build the scene. One comparison disables the slider; `brief` keeps only the main panel."""
    by_ratio, first = {run.ratio: run for run in comparisons}, comparisons[0]
    aside = (
        "<p class=note><b>Balanced accuracy.</b> Press one to show its boundary.</p>"
        + captions.render_score_buttons(first.outcomes)
        + f"<div class=note>{render_text('counts')}</div>"
    )
    template = f'<div class="tour">{_render_tour(by_ratio)}</div>'
    template += captions.render_main_panel("Label ratio", aside)
    frames = [_build_frame(run, plane, brief) for run in comparisons]
    static: Frame = {}
    if not brief:
        template += f"<div class=note>{render_text('agreement')}</div>{render_text('notes', 'div')}"
        template += captions.render_glossary(*DATA_TERMS, *METHOD_TERMS, *SCORE_TERMS)
        if len(comparisons) > 1:
            template += player.render_columns(_render_section("bias"), _render_section("accuracy"))
            static = _build_curve_slots(comparisons, plane)
        template += _render_section("recall", cursor=False)
    defaults = {"ratio": first.transfer.usual_ratio, "show": DEFAULT_METHODS}
    return Scene(template, frames, "ratio", list(by_ratio), static, defaults)


def _render_section(slot: str, cursor: bool = True) -> str:
    heading = render_text(f"{slot}-heading", "h3")
    return heading + render_text(f"{slot}-sentence") + player.render_figure(slot, cursor)


def _render_tour(by_ratio: Mapping[float, Comparison]) -> str:
    if not {1.0, TOUR_RATIO} <= set(by_ratio):
        return '<button type="button" disabled>Computing the other ratios…</button>'
    full, subsampled = by_ratio[1.0], by_ratio[TOUR_RATIO]
    summary, after = Summary.from_comparison(full), Summary.from_comparison(subsampled).accuracy
    before, bias = summary.accuracy, full.outcomes["rct"].bias
    imbalance = (
        f" This recording is <b>already imbalanced</b>, at {max(full.counts.values())} to "
        f"{min(full.counts.values())} trials, and that mean has a bias of {bias:.2f}. "
        f"With the class-balanced mean, the score is {before['oracle'].value:.1%}."
    )
    steps = {
        ("1 A new recording", 1.0, "none"): "Each dot is a trial of the target recording. Its "
        f"Fréchet mean, the diamond, lies {full.outcomes['none'].moved:.2f} from the source's "
        f"mean. With no adaptation (dashed), the score is <b>{before['none'].value:.1%}</b>.",
        ("2 Re-centre it", 1.0, "none,rct"): "The re-centring transform, RCT, whitens the trials "
        f"by their Fréchet mean. Here it <b>{format_gain(before['rct'], before['none'])}</b>, at "
        f"{before['rct'].value:.1%}.{imbalance * (not summary.is_balanced)}",
        ("3 Subsample it", TOUR_RATIO, "rct"): f"Now every class but {format_name(full.majority)} "
        f"keeps {TOUR_RATIO:.0%} of its trials. The bias, from the star to the diamond, goes from "
        f"{bias:.2f} to {subsampled.outcomes['rct'].bias:.2f}. Against step 2, RCT "
        f"<b>{format_gain(after['rct'], before['rct'])}</b>, at {after['rct'].value:.1%}.",
        ("4 Run SPDIM", TOUR_RATIO, "rct,spdim"): "SPDIM starts from RCT and minimises the "
        "information maximisation (IM) loss, without labels. Here it "
        f"<b>{format_gain(after['spdim'], after['rct'])}</b>, at {after['spdim'].value:.1%}. "
        f"With no adaptation, the score is {after['none'].value:.1%}. Now drag the slider.",
    }
    return "<b>Walk through:</b>" + "".join(render_tour_step(*key, steps[key]) for key in steps)


def _build_frame(run: Comparison, plane: Plane, brief: bool) -> Frame:
    outcomes, summary = run.outcomes, Summary.from_comparison(run)
    agreement = min(plane.agreement(run.kept, outcome.logits) for outcome in outcomes.values())
    counts = "&nbsp;:&nbsp;".join(map(str, run.counts.values()))
    largest = f" The largest is {format_name(summary.largest_class)}." * (not summary.is_balanced)
    return {
        "plane": plot_boundaries(run, plane, key=False),
        "sentence": _describe_scores(summary, outcomes["rct"].bias),
        "counts": f"Each dot is a trial of {run.transfer.kind}. The class sizes are "
        f"<b>{counts}</b>.{largest} Terms are defined below.",
        "agreement": "The figure is a projection of the tangent space. Large markers are class "
        f"means, and bias is measured from the star. {captions.describe_boundary(run)} Each is an "
        "approximation, which agrees with its method on at least "
        f"{np.floor(100 * agreement):.0f}% of the trials.",
        "notes": captions.render_notes(study.tables.get_comparison_notes(run)),
        **{f"score-{method}": f"{score:.1%}" for method, score in run.accuracy.items()},
        **{f"detail-{method}": f"bias {outcome.bias:.3f}" for method, outcome in outcomes.items()},
        **({} if brief else _build_recall_slots(run, summary)),
    }


def _describe_scores(summary: Summary, bias: float) -> str:
    score, none = summary.accuracy, summary.accuracy["none"]
    text = (
        f"The Fréchet mean of these trials has a bias of <b>{bias:.2f}</b>. Against the oracle, "
        f"which uses labels, re-centring on it (RCT) {format_gain(score['rct'], score['oracle'])}. "
        f"Against RCT, SPDIM <b>{format_gain(score['spdim'], score['rct'])}</b>."
    )
    if all(none.exceeds(score[name]) for name in score if name not in ("none", "oracle")):
        return f"{text} <b>Not adapting is better than every unsupervised method</b>."
    beaten = " and ".join(name.upper() for name in ("rct", "spdim") if none.exceeds(score[name]))
    return text + f" Not adapting is better than {beaten}." * bool(beaten)


def _build_recall_slots(run: Comparison, summary: Summary) -> Frame:
    recall, name = summary.recall, format_name(summary.largest_class)
    heading = "Recall by class and method"
    if not summary.is_balanced and recall["none"].exceeds(recall["rct"]):
        heading = f"Re-centring lowers the recall of the largest class, {name}"
    elif not summary.is_balanced and recall["oracle"].exceeds(recall["rct"]):
        heading = f"RCT's recall of the largest class, {name}, is below the oracle's"
    return {
        "recall": plots.recall_bars(run),
        "recall-heading": heading,
        "recall-sentence": f"The recall of {name} is {recall['none'].value:.1%} with no "
        f"adaptation, {recall['rct'].value:.1%} with RCT and {recall['oracle'].value:.1%} with the "
        "oracle. One trial of the smallest class changes balanced accuracy by "
        f"{100 * summary.accuracy['rct'].margin:.1f} points.",
    }


def _build_curve_slots(comparisons: Sequence[Comparison], plane: Plane) -> Frame:
    curves, runs = study.curves(comparisons, plane), sorted(comparisons, key=lambda run: run.ratio)
    low, *_, high = curves[curves["method"] == "rct"].sort_values("ratio").itertuples()
    after, before = (Summary.from_comparison(runs[index]).accuracy["rct"] for index in (0, -1))
    adds_bias = low.bias - high.bias > low.noise_floor
    return {
        "bias": plots.bias_curve(curves),
        "bias-heading": "Subsampling increases the bias" if adds_bias else "Bias by label ratio",
        "bias-sentence": f"From ratio {high.ratio:g} to {low.ratio:g}, the bias of RCT's mean goes "
        f"from {high.bias:.2f} to {low.bias:.2f}. The formula predicts "
        f"{low.predicted_bias:.2f}. A balanced subset has a bias of {low.noise_floor:.2f} from "
        "sampling alone: the noise floor.",
        "accuracy": plots.accuracy_curve(curves),
        "accuracy-heading": "Subsampling lowers RCT's balanced accuracy"
        if before.exceeds(after)
        else "Balanced accuracy by label ratio",
        "accuracy-sentence": f"From ratio {high.ratio:g} to {low.ratio:g}, RCT goes from "
        f"{before.value:.1%} to {after.value:.1%}. The first-order prediction is "
        f"{low.predicted_accuracy:.1%}.",
    }
