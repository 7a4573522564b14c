import numpy as np
import pytest

from spdlab import study
from spdlab.adaptation import Stream, rct
from spdlab.study.comparison import select_trials


def test_window_length_is_bounded(transfer):
    sizes = []
    stream = Stream(transfer.readout, lambda r, t: sizes.append(len(t.features)) or rct(r, t), 40)
    for C in transfer.features:
        stream.step(C)
    assert max(sizes) == 40 and len(stream.window) == 40


def test_stream_tracks_drift(transfer):
    stream = Stream(transfer.readout, "rct", 40)
    for number, C in enumerate(transfer.features):
        stream.step(C * (9 if number >= 100 else 1))
    recent = study.compare(transfer, 1.0, methods=["rct"]).mean * 9
    assert (stream.adaptation.reference.trace() / recent.trace()).item() == pytest.approx(
        1, abs=0.1
    )


def test_estimated_priors_track_a_change_of_majority():
    transfer = study.prepare("simulated", 8, model="tangent")
    _, _, trials = select_trials(transfer, 0.1, "right_hand", "flipped")
    stream, priors = Stream(transfer.readout, memory=40), []
    for C in transfer.features[trials]:
        stream.step(C)
        priors.append(stream.adaptation.shares)
    assert priors[45][1] > 0.75 and priors[-1][1] < 0.25


def test_online_balanced_outperforms_online_rct_under_label_shift():
    transfers = [study.prepare("simulated", s, model="tangent") for s in (1, 2, 4, 6)]
    runs = [study.replay(t, 0.2, methods=["rct", "balanced"]).accuracy for t in transfers]
    assert np.mean([run["balanced"] - run["rct"] for run in runs]) > 0.04


@pytest.mark.parametrize("memory", [30, None])
def test_replay_gives_the_logits_of_a_stream(tangent_transfer, memory):
    run = study.replay(tangent_transfer, methods=["none", "rct", "balanced"], memory=memory)
    for method, outcome in run.outcomes.items():
        stream = Stream(tangent_transfer.readout, method, memory)
        expected = [stream.step(C) for C in tangent_transfer.features[run.kept]]
        np.testing.assert_allclose(outcome.logits, np.stack(expected), atol=1e-9)
