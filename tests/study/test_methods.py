from functools import partial

import pandas as pd
import pytest
import torch

from spdlab import plots, study
from spdlab.adaptation import Adaptation, InfoMax, Readout, oracle, spdim
from spdlab.geometry import invsqrtm
from spdlab.plots.static import to_matplotlib


def euclidean(model, target):
    return Adaptation(invsqrtm(target.features.mean(0)))


def test_custom_methods_give_the_same_rows_for_any_workers_and_appear_in_every_summary(
    tangent_transfer,
):
    methods = {
        "plain": "rct",
        "<b>mine</b>": euclidean,
        "halved": lambda model, target: Adaptation(invsqrtm(2 * target.mean)),
        "zero-steps": partial(spdim, settings=InfoMax(steps=0)),
    }
    run = partial(study.sweep, "simulated", [1, 2], methods=methods, model="tangent")
    rows = run(n_jobs=2)
    pd.testing.assert_frame_equal(rows, run(n_jobs=1), check_exact=True)
    assert set(rows["model"]) == {"tangent"} and list(rows["method"][:4]) == list(methods)

    paired = study.paired_differences(rows)
    assert set(paired["pair"]) == {f"{name} - plain" for name in list(methods)[1:]}
    assert (paired.query("pair == 'zero-steps - plain'")["mean"] == 0).all()
    table = study.tables.one_sweep(study.open_dataset("simulated"), study.means(rows), paired)
    assert all(name in table for name in methods)

    comparison, plane = (
        study.compare(tangent_transfer, methods=methods),
        study.tangent_plane(tangent_transfer),
    )
    curves = study.curves([comparison], plane)
    figures = [
        *(draw(comparison) for draw in (plots.accuracy_bars, plots.bias_bars, plots.recall_bars)),
        *(draw(curves) for draw in (plots.bias_curve, plots.accuracy_curve)),
        plots.tangent_plane(comparison, plane),
        plots.differences(paired),
        plots.subject_heatmap(rows, "<b>mine</b>", "plain"),
    ]
    for figure in figures:
        shown = str(figure.to_dict())
        assert "&lt;b&gt;mine" in shown and "<b>" not in shown
    assert len(set(figures[0].data[0].marker.color)) == 4
    to_matplotlib(*figures, plots.reference_path(comparison, plane, "zero-steps", 0))


def test_options_go_to_methods_that_accept_them_and_bound_ones_take_precedence(tangent_transfer):
    def count_steps(**arguments):
        outcomes = study.compare(tangent_transfer, settings=InfoMax(steps=3), **arguments).outcomes
        return {
            name: len(o.adaptation.path.loss) - 1
            for name, o in outcomes.items()
            if o.adaptation.path
        }

    assert count_steps() == {"spdim": 3, "spdim-geodesic": 3}
    assert count_steps(methods=[partial(spdim, settings=InfoMax(steps=5))]) == {"spdim": 5}
    with pytest.raises(ValueError, match="None of rct, euclidean accepts settings"):
        count_steps(methods=["rct", euclidean])


def test_custom_method_gets_no_labels_and_cannot_affect_other_methods(transfer):
    def mutate_arguments(model, target, **options):
        assert type(model) is Readout and not options
        for tensor in (model.weight, target.mean, target.features):
            tensor.mul_(2)
        return euclidean(model, target)

    clean = study.compare(transfer, methods=["rct", "oracle"]).outcomes
    after = study.compare(
        transfer, methods={"oracle": mutate_arguments, "a": "rct", "b": oracle}
    ).outcomes
    assert torch.equal(after["a"].logits, clean["rct"].logits)
    assert torch.equal(after["b"].logits, clean["oracle"].logits)


@pytest.mark.parametrize(
    "methods, message",
    [
        ([lambda model, target: target.mean], r"must return Adaptation\(W\), got a Tensor"),
        ([lambda model, target: Adaptation(0 * target.mean)], "finite, invertible"),
        ([lambda model, target: Adaptation(torch.eye(2))], r"\(13, 13\)"),
        (["spdim", partial(spdim, released=True)], "Two methods are named spdim"),
        ([], "at least one"),
    ],
)
def test_invalid_methods_raise_with_the_cause(tangent_transfer, methods, message):
    with pytest.raises(ValueError, match=message):
        study.compare(tangent_transfer, methods=methods)


def test_custom_method_cannot_modify_the_readout_in_a_replay(tangent_transfer):
    def zero_weight(readout, target):
        readout.weight.mul_(0)
        return euclidean(readout, target)

    expected = tangent_transfer.readout.weight.clone()
    study.replay(tangent_transfer, methods=[zero_weight])
    assert torch.equal(tangent_transfer.readout.weight, expected)
