"""Every computed caption and heading must agree with the numbers that its scene displays."""

import itertools
import os
import re
from html import unescape

import numpy as np
import pytest
from plotly.graph_objects import Figure

from spdlab import study, theory
from spdlab.adaptation import METHODS, InfoMax
from spdlab.adaptation.statistics import recalls
from spdlab.data.catalogue import OFFLINE
from spdlab.geometry import distance
from spdlab.plots.plane import plot_reference_paths
from spdlab.scenes import descent, explore, live, proposition
from spdlab.scenes.captions import describe_difference
from spdlab.scenes.summary import Score
from spdlab.study.comparison import ORDERS
from spdlab.study.results import EVIDENCE_KINDS
from spdlab.study.transfer import MODELS

# SPDLAB_TEST_EXHAUSTIVE adds every offline subject, and every ratio for every class.
IS_EXHAUSTIVE = "SPDLAB_TEST_EXHAUSTIVE" in os.environ
SUBJECTS = [("simulated", "1"), ("emg", "2")]
if IS_EXHAUSTIVE:
    SUBJECTS = [(name, s) for name, dataset in OFFLINE.items() for s in dataset.subjects]
RECORDINGS = [(*pair, model) for pair in SUBJECTS for model in MODELS] + [
    ("simulated", 9, "tangent"),
    pytest.param("myo", 12378, "tangent", marks=pytest.mark.myo),
    pytest.param("physionet", 3, "tangent", marks=pytest.mark.physionet),
]


def parse_gains(text):
    """Return the gains that `text` states, in percentage points. A tie is 0."""
    matches = re.findall(r"(gains|loses) ([\d.]+) points|is tied", text)
    return [float(size or 0) * (-1 if verb == "loses" else 1) for verb, size in matches]


def parse_percentages(text):
    return [float(number) for number in re.findall(r"([\d.]+)%", text)]


def compute_gain(score, baseline, *runs):
    """Return the displayed difference in points, or 0 if one trial of `runs` can explain it."""
    margin = max(1 / len(run.counts) / min(run.counts.values()) for run in runs)
    difference = round(100 * score, 1) - round(100 * baseline, 1)
    return difference if abs(score - baseline) > margin + 1e-9 else 0


def assert_frame_is_true(frame, run):
    score, caption = run.accuracy, frame["sentence"]
    gains = {(a, b): compute_gain(score[a], score[b], run) for a in score for b in score}
    assert all(frame[f"score-{m}"] == f"{score[m]:.1%}" for m in METHODS)
    assert parse_gains(caption) == pytest.approx([gains["rct", "oracle"], gains["spdim", "rct"]])
    beaten = {method for method in score if gains["none", method] > 0}
    beats_all = beaten >= set(score) - {"none", "oracle"}
    claim = caption.partition("Not adapting is better than")[2]
    assert ("every unsupervised method" in claim) == beats_all
    for method in ("rct", "spdim"):
        assert (method.upper() in claim) == (method in beaten and not beats_all)

    # The recall captions are checked against the bars that are drawn.
    counts, heading = list(run.counts.values()), frame["recall-heading"]
    name = re.search("<code>(.*?)</code>", frame["recall-sentence"])[1]
    assert run.counts[name] == max(counts)
    k, is_imbalanced = run.transfer.classes.index(name), min(counts) < 0.8 * max(counts)
    bars = {bar.name.split()[0]: bar.y[k] for bar in frame["recall"].data}
    expected = [bars[method] for method in ("none", "rct", "oracle")]
    assert parse_percentages(frame["recall-sentence"]) == pytest.approx(expected, abs=0.051)
    none, rct, oracle = (round(bar * max(counts) / 100) for bar in expected)  # in trials
    assert ("lowers the recall" in heading) == (is_imbalanced and none - rct > 1)
    assert ("below the oracle" in heading) == (is_imbalanced and none - rct <= 1 < oracle - rct)
    assert (f"The largest is <code>{name}<" in frame["counts"]) == is_imbalanced
    assert ("all other classes together" in frame["agreement"]) == (len(counts) > 2)
    assert all(note in unescape(frame["notes"]) for note in study.tables.get_comparison_notes(run))


def assert_tour_and_curves_are_true(scene, runs):
    low, middle, full = (runs[ratio] for ratio in (0.05, 0.2, 1.0))
    tour, counts = unescape(scene.template), list(full.counts.values())
    assert parse_gains(tour) == pytest.approx(
        [
            compute_gain(full.accuracy["rct"], full.accuracy["none"], full),
            compute_gain(middle.accuracy["rct"], full.accuracy["rct"], middle, full),
            compute_gain(middle.accuracy["spdim"], middle.accuracy["rct"], middle),
        ]
    )
    source_distance = distance(full.transfer.readout.source_mean, full.mean)
    stated_distance = float(re.search(r"lies ([\d.]+) from the source", tour)[1])
    assert stated_distance == pytest.approx(source_distance.item(), abs=0.006)
    assert ("already imbalanced" in tour) == (min(counts) < 0.8 * max(counts))
    loss = compute_gain(full.accuracy["rct"], low.accuracy["rct"], low, full)
    assert ("lowers" in scene.static["accuracy-heading"]) == (loss > 0)
    before, after, _, floor = map(
        float, re.findall(r"\d+\.\d\d", scene.static["bias-sentence"])[1:]
    )
    assert [before, after] == pytest.approx(
        [r.outcomes["rct"].bias for r in (full, low)], abs=0.006
    )
    if abs(after - before - floor) > 0.02:  # beyond rounding
        assert ("increases" in scene.static["bias-heading"]) == (after - before > floor)


@pytest.mark.parametrize("name, subject, model", RECORDINGS)
def test_explore_captions_match_the_scores_for_every_class(name, subject, model, request):
    if name in ("myo", "physionet"):
        request.getfixturevalue(f"{name}_directory")
    dataset = study.open_dataset(name, cohort=[1, 2, 3] if name == "physionet" else None)
    transfer = study.prepare(dataset, subject, model=model)
    ratios = explore.RATIOS if IS_EXHAUSTIVE else (0.05, 0.2, 0.9, 1.0)
    for majority in ("rest", "supination") if name == "myo" else transfer.classes:
        runs = {ratio: study.compare(transfer, ratio, majority) for ratio in ratios}
        scene = explore.build_scene(list(runs.values()), study.tangent_plane(transfer, majority))
        for frame, run in zip(scene.frames, runs.values(), strict=True):
            assert_frame_is_true(frame, run)
        assert_tour_and_curves_are_true(scene, runs)
        # The axis limits do not depend on the ratio.
        assert len({Figure(frame["plane"]).layout.xaxis.range for frame in scene.frames}) == 1


def test_a_difference_of_one_trial_supports_no_claim():
    labels = np.repeat([0, 1], [20, 100])
    baseline, one_more, two_more = (
        Score.from_labels((n / 20 + 0.9) / 2, labels) for n in (7, 8, 9)
    )
    assert not one_more.exceeds(baseline) and not baseline.exceeds(two_more)
    assert two_more.exceeds(baseline)


def assert_in_view(figure, traces):
    for axis in "xy":
        low, high = figure.layout[f"{axis}axis"].range
        assert all(low < min(trace[axis]) and max(trace[axis]) < high for trace in traces)


def test_a_diverging_reference_point_stays_in_view(transfer):
    settings, plane = InfoMax(300, 0.3, diversity=False), study.tangent_plane(transfer)
    run = study.compare(transfer, 0.2, methods=["spdim"], settings=settings)
    figures = list(map(Figure, plot_reference_paths(run, plane, "spdim", 0, 150, 300)))
    markers = [next(figure.select_traces({"name": "reference point"})) for figure in figures]
    assert abs(markers[-1].x[0]) > np.abs(plane.points[:, 0]).max()
    assert_in_view(figures[0], markers)
    assert len({figure.layout.xaxis.range for figure in figures}) == 1


@pytest.mark.parametrize("name", ["transfer", "emg_transfer"])
@pytest.mark.parametrize("variant", descent.VARIANTS)
def test_descent_captions_match_each_loss_and_variant(name, variant, request):
    transfer, method = request.getfixturevalue(name), variant.removesuffix("-released")
    options = {"released": True} if variant != method else {}
    for loss_terms in itertools.product([True, False], repeat=2):
        settings = InfoMax(4, 0.3, None, *loss_terms)
        run = study.compare(transfer, 0.05, methods=[method], settings=settings, **options)
        scene = descent.build_scene(run, study.tangent_plane(transfer), variant, settings)
        path = run.outcomes[method].adaptation.path
        accuracy = recalls(path.logits, run.labels).mean(-1)
        caption = scene.static["sentence"]
        assert ("No step is better" in caption) == (
            not compute_gain(accuracy.max(), accuracy[path.best], run)
        )
        assert f"{accuracy[path.best]:.1%}" in caption
        assert ("entropy minus the marginal" in scene.template) == all(loss_terms)
        assert ("nothing moves" in scene.template) == bool((path.whitenings.diff(dim=0) == 0).all())
        assert ("all other classes" in scene.template) == (name == "emg_transfer")
        assert ("Eq. 19" in scene.template) == (variant == "spdim")


@pytest.mark.parametrize("order", ORDERS)
def test_last_live_frame_matches_the_replay_scores(order):
    transfer = study.prepare(model="tangent")
    replayed = study.replay(transfer, 0.05, None, live.METHODS, order)
    scene, score = live.build_scene(replayed, study.tangent_plane(transfer)), replayed.accuracy
    assert all(scene.frames[-1][f"score-{m}"] == f"{score[m]:.1%}" for m in live.METHODS)
    assert len(Figure(scene.frames[-1]["plane"]).data) > 2 * len(live.METHODS)  # also validates it
    assert parse_gains(scene.template) == pytest.approx(
        [compute_gain(score[m], score["none"], replayed) for m in ("rct", "balanced")]
    )


def test_the_flip_is_marked_and_the_estimate_follows_it(transfer):
    arguments = transfer, 0.2, transfer.majority
    run = study.replay(
        *arguments, live.METHODS, "flipped", live.choose_memory(*arguments, "flipped")
    )
    figure = live.build_scene(run, study.tangent_plane(transfer), "flipped").static["priors"]
    flip = figure.layout.shapes[0].x0
    # Each half keeps all of its own trials of one class, so that class's total locates the flip.
    is_majority = run.labels == transfer.classes.index(transfer.majority)
    second_half_total = np.sum(transfer.labels == 1) - is_majority[:flip].sum()
    assert is_majority[flip:].sum() == np.ceil(0.2 * second_half_total)
    assert is_majority[:flip].mean() > 0.75 > 0.25 > is_majority[flip:].mean()
    estimate = next(figure.select_traces({"name": "estimated by balanced"}))
    assert estimate.y[estimate.x == flip] > 70 and max(estimate.y[-10:]) < 30


@pytest.mark.parametrize(
    "sandbox",
    [
        study.Sandbox(separation=6, stretch=1),
        study.Sandbox(rotation=5),
        study.Sandbox(separation=0.5, stretch=0, rotation=90, trials=10),
    ],
)
def test_sandbox_axis_limits_contain_every_trial_and_mean(sandbox):
    results = sandbox.at_ratios([0.05, 1.0])
    scene = proposition.build_scene(results)
    for frame, (ratio, result) in zip(scene.frames, results.items(), strict=True):
        none, rct = result.accuracy["none"], result.accuracy["rct"]
        margin = 1 / 2 / np.bincount(result.labels).min()
        assert ("better than RCT" in frame["sentence"]) == (none - rct > margin + 1e-9)
        assert ("share the rotation Q" in frame["sentence"]) == (sandbox.rotation != 0)
        class_distance = float(re.search(r"with D = (\d\.\d+)", frame["sentence"])[1])
        assert theory.bias(ratio, class_distance) == pytest.approx(result.predicted_bias, abs=1e-3)
        for figure in (f for f in (frame | scene.static).values() if isinstance(f, Figure)):
            is_3d = figure.data[0].type == "scatter3d"
            for name in "xyz" if is_3d else "xy":
                low, high = (figure.layout.scene if is_3d else figure.layout)[f"{name}axis"].range
                values = np.hstack([t[name] for t in figure.data if t.name != "boundary"])
                assert low - 1e-5 <= np.nanmin(values) and np.nanmax(values) <= high + 1e-5


@pytest.mark.parametrize("name", EVIDENCE_KINDS)
def test_winner_requires_five_subjects_and_an_interval_that_excludes_zero(name):
    rows = study.evidence(name).query("ratio == 1")
    for method, baseline in itertools.product(["none", "spdim", "balanced"], repeat=2):
        caption = describe_difference(rows, method, baseline)
        if method == baseline:
            assert "minus" not in caption and "choose another" in caption
            continue
        gain = study.paired_differences(rows, [(method, baseline)]).iloc[0]
        assert ("is better" in caption) == (gain.subjects >= 5 and gain.low * gain.high > 0)
        assert "none" in caption or "no adaptation" in caption
