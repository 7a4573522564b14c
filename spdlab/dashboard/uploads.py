"""Uploaded files. They persist in their browser session, across pages, until they are removed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from spdlab.dashboard import epoching
from spdlab.dashboard.url_state import DATASET_KEYS, EPOCHING_KEYS, write_params
from spdlab.data import read_recordings
from spdlab.data.io.errors import check_file_size
from spdlab.data.io.files import COMPANION_SUFFIXES, SUFFIXES, MismatchError
from spdlab.data.io.survey import Survey, survey_files
from spdlab.data.preprocessing import EpochingConfig
from spdlab.data.validation import format_settings
from spdlab.study import Dataset, as_dataset


def load_upload() -> tuple[Dataset, str]:
    """Render the upload controls, and return the uploaded data set and its unique version."""
    state, sidebar = st.session_state, st.sidebar
    files: dict[str, bytes] = state.setdefault("files", {})
    # The widget loses its files on a page change, so they are moved to the session state at once.
    key = f"uploader-{state.setdefault('upload_revision', 0)}"
    sidebar.file_uploader(
        "Add your recordings",
        [*SUFFIXES, *COMPANION_SUFFIXES],
        accept_multiple_files=True,
        key=key,
        on_change=_add_files,
        args=(key,),
        help="Only this browser tab sees them, and nothing made from them is stored.",
    )
    if error := state.pop("upload_error", None):
        sidebar.warning("Not added.")
        sidebar.text(error)
    for index, name in enumerate(files):
        with sidebar.container(horizontal=True, vertical_alignment="center"):
            st.text(name, width="stretch")
            st.button("Remove", f"remove-{index}", on_click=_remove_file, args=(name,))
    if not files:
        st.header("Bring your own recordings")
        if "uploaded" in st.query_params:
            st.info(
                "This view's files are gone: uploads are not stored, and a reload discards them."
            )
        st.markdown(
            "In the sidebar, add at least two: one to train on, and one to adapt to. They may be\n"
            "- continuous files with events (EDF, BDF, GDF, BrainVision, EEGLAB or FIF),\n"
            "- MNE Epochs files, or\n- `.npz` files with `X` (trials, channels, time), `y` and "
            "optionally `subject`, `session` and `sfreq`."
        )
        st.stop()
    options = _select_options()
    if "upload" not in state or state.upload_options != options:
        state.pop("upload_results", None)
        state.upload, state.upload_options = (_read_dataset(options), uuid4().hex), options
    return state.upload


def get_unit() -> str:
    """Return the unit of the upload's signals. It is known only for continuous EEG files."""
    types = st.session_state.upload_survey.channel_types
    return "µV" if "eeg" in types and not types & {"mag", "grad"} else "a.u."


def _select_options() -> dict[str, list[str]]:
    """Render the form and return its tokens by key, or stop the page if it is incomplete."""
    state, options = st.session_state, {key: epoching.read_tokens(key) for key in EPOCHING_KEYS}
    stim_channel = "".join(options["stim-channel"]) or None
    try:
        if state.get("surveyed_inputs") != (inputs := (state.upload_revision, stim_channel)):
            with _write_files() as paths:
                state.upload_survey = survey_files(paths, stim_channel, _get_size_limit())
            state.surveyed_inputs = inputs
    finally:  # after an error too, so that a wrong trigger channel can be corrected
        epoching.render_form(survey := state.get("upload_survey", Survey(Counter(), set())))
    if not survey.channel_types:
        return options | {"window": [], "stim-channel": []}  # trials are already epoched
    if not (survey.events and options["band"] and options["window"]):
        st.header("Choose how to epoch these recordings")
        st.markdown(
            "Under **Filter and epoch** in the sidebar, give a pass band (such as 8 to 32 Hz), a "
            "window from each event (such as 0 to 3 s), and the events that are classes."
        )
        found = ", ".join(f"{name} ({n} times)" for name, n in sorted(survey.events.items()))
        st.text(f"Events found: {found or 'none. Name the trigger channel'}.")
        st.stop()
    return options


def _get_size_limit() -> int:
    return st.get_option("server.maxUploadSize") * 10**6


def _add_files(uploader_key: str) -> None:
    state = st.session_state
    for file in state[uploader_key]:
        name, total_size = Path(file.name).name, file.size + sum(map(len, state.files.values()))
        try:
            check_file_size(f"With {name}, the upload", total_size, _get_size_limit())
            if name in state.files:
                raise ValueError(f"File names must be unique, got {name} twice. Rename it.")
            state.files[name] = file.getvalue()
        except ValueError as error:
            state.upload_error = str(error)
        # Streamlit keeps its own copy until the session ends, even after the widget is reset.
        if (context := get_script_run_ctx()) and hasattr(context.uploaded_file_mgr, "remove_file"):
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)
    _invalidate_upload()


def _remove_file(name: str) -> None:
    (files := st.session_state.files).pop(name, None)
    # Options that suited one format, such as EDF's event names, need not suit the next.
    is_last_of_format = Path(name).suffix not in [Path(other).suffix for other in files]
    _invalidate_upload(*EPOCHING_KEYS * is_last_of_format)


def _invalidate_upload(*stale_keys: str) -> None:
    st.session_state.upload_revision += 1  # a new key resets the uploader widget
    for key in ("upload", "upload_results"):
        st.session_state.pop(key, None)
    # The key "uploaded" outlives the session, so a reloaded page can say that its files are gone.
    changes = {"uploaded": True} if st.session_state.files else {}
    write_params(changes, remove=["uploaded", *DATASET_KEYS, *stale_keys])


@contextmanager
def _write_files() -> Iterator[list[Path]]:
    """Write the uploads to a temporary directory, because MNE's readers need paths."""
    with TemporaryDirectory() as directory:
        for name, content in st.session_state.files.items():
            Path(directory, name).write_bytes(content)
        yield [Path(directory, name) for name in st.session_state.files]


def _read_dataset(options: dict[str, list[str]]) -> Dataset:
    band, window = (tuple(map(float, options[key])) or None for key in ("band", "window"))
    classes, channels = (tuple(options[key]) or None for key in ("classes", "channels"))
    stim_channel = "".join(options["stim-channel"]) or None
    config = EpochingConfig(classes, band, window, None, channels, stim_channel)
    read = partial(read_recordings, limit=_get_size_limit(), config=config)
    with _write_files() as paths:
        try:
            recordings = read(*paths)
        except MismatchError as error:
            if 2 * len(error.odd_files) >= len(paths):  # no format has a majority
                raise
            paths = [path for path in paths if path not in error.odd_files]
            note = f"Excluded {', '.join(path.name for path in error.odd_files)}. {error}"
            recordings = read(*paths).add_notes(note)
    names = st.session_state.upload_names = [path.name for path in paths]
    dataset = as_dataset(recordings, "+".join(names), private=True)
    return replace(dataset, preprocessing=format_settings(config))
