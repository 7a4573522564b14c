"""Means and paired differences over subjects, with confidence intervals."""

import warnings

import pandas as pd
from scipy.special import stdtrit as t_quantile

from spdlab.study.intervals import Pairs, resolve_pairs

OPTION_COLUMNS = ("preprocessing", "settings")


def check_rows(rows: pd.DataFrame, value: str = "balanced_accuracy") -> None:
    """Raise unless every row has a subject, a method, a ratio and a valid `value`."""
    for column in ("subject", "method", "ratio", value):
        if column not in rows:
            raise ValueError(f"Result rows need a column {column}, got {list(rows)[:20]}.")
        # An outside baseline has no reference point, and so no distances.
        is_valid, expected = rows[column].notna() | (column in ("bias", "moved")), "present"
        if column in ("ratio", "balanced_accuracy"):
            is_valid = pd.to_numeric(rows[column], errors="coerce").between(0, 1)
            expected = "a number from 0 to 1"
        if not is_valid.all():
            index = int(is_valid.argmin())
            cell = rows[column].astype(object).iloc[index]
            raise ValueError(f"{column} must be {expected}, got {cell!r} in data row {index + 1}.")


def get_conditions(rows: pd.DataFrame) -> list[str]:
    """Return the columns that a summary keeps apart: the ratio and, if used, the label count."""
    has_labels = "labels_per_class" in rows and rows["labels_per_class"].any()
    return ["ratio", "labels_per_class"] if has_labels else ["ratio"]


def _tabulate_folds(rows: pd.DataFrame, value: str) -> pd.DataFrame:
    """Return one row per condition, subject, session and seed, and one column per method."""
    check_rows(rows, value)
    for column in rows.columns.intersection(["dataset", "model", *OPTION_COLUMNS]):
        # Different methods may have different options, but one method's scores are averaged.
        scope = rows["method"].to_numpy() if column in OPTION_COLUMNS else [0] * len(rows)
        for names in rows[column].astype(object).fillna("").groupby(scope).unique():
            if len(names) > 1:
                raise ValueError(
                    f"rows must have one value of {column}, got {list(names)}. Summarise each "
                    f"with rows.groupby({column!r}), or give the methods different names."
                )
    folds = [name for name in ("session", "seed") if name in rows]
    rows = rows.astype(dict.fromkeys(["subject", *folds], str)).fillna(dict.fromkeys(folds, ""))
    conditions = get_conditions(rows)
    rows = rows.fillna(dict.fromkeys(conditions, 0))  # older rows have no label count
    return rows.pivot_table(value, [*conditions, "subject", *folds], "method", sort=False)


def average_by_subject(rows: pd.DataFrame, value: str = "balanced_accuracy") -> pd.DataFrame:
    """Return one row per ratio and subject, and one column per method.

    Sessions and seeds are averaged, because they are repeated measures of one subject.
    """
    folds = _tabulate_folds(rows, value)
    return folds.groupby([*get_conditions(rows), "subject"], sort=False).mean()


def means(rows: pd.DataFrame, value: str = "balanced_accuracy") -> pd.DataFrame:
    """Compute each method's mean over subjects, with a 95% Student t confidence interval.

    Parameters
    ----------
    rows : DataFrame
        Result rows of one data set and model. Each subject's sessions and seeds are averaged first.
    value : str
        The column to summarise.

    Returns
    -------
    DataFrame
        The columns are `ratio`, `method`, `mean`, `low`, `high`, `subjects` (their number),
        `each` (their values) and `unit`, and `labels_per_class` if the rows use labels. With one
        subject, `unit` is "session", and `each` and the interval are over that subject's sessions.
    """
    summary = _compute_intervals(_tabulate_folds(rows, value), "method", get_conditions(rows))
    if value == "balanced_accuracy":
        summary[["low", "high"]] = summary[["low", "high"]].clip(0, 1)
    return summary


def paired_differences(rows: pd.DataFrame, pairs: Pairs | None = None) -> pd.DataFrame:
    """Compute mean differences in balanced accuracy, with paired 95% confidence intervals.

    Methods are paired on each ratio, subject, session and seed. Folds that have only one of the two
    are excluded, with a warning.

    Parameters
    ----------
    rows : DataFrame
        As in `means`.
    pairs : sequence of (method, baseline), optional
        By default, every method against `none`, then `rct`, then `spdim`.

    Returns
    -------
    DataFrame
        As from `means`, with a column `pair`, such as "spdim - rct", instead of `method`.
    """
    table, differences = _tabulate_folds(rows, "balanced_accuracy"), {}
    conditions = get_conditions(rows)
    # A supervised calibration has no rows without labels, which is not a missing fold.
    was_run = table.notna().groupby(conditions).transform("any") | (len(conditions) == 1)
    for a, b in resolve_pairs(pairs, list(table)):
        differences[f"{a} - {b}"] = difference = table[a] - table[b]
        if difference.isna().all():
            raise ValueError(f"{a} and {b} share no ratio, subject, session and seed.")
        if count := ((table[a].isna() != table[b].isna()) & was_run[a] & was_run[b]).sum():
            message = f"{a} - {b} excludes {count} fold(s) on which only one method was run."
            warnings.warn(message, stacklevel=2)
    return _compute_intervals(pd.DataFrame(differences, index=table.index), "pair", conditions)


def _compute_intervals(folds: pd.DataFrame, name: str, conditions: list[str]) -> pd.DataFrame:
    """Average the folds of each subject, or of each session of a single one, and summarise."""
    values = folds.melt(var_name=name, ignore_index=False).reset_index().dropna()
    is_single = values["subject"].nunique() == 1 and "session" in values
    unit, keys = "session" if is_single else "subject", [*conditions, name]
    groups = values.groupby([*keys, unit], sort=False)["value"].mean().groupby(keys, sort=False)
    mean, count = groups.mean(), groups.count()
    half_width = t_quantile(count - 1, 0.975) * groups.sem()
    columns = {"mean": mean, "low": mean - half_width, "high": mean + half_width}
    columns |= {"subjects": 1 if is_single else count, "each": groups.agg(tuple), "unit": unit}
    summary = pd.DataFrame(columns).reset_index()
    return summary.sort_values(conditions, kind="stable", ignore_index=True)
