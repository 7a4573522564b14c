import json

from plotly.graph_objects import Figure

from spdlab import plots
from spdlab.plots import basic, player


def build_scene(text):
    rows = [[plots.lines([0, 1], {text: [0, 1]}, mark=mark)] for mark in (0.1, 0.2)]
    return player.build_scene(rows, text, "mark", [0.1, 0.2])


def test_frames_share_identical_traces_in_json():
    frames = json.loads(build_scene("series").to_json())["frames"]
    (_, first_layout, first_trace), (_, second_layout, second_trace) = (
        frame["figure0"] for frame in frames
    )
    assert first_layout != second_layout and first_trace == second_trace


def test_text_cannot_close_the_script_element():
    assert build_scene("</script>").to_html().count("</script>") == 1


def test_a_spec_is_serialised_as_its_figure_is():
    trace = basic.make_line([0, 0.1, 2], [3, float("nan"), 5], "#000000", "series")
    spec = basic.make_spec([trace], basic.make_axis("x"), basic.make_axis("y"), "Title")
    plain, validated = (
        json.loads(player.build_scene([[figure]]).to_json())["pool"]
        for figure in (spec, Figure(spec))
    )
    assert plain[0] == validated[0] == "Title. y against x. It shows series."
    assert plain[2] == validated[2]
