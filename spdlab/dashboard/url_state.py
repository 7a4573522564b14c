"""The URL's query string owns the view state. Widgets only display it and write to it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import streamlit as st

EPOCHING_KEYS = ("band", "window", "classes", "channels", "stim-channel")  # also the CLI's options
SUBJECT_KEYS = ("session", "seen")
DATASET_KEYS = ("subject", "majority", "class", "rows", *SUBJECT_KEYS)
# A change of a key invalidates these keys, which then revert to their defaults.
DEPENDENT_KEYS = {
    **dict.fromkeys(["dataset", *EPOCHING_KEYS], DATASET_KEYS),
    "subject": SUBJECT_KEYS,
    "steps": ("step",),
    "show": ("tour",),
    "ratio": ("seen", "tour"),
    **dict.fromkeys(["session", "majority", "order"], ("seen",)),
}


def write_params(changes: Mapping[str, Any], remove: Sequence[str] = ()) -> None:
    """Apply `changes` and delete the keys in `remove`, as one entry of the browser's history."""
    stale = {*remove, *(dependent for key in changes for dependent in DEPENDENT_KEYS.get(key, ()))}
    params = {key: text for key, text in st.query_params.items() if key not in stale}
    st.query_params.from_dict(params | {key: _format_value(changes[key]) for key in changes})


def _format_value(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def read_param[T](key: str, options: Sequence[T], default: T) -> T:
    """Return the option that the URL gives for `key`, or `default`.

    A number between two options is replaced in the URL by the nearest one. Any other invalid
    value is removed from the URL.
    """
    if (text := st.query_params.get(key)) is None:
        return default
    numbers: Any = options
    if isinstance(default, int | float) and not isinstance(default, bool):
        with suppress(ValueError):
            if min(numbers) <= (number := float(text)) <= max(numbers):
                if (nearest := min(numbers, key=lambda option: abs(option - number))) != number:
                    st.query_params[key] = _format_value(nearest)
                return nearest
    elif matches := [option for option in options if _format_value(option) == text]:
        return matches[0]
    del st.query_params[key]
    return default


def bind_widget[T](widget: Callable, label: str, key: str, value: T, **kwargs: Any) -> T:
    """Render `widget` with `value`, and write any change to the URL under `key`."""
    state = st.session_state

    def handle_change() -> None:
        write_params({key: state[key]})
        state[f"{key}-reported"] = state[key]

    # Echoing a widget's last reported value would overwrite any input made since that report.
    if state.pop(f"{key}-reported", None) != value:
        state[key] = value
    widget(label, key=key, on_change=handle_change, **kwargs)
    return value


def bind_select[T](
    widget: Callable, label: str, key: str, options: Sequence[T], default: Any = None, **kwargs: Any
) -> T:
    """Bind a widget that selects one of `options`. The default is the first, unless given."""
    value = read_param(key, options, options[0] if default is None else default)
    return bind_widget(widget, label, key, value, options=options, **kwargs)


def make_grid(first: float, last: float, step: float) -> list[float]:
    """Return slider options from `first` to `last` inclusive, rounded for use in a URL."""
    return [round(first + step * index, 2) for index in range(round((last - first) / step) + 1)]
