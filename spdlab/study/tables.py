"""Results as plain text, for a terminal or a notebook."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from spdlab.adaptation.base import OUTLIER_NOTE
from spdlab.data.catalogue import Dataset
from spdlab.data.channels import get_channel_names
from spdlab.data.validation import escape_controls
from spdlab.study.outcomes import Comparison

if TYPE_CHECKING:
    from pandas import DataFrame, Series

MIN_INTERVAL_SUBJECTS = 5  # with fewer, the subjects' values are more informative than an interval
MIN_RECALL_TRIALS = 5
FEW_TRIALS_NOTE = "At ratio {:g} a class has only {} trial(s), so its recall is mostly noise."
ONLINE_NOTE = (
    "Each trial was classified from itself and earlier ones, and the biases are the final ones. "
    "This is spdlab's own causal use of the methods, not a published online algorithm."
)
DIFFERENCES_TITLE = "Paired differences in points, with 95% confidence intervals over trials"
METHOD_NOTES = {
    "balanced": "balanced is spdlab's own addition, not the paper's.",
    "oracle": "oracle uses the target's labels.",
    "finetune": "finetune is spdlab's own, and uses the labelled trials.",
    "procrustes": "procrustes uses the labelled trials.",
}


def one_run(comparison: Comparison) -> str:
    """Format a comparison as `spdlab run` prints it.

    Parameters
    ----------
    comparison : Comparison

    Returns
    -------
    str
    """
    transfer = comparison.transfer
    channels = get_channel_names(transfer.examples.channels, transfer.examples.X.shape[1])

    def format_counts(counts: Iterable[int]) -> str:
        return ", ".join(f"{n} {name}" for n, name in zip(counts, transfer.classes, strict=False))

    table = [["method", "balanced accuracy", *(f"recall {c}" for c in transfer.classes), "bias"]]
    for method, outcome in comparison.outcomes.items():
        scores = [outcome.balanced_accuracy, *outcome.recalls]
        bias = "-" if outcome.is_baseline else f"{outcome.bias:.3f}"
        table.append([method, *(f"{score:.1%}" for score in scores), bias])
    heading = [
        f"{shorten_name(transfer.dataset)} ({transfer.kind}), subject {transfer.subject}, "
        f"session {transfer.session}, {transfer.protocol}, {transfer.model.name} model, "
        f"seed {transfer.seed}",
        f"Source: {transfer.source_description}",
        f"Channels used ({len(channels)}): {', '.join(channels)}",
        f"Source trials: {format_counts(transfer.source_counts)}",
        f"Target trials: {format_counts(np.bincount(transfer.labels))}",
        f"Label ratio {comparison.ratio:g}: {format_counts(comparison.counts.values())}",
    ]
    if k := comparison.labels_per_class:
        heading[-1] += f" scored, after {k} labelled per class"
    notes = ["Bias is the distance from a method's reference point to the class-balanced mean."]
    notes += get_method_notes(comparison.outcomes) + get_comparison_notes(comparison, False)
    lines = [*heading, "", *_align_columns(table), ""]
    if pairs := [[pair, format_interval(*d, "+")] for pair, d in comparison.differences().items()]:
        lines += [DIFFERENCES_TITLE, *_align_columns(pairs), ""]
    return "\n".join(map(escape_controls, [*lines, *notes]))


def get_comparison_notes(comparison: Comparison, with_differences: bool = True) -> list[str]:
    """Return the caveats and diagnostics that belong beside the scores."""
    outcomes = comparison.outcomes
    notes = [*comparison.transfer.notes, *[ONLINE_NOTE] * comparison.online]
    pairs = [(name, "rct") for name in outcomes if name != "rct"] if "rct" in outcomes else None
    if (differences := comparison.differences(pairs)) and with_differences:
        listed = "; ".join(f"{pair} {format_interval(*d, '+')}" for pair, d in differences.items())
        notes.append(f"{DIFFERENCES_TITLE}: {listed}.")
    if any(math.isnan(low) for _, low, _ in differences.values()):
        notes.append("There are no intervals, because all trials of a class are in one block.")
    if count := max(outcome.adaptation.left_out for outcome in outcomes.values()):
        notes.append(OUTLIER_NOTE.format(count))
    if (count := min(comparison.counts.values())) < MIN_RECALL_TRIALS:
        notes.append(FEW_TRIALS_NOTE.format(comparison.ratio, count))
    if {"rct", "spdim"} <= set(outcomes):
        bias, moved = outcomes["rct"].bias, outcomes["spdim"].moved
        if bias > 5 * moved:
            notes.append(f"SPDIM moved {moved:.2f} from RCT's mean, whose bias is {bias:.2f}.")
    for method, outcome in outcomes.items():
        priors, errors = outcome.adaptation.shares, outcome.adaptation.share_errors
        if priors is not None and errors is not None:
            lows, highs = ((priors + z * errors).clamp(0, 1) for z in (-2, 2))
            rows = zip(comparison.counts, priors, lows, highs, strict=True)
            listed = ", ".join(f"{p:.0%} {name} ({a:.0%} to {b:.0%})" for name, p, a, b in rows)
            notes.append(f"The method {method} estimates {listed}, within two standard errors.")
    return notes


def one_sweep(
    dataset: Dataset, means: DataFrame, differences: DataFrame, rows: DataFrame | None = None
) -> str:
    """Format the summary of a sweep as `spdlab sweep` prints it.

    Parameters
    ----------
    dataset : Dataset
    means, differences : DataFrame
        From `spdlab.study.means` and `spdlab.study.paired_differences`.
    rows : DataFrame, optional
        The sweep's result rows, to add their caveats.

    Returns
    -------
    str
    """
    lines = [format_title(dataset, means), "", *_align_columns(tabulate_summary(means))]
    if len(differences):
        lines += ["", "Paired differences, in points", ""]
        lines += _align_columns(tabulate_summary(differences))
    notes = get_method_notes(means["method"].unique())
    notes += [] if rows is None else get_sweep_notes(rows)
    return "\n".join(map(escape_controls, [*lines, "", *notes])).rstrip()


def format_title(dataset: Dataset, means: DataFrame) -> str:
    """State the data set, and what the uncertainty in a summary is over."""
    count, unit = means["each"].map(len).max(), means["unit"].iloc[0]
    units = f"{count} {unit}s" + " of one subject" * (unit == "session")
    uncertainty = f"95% intervals over {units}"
    if count < MIN_INTERVAL_SUBJECTS:
        uncertainty = f"then each of the {units}" if count > 1 else "one subject"
    return f"{shorten_name(dataset.name)} ({dataset.kind}): balanced accuracy in %, {uncertainty}"


def shorten_name(name: str) -> str:
    """Abbreviate the name of a data set of many files, which joins the file names with +."""
    first, *others = name.split("+")
    return f"{first} and {len(others)} more files" if len(others) > 1 else name


def format_design(dataset: Dataset, design: Mapping[str, tuple[str, Sequence[str]]]) -> str:
    """Format the result of `infer_design`, with one line for subjects that are alike."""
    groups = defaultdict(list)
    for subject, (protocol, sessions) in design.items():
        groups[f"{protocol}, target session(s) {', '.join(sessions)}"].append(subject)
    lines = [f"  subject(s) {', '.join(names)}: {text}" for text, names in groups.items()]
    heading = f"Design: {len(design)} of {len(dataset.subjects)} subject(s) as targets"
    return "\n".join(map(escape_controls, [heading, *lines]))


def get_sweep_notes(rows: DataFrame) -> list[str]:
    """Return the caveats that a summary of these result rows would hide."""
    rows = rows.reindex(columns=rows.columns.union(["notes", "protocol", "left_out"]))
    notes = [note for note in rows["notes"].dropna().unique() if note]
    for ratio, group in rows.groupby("ratio"):
        if (count := group.filter(regex="^trials_").min().min()) < MIN_RECALL_TRIALS:
            notes.append(FEW_TRIALS_NOTE.format(ratio, int(count)))
    if len(protocols := rows.groupby("protocol")["subject"].nunique()) > 1:
        mixed = " and ".join(f"{name} for {count}" for name, count in protocols.items())
        notes.append(f"These means mix protocols: {mixed} subject(s). Choose one with --protocol.")
    if rows.groupby("ratio")["subject"].nunique().nunique() > 1:
        notes.append("Recordings that were already imbalanced were not subsampled: see ratio 1.")
    if (count := rows["left_out"].max()) > 0:
        notes.append(f"In the worst recording: {OUTLIER_NOTE.format(int(count))}")
    return notes


def format_interval(mean: float, low: float, high: float, sign: str = "") -> str:
    """Format fractions as percentages: 87.1 [82.0, 92.2]."""
    text = f"{100 * mean:{sign}z.1f}"
    return text if math.isnan(low) else f"{text} [{100 * low:{sign}z.1f}, {100 * high:{sign}z.1f}]"


def cell(row: Series, sign: str = "") -> str:
    """Format a mean in percent, with its interval or, for two to four subjects, their values.

    Parameters
    ----------
    row : Series
        A row of `spdlab.study.means` or `spdlab.study.paired_differences`.
    sign : {"", "+"}
        "+" shows the sign of positive values.

    Returns
    -------
    str
    """
    if 1 < len(row["each"]) < MIN_INTERVAL_SUBJECTS:
        values = ", ".join(f"{100 * value:{sign}z.1f}" for value in row["each"])
        return f"{100 * row['mean']:{sign}z.1f} ({values})"
    return format_interval(row["mean"], row["low"], row["high"], sign)


def get_method_notes(methods: Iterable[str]) -> list[str]:
    return [METHOD_NOTES[method] for method in methods if method in METHOD_NOTES]


def format_conditions(summary: DataFrame) -> list[str]:
    """Name each summary row's condition: its ratio and, if the study has any, its label count."""
    names = summary["ratio"].map("ratio {:g}".format)
    if "labels_per_class" in summary:
        names += summary["labels_per_class"].map(", k = {:g}".format)
    return names.tolist()


def tabulate_summary(summary: DataFrame) -> list[list[str]]:
    """Return a header, and one row of cells for each method or pair."""
    name, sign = ("pair", "+") if "pair" in summary else ("method", "")
    conditions, cells = format_conditions(summary), defaultdict[str, dict](dict)
    for condition, (_, row) in zip(conditions, summary.iterrows(), strict=True):
        cells[row[name]][condition] = cell(row, sign)
    header = list(dict.fromkeys(conditions))
    return [[name, *header], *([k, *(row.get(c, "-") for c in header)] for k, row in cells.items())]


def _align_columns(table: Sequence[Sequence[str]]) -> list[str]:
    table = [list(map(escape_controls, row)) for row in table]
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    rows = ([name.ljust(first), *map(str.rjust, row, widths, strict=True)] for name, *row in table)
    return list(map("   ".join, rows))
