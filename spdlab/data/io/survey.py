"""What continuous files contain, before the options that epoch them are known."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from spdlab.data.io.files import is_continuous
from spdlab.data.io.headers import inspect_fif


class Survey(NamedTuple):
    events: Counter[str]  # by name, over all continuous files
    channel_types: set[str]  # empty if no file is continuous


def survey_files(files: Sequence[Path], stim_channel: str | None, limit: int) -> Survey:
    """Count the events and list the channel types of those `files` that are continuous."""
    import mne  # slow to import

    from spdlab.data.io import continuous, events

    survey = Survey(Counter(), set())
    for file in files:
        if is_continuous(file, inspect_fif(file, limit)):
            with mne.use_log_level("error"):
                raw = continuous.load_raw(file, limit)
                annotated, triggered = events.find_events(raw, stim_channel)
            survey.events.update(event for _, event in annotated * (not stim_channel) + triggered)
            survey.channel_types.update(raw.get_channel_types())
    return survey
