"""Support for a running lesson: sliders over figures, and recordings that may be absent."""

import inspect
from collections.abc import Callable, Iterable, Sequence

from IPython.display import HTML, Image, display
from ipywidgets import SelectionSlider
from plotly.graph_objects import Figure

from spdlab.data import Recordings
from spdlab.data.catalogue import open_dataset
from spdlab.data.download.transfer import DownloadRequiredError
from spdlab.plots.player import build_scene, is_book_build
from spdlab.plots.static import render_image

MISSING_DATA_NOTE = "These recordings are not on this machine."


def slide(
    draw: Callable[..., Sequence[Figure]], title: str = "", **choices: Iterable[object]
) -> None:
    """Display figures under one slider for each named parameter of `draw`.

    The figures are an ordinary image output, so they also show where widgets cannot run. The book
    has no kernel: there, `choices` must have one entry, and all of its frames are precomputed.

    Parameters
    ----------
    draw : callable
        Returns the figures to show side by side. Its defaults are the sliders' initial values.
    title : str
        The title above the figures.
    **choices : iterable
        For each parameter of `draw` that gets a slider, the values that the slider offers.
    """
    parameters = inspect.signature(draw).parameters
    if is_book_build():
        ((name, options),) = choices.items()
        values, label = list(options), name.replace("_", " ")
        frames = [draw(**{name: value}) for value in values]
        display(HTML(build_scene(frames, title, label, values, parameters[name].default).to_html()))
        return
    sliders = {
        name: SelectionSlider(
            options=list(values),
            value=parameters[name].default,
            description=name.replace("_", " "),
            continuous_update=False,
        )
        for name, values in choices.items()
    }

    def render_current() -> Image:
        values = {name: slider.value for name, slider in sliders.items()}
        return render_image(*draw(**values), title=title)

    display(*sliders.values())
    output = display(render_current(), display_id=True)
    for slider in sliders.values():
        slider.observe(lambda _: output.update(render_current()), "value")


def on_disk(dataset: str, subject: int | str) -> Recordings | None:
    """Load one subject's recordings if they are already downloaded. Never use the network.

    Parameters
    ----------
    dataset : str
        The name of the data set, such as "myo".
    subject : int or str
        The subject's identifier.

    Returns
    -------
    Recordings or None
        None if the files are missing. The command that downloads them is then printed.
    """
    try:
        return open_dataset(dataset, download=False).load(str(subject))
    except DownloadRequiredError:
        print(MISSING_DATA_NOTE, "The solved lesson shows this cell's result. To run it yourself:")
        print(f"spdlab download {dataset} --subjects {subject}")
        return None
