"""The page "All subjects": paired differences between methods over a whole data set."""

import shlex
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

import pandas as pd
import streamlit as st

from spdlab import plots, study
from spdlab.adaptation import METHODS
from spdlab.dashboard import controls, display, store
from spdlab.dashboard.url_state import bind_select
from spdlab.data.catalogue import OFFLINE, find_missing_subjects
from spdlab.scenes.captions import describe_difference, render_notes
from spdlab.study.results import EVIDENCE_KINDS as STORED_DATASETS

RATIOS = (0.1, 0.2, 0.5, 1.0)
MIN_REDRAW_SECONDS = 2  # a redraw competes with the workers for the CPU
ORIGINS = {"computed": "Computed here", "stored": "Stored with spdlab"}

# The available rows, the command that reproduces them, and the pending jobs.
type Results = tuple[pd.DataFrame, str, list[Future]]


def render_page() -> None:
    st.header("Paired differences over all subjects", anchor=False)
    name, model = controls.select_dataset_and_model()
    origins = ["computed"] * (name in controls.LOADABLE_DATASETS)
    origins += ["stored"] * (name in STORED_DATASETS)
    default = origins[0] if name in OFFLINE else origins[-1]  # other data sets take minutes
    radio = st.sidebar.radio
    origin = bind_select(radio, "Results", "rows", origins, default, format_func=ORIGINS.get)
    rows, command, pending = (_load_rows if origin == "stored" else _compute_rows)(name, model)
    _render_comparison(rows)
    if pending:
        wait(pending, MIN_REDRAW_SECONDS)
        _wait_for_any(pending)
        st.rerun()
    csv = study.to_csv(rows)
    st.download_button("Download the rows as CSV", csv, "spdlab.csv", "text/csv", on_click="ignore")
    st.caption("This command makes the same rows:")
    st.code(command, "sh", wrap_lines=True)


def _wait_for_any(jobs: list[Future]) -> None:
    """Block until one of `jobs` is done. Raise OSError if a finished one has crashed."""
    for job in filter(store.has_crashed, wait(jobs, return_when=FIRST_COMPLETED).done):
        raise OSError(f"A worker failed with {type(job.exception()).__name__}. Reload to retry.")


def _render_comparison(rows: pd.DataFrame) -> None:
    selectboxes = [column.selectbox for column in st.columns(3, gap="medium")]
    method = bind_select(selectboxes[0], "Method", "method", METHODS, "spdim")
    baseline = bind_select(selectboxes[1], "Against", "baseline", METHODS, "rct")
    ratios = sorted(rows["ratio"].unique().tolist())
    default, disabled = 0.2 if 0.2 in ratios else ratios[0], len(ratios) == 1
    ratio = bind_select(selectboxes[2], "At label ratio", "at", ratios, default, disabled=disabled)
    ratio_rows = rows[rows["ratio"] == ratio]
    seeds = ", ".join(map(str, sorted(rows["seed"].unique())))
    st.html(f"<p>{describe_difference(ratio_rows, method, baseline)}</p>")
    st.caption(
        f"These results use seed(s) {seeds}. A seed determines the subsampled trials and TSMNet's "
        "training, so stored and computed results differ where their seeds do."
    )
    pairs = [(name, baseline) for name in METHODS if name != baseline]
    summary = study.paired_differences(ratio_rows, pairs)
    heatmap = plots.subject_heatmap(rows, method, None if method == baseline else baseline)
    differences = plots.differences(summary, f"Each against {baseline}, at ratio {ratio:g}")
    display.render_figures("subjects", heatmap, differences)
    st.html(
        "<p>Each session is the target in turn. A subject's scores are averaged first, and then "
        "each method is compared with the other on the same subjects. A 95% confidence interval "
        "that excludes zero is evidence that the difference generalises to new subjects.</p>"
        + render_notes(study.tables.get_sweep_notes(rows))
    )


def _load_rows(name: str, model: str) -> Results:
    rows = study.evidence(name, model)
    development_count = rows.loc[rows["development"], "subject"].nunique()
    versions = " and ".join(sorted(rows["version"].unique()))
    st.sidebar.caption(
        f"Data: **{STORED_DATASETS[name]}**. Stored by spdlab {versions}. Settings were "
        f"chosen on {development_count} of these {rows['subject'].nunique()} subjects."
    )
    return rows, rows["command"][0], []


def _compute_rows(name: str, model: str) -> Results:
    """Submit one job per subject, and block only until the first one succeeds."""
    dataset, version = controls.load_dataset(name)
    spec = store.TransferSpec(dataset, version, seed=controls.select_seed(), model=model)
    if dataset.download and (missing := find_missing_subjects(name)):
        controls.offer_download(dataset, missing)
    default = "(each recording's default)"
    selection = controls.select_majority((default, *store.get_classes(spec)), default)
    majority = None if selection == default else selection
    st.sidebar.caption(f"Data: **{dataset.kind}**.")
    specs = [replace(spec, subject=subject) for subject in dataset.subjects]
    jobs = [store.submit_sweep(subject_spec, RATIOS, majority) for subject_spec in specs]

    tables: dict[str, pd.DataFrame] = {}
    status, errors, pending = st.empty(), [], []
    status.progress(0, "Training a model for each session of each subject")
    for subject, job in zip(dataset.subjects, jobs, strict=True):
        if tables and not job.done():
            pending.append(job)
            continue
        _wait_for_any([job])
        if error := job.exception():
            errors.append(f"Subject {subject} is excluded. {error}")
        else:
            tables[subject] = job.result()
    if not tables:
        raise ValueError(errors[0])
    with status.container():
        if pending:
            st.progress(len(tables) / len(jobs), f"So far: {len(tables)} of {len(jobs)} subjects")
        for message in errors:
            st.text(message)
    rows = pd.concat(tables.values(), ignore_index=True)
    return rows, _format_command(spec, majority, list(tables) if errors else []), pending


def _format_command(spec: store.TransferSpec, majority: str | None, subjects: list[str]) -> str:
    is_upload = spec.dataset.private
    options = {
        "dataset": st.session_state.upload_names if is_upload else [spec.dataset.name],
        "model": [spec.model],
        "ratios": list(map(str, RATIOS)),
        "seeds": [str(spec.seed)],
        "majority": [majority] if majority else [],
        "subjects": subjects,
        **(st.session_state.upload_options if is_upload else {}),
        "out": ["spdlab.csv"],
    }
    tokens = [token for key, values in options.items() if values for token in (f"--{key}", *values)]
    return shlex.join(["spdlab", "sweep", *tokens])
