"""The controls that select a data set, a model and a target recording.

Data sets are selected from a fixed list, so no user input becomes a path on the server.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

import streamlit as st

from spdlab.dashboard import store, uploads
from spdlab.dashboard.url_state import bind_select, bind_widget, read_param
from spdlab.data import catalogue
from spdlab.data.download.transfer import DownloadRequiredError
from spdlab.study import Dataset, open_dataset
from spdlab.study.results import EVIDENCE_KINDS as STORED_DATASETS
from spdlab.study.transfer import MODELS

DATASETS = tuple(dict.fromkeys([*catalogue.NAMES, *STORED_DATASETS, "upload"]))
LOADABLE_DATASETS = (*catalogue.NAMES, "upload")  # the others have only stored results


def select_seed() -> int:
    tooltip = "Determines the subsampled trials, and the initial weights and batches of training."
    seed, limits = read_param("seed", range(10_000), 0), {"min_value": 0, "max_value": 9999}
    return bind_widget(st.sidebar.number_input, "Seed", "seed", seed, help=tooltip, **limits)


def select_dataset_and_model() -> tuple[str, str]:
    tooltip = (
        "TSMNet learns filters. The tangent model is a logistic regression on tangent vectors."
    )
    name = bind_select(st.sidebar.selectbox, "Data set", "dataset", DATASETS, "simulated")
    return name, bind_select(st.sidebar.selectbox, "Model", "model", MODELS, help=tooltip)


def select_majority(classes: Sequence[str], default: str) -> str:
    selectbox, tooltip = st.sidebar.selectbox, "The label ratio subsamples every other class."
    return bind_select(selectbox, "Class kept whole", "majority", classes, default, help=tooltip)


def select_target(with_majority: bool = True) -> tuple[store.TransferSpec, str]:
    """Render the sidebar, and return the transfer and its majority class. This may train."""
    name, model = select_dataset_and_model()
    dataset, version = load_dataset(name)
    subject = bind_select(st.sidebar.selectbox, "Subject", "subject", dataset.subjects)
    spec, session_container = store.TransferSpec(dataset, version, subject), st.sidebar.container()
    seed, tooltip = select_seed(), "The recording that is adapted to. The source excludes it."
    try:
        with st.sidebar.empty(), st.spinner("Preparing the data and the model"):
            sessions = store.get_sessions(spec)
            widget = partial(session_container.selectbox, help=tooltip, disabled=len(sessions) == 1)
            session = bind_select(widget, "Target session", "session", sessions, sessions[-1])
            spec = replace(spec, session=session, seed=seed, model=model)
            transfer = store.get_transfer(spec)
    except DownloadRequiredError:
        # PhysioNet has one session per subject, so the source consists of all other subjects.
        offer_download(dataset, dataset.subjects if name == "physionet" else [subject])
    default = transfer.majority
    majority = select_majority(transfer.classes, default) if with_majority else default
    st.sidebar.caption(f"Data: **{dataset.kind}**. Transfer is {transfer.protocol}.")
    return spec, majority


def load_dataset(name: str) -> tuple[Dataset, str]:
    """Return the data set `name`, and a version that changes whenever its recordings do."""
    if name not in LOADABLE_DATASETS:
        st.header("spdlab has only the stored results of this data set")
        st.markdown("They are on the page **All subjects**.")
        st.stop()
    return uploads.load_upload() if name == "upload" else (open_dataset(name, download=False), "")


def offer_download(dataset: Dataset, subjects: Sequence[str]) -> NoReturn:
    """State the download size of the missing `subjects`, and download them only on request."""
    assert dataset.download is not None
    missing = catalogue.find_missing_subjects(dataset.name, subjects)
    st.header("This data set is not on this machine yet")
    st.text(dataset.download.format_notice(len(missing)))
    if dataset.name in STORED_DATASETS:
        st.markdown("Its stored results need no download: they are on **All subjects**.")
    # Remote users, whether they connect directly or through a proxy, cannot start a download.
    is_loopback = st.get_option("server.address") in ("127.0.0.1", "localhost", "::1")
    if not is_loopback or "X-Forwarded-For" in st.context.headers:
        st.info(f"Whoever hosts this dashboard can add it with `spdlab download {dataset.name}`.")
    elif st.button("Download", type="primary"):
        online_dataset, progress_bar = open_dataset(dataset.name), st.progress(0.0)
        for index, subject in enumerate(missing):
            progress_bar.progress(index / len(missing), f"Downloading subject {subject}")
            online_dataset.load(subject)
        st.rerun()
    st.stop()
