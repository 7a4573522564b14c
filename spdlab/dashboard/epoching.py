"""The form that says how uploaded files become trials. Its values are kept in the URL."""

import re

import streamlit as st

from spdlab.dashboard.url_state import EPOCHING_KEYS, write_params
from spdlab.data.io.survey import Survey
from spdlab.data.recordings import sort_names

RANGE_LABELS = {"band": ("Low (Hz)", "High (Hz)"), "window": ("Start (s)", "End (s)")}


def read_tokens(key: str) -> list[str]:
    """Split a key's value at spaces and commas outside quotes. A range is two numbers or none."""
    text = st.query_params.get(key, "").strip()
    if key in RANGE_LABELS:
        numbers = re.findall(r"(?<!\d)-?\d*\.?\d+", text)  # in "8-32", the hyphen is no sign
        return numbers if len(numbers) == 2 else []
    tokens = [match[2] or match[3] for match in re.finditer(r"""(["'])(.+?)\1|([^\s,]+)""", text)]
    return [" ".join(tokens)] if key == "stim-channel" and tokens else tokens  # it has one value


def render_form(survey: Survey) -> None:
    """Render the fields that apply to the files of `survey`, and write them to the URL on submit.

    A widget without a key is reset when its default changes, so the fields follow the URL.
    """
    is_continuous, params = bool(survey.channel_types), {}
    is_expanded = is_continuous or any(map(read_tokens, EPOCHING_KEYS))
    with st.sidebar.expander("Filter and epoch", is_expanded), st.form("epoching", border=False):
        for key in ["band", "window"][: 1 + is_continuous]:
            current = [float(token) if token else None for token in read_tokens(key) or ["", ""]]
            fields = zip(st.columns(2), RANGE_LABELS[key], current, strict=True)
            values = [column.number_input(label, value=x) for column, label, x in fields]
            params[key] = " ".join(f"{value:g}" for value in values if value is not None)
        classes = read_tokens("classes")
        options = sort_names([*survey.events, *classes])
        classes = st.multiselect(
            "Classes", options, classes, accept_new_options=True, placeholder="all"
        )
        params["classes"] = " ".join(f'"{name}"' for name in classes)
        for key, label in {"channels": "Channels", "stim-channel": "Trigger channel"}.items():
            text = st.query_params.get(key, "")
            params[key] = st.text_input(label, text, placeholder="automatic")
        if st.form_submit_button("Apply", type="primary"):
            write_params({key: text for key, text in params.items() if text}, remove=EPOCHING_KEYS)
            st.rerun()
