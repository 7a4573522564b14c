import json
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from spdlab import study
from spdlab.adaptation import InfoMax
from spdlab.adaptation.statistics import recalls
from spdlab.dashboard import server
from spdlab.dashboard.pages.proposition import PRESETS
from spdlab.data import concatenate
from tests.data.io.helpers import add_channel, make_raw, make_trigger, write_raw


def run_app(page=None, **params):
    """Run the whole app, or only the page with the URL path `page`, with these query `params`."""
    call = f"PAGES[{page!r}][1]()" if page else "render_app()"
    script = f"from spdlab.dashboard.navigation import PAGES, render_app\n{call}"
    app = AppTest.from_string(script, default_timeout=180)
    app.query_params.update(params)
    app.run()
    assert not app.exception
    return app


def get_page_text(app):
    elements = [*app.markdown, *app.caption, *app.text, *app.info, *app.code]
    return " ".join(
        [element.value for element in elements] + [html.proto.body for html in app.get("html")]
    )


def get_player_data(app):
    components = [json.loads(element.proto.json) for element in app.get("bidi_component")]
    return [data for data in components if data["scene"]]


def get_slot_texts(app):
    """Return the text of each slot in the player's current frame."""
    data = get_player_data(app)[0]
    scene = json.loads(data["scene"])
    frame_index = scene["values"].index(data["state"][scene["parameter"]])
    frame = scene["frames"][frame_index] | scene["static"]
    return {slot: scene["pool"][index] for slot, index in frame.items() if isinstance(index, int)}


def assert_scores_displayed(app, comparison):
    for method, outcome in comparison.outcomes.items():
        assert get_slot_texts(app)[f"score-{method}"] == f"{outcome.balanced_accuracy:.1%}"
        assert get_slot_texts(app)[f"detail-{method}"] == f"bias {outcome.bias:.3f}"


@pytest.fixture(autouse=True)
def reduce_ratios(monkeypatch):
    monkeypatch.setattr("spdlab.dashboard.display.RATIOS", (0.2, 0.3, 1.0))
    monkeypatch.setattr("spdlab.dashboard.pages.subjects.RATIOS", (0.1, 0.2))


def test_explore_matches_the_library_and_a_ratio_change_uses_the_cache(transfer, monkeypatch):
    assert_scores_displayed(run_app(), study.compare(transfer, 0.2))
    expected, app = study.compare(transfer, 0.3), run_app()
    monkeypatch.setattr(study, "compare", None)
    app.query_params["ratio"] = "0.3"
    assert_scores_displayed(app.run(), expected)


def test_the_first_view_reuses_the_transfer_that_the_server_prepares(transfer, monkeypatch):
    st.cache_resource.clear()
    monkeypatch.setattr(study, "prepare", prepare := Mock(return_value=transfer))
    server._train_default_model()
    assert prepare.call_count == 1
    assert_scores_displayed(run_app(), study.compare(transfer))
    assert prepare.call_count == 1


@pytest.mark.parametrize("ratio", ["0", "-1", "2", "nan", "inf", "x"])
def test_invalid_query_values_are_removed_and_defaults_apply(ratio):
    app = run_app(
        ratio=ratio, dataset="../own.npz", subject="99", seed="-3", majority="x", session="9"
    )
    assert not app.error and not app.query_params
    assert get_slot_texts(app) == get_slot_texts(run_app())


def test_ratio_is_rounded_to_the_nearest_option(transfer):
    app = run_app(ratio="0.31")
    assert_scores_displayed(app, study.compare(transfer, 0.3))
    assert app.query_params["ratio"] in ("0.3", ["0.3"])


def test_each_sandbox_preset_displays_its_caption_and_library_results(monkeypatch):
    monkeypatch.setattr("spdlab.dashboard.display.RATIOS", (0.05, 0.2, 1.0))
    app = run_app("proposition")
    for name, (preset, caption) in PRESETS.items():
        text, result = get_slot_texts(app.button(name).click().run())["sentence"], preset.run()
        assert f"<b>{result.bias:.3f}</b>" in text and f"{result.predicted_accuracy:.1%}" in text
        assert f"<b>{result.accuracy['rct']:.1%}</b>" in text and caption in get_page_text(app)


@pytest.mark.parametrize("variant", ["spdim", "spdim-released", "spdim-geodesic"])
def test_spdim_page_displays_the_selected_step(variant, transfer):
    app = run_app("spdim", variant=variant, steps="20", step="7", rate="0.1", diversity="false")
    method = variant.removesuffix("-released")
    options = {"released": True} if "released" in variant else {}
    run = study.compare(
        transfer, 0.2, methods=[method], settings=InfoMax(20, 0.1, diversity=False), **options
    )
    path = run.outcomes[method].adaptation.path
    expected_accuracy = recalls(path.logits[7], run.labels).mean()
    assert f"{expected_accuracy:.1%}" in get_slot_texts(app)["step-accuracy"]
    assert f"{path.conditional_entropy[7]:.3f}" in get_slot_texts(app)["entropies-sentence"]


@pytest.mark.parametrize("name", ["myo", "physionet", "2b"])
def test_stored_results_need_no_recordings(name):
    rows = study.evidence(name, "tangent")
    gain = study.paired_differences(rows, [("spdim", "rct")]).set_index("ratio")
    text = get_page_text(run_app("subjects", dataset=name, model="tangent", at="1"))
    assert study.tables.cell(gain.loc[1.0], "+") in text and rows["command"][0] in text


@pytest.mark.parametrize("dataset, model", [("simulated", "tsmnet"), ("emg", "tangent")])
def test_signals_page_depends_on_signal_kind_and_model(dataset, model, transfer):
    app = run_app("signals", dataset=dataset, model=model)
    text, figures = get_page_text(app), json.dumps(get_player_data(app))
    is_eeg = dataset == "simulated"
    assert ("<b>lowers</b>" in text) == ("\\u00b5V" in figures) == is_eeg
    best = study.learned.best_epoch(transfer.model.history)
    assert (
        (f"epoch {best['epoch']} was kept" in text) == ("strongest at <code>C3" in text) == is_eeg
    )


def test_download_states_its_size_awaits_confirmation_and_reports_failure():
    app = run_app(dataset="physionet")
    assert "94 MB" in get_page_text(app) and not get_player_data(app)
    app.button[0].click().run()
    assert not app.exception and "connection failed" in get_page_text(app)


def test_hosted_dashboard_cannot_start_a_download(monkeypatch):
    get_option = st.get_option
    monkeypatch.setattr(
        st, "get_option", lambda key: "0.0.0.0" if key == "server.address" else get_option(key)
    )
    app = run_app(dataset="bnci2015-001")
    assert not app.button and "spdlab download bnci2015-001" in get_page_text(app)


def upload_files(*paths, page=None, **params):
    app = run_app(page, dataset="upload", **params)
    files = [(path.name, path.read_bytes(), "application/zip") for path in paths]
    return app.file_uploader[0].set_value(files).run()


def apply_form(app):
    next(button for button in app.button if button.label == "Apply").click().run()


def write_edf_sessions(recordings, directory):
    raws = {s: make_raw(recordings[recordings.session == s]) for s in "12"}
    return [write_raw(raw, directory / f"day{session}.edf") for session, raw in raws.items()]


def test_upload_is_session_scoped_uncached_and_escaped(write_npz, small_eeg, empty_cache):
    names = ["<b>x</b>", "<img src=x> `*"]
    path = write_npz(y=[names[k] for k in small_eeg.labels])
    app = upload_files(path)
    assert not empty_cache.exists() and not get_player_data(run_app(dataset="upload"))
    assert_scores_displayed(app, study.compare(study.prepare(study.open_dataset(path)), 0.2))
    scene = json.loads(get_player_data(app)[0]["scene"])
    assert "&lt;img src=x&gt;" in get_slot_texts(app)["recall-sentence"]
    assert "<img" not in scene["template"]
    assert not any("<img" in text or "<b>x" in text for text in get_slot_texts(app).values())
    traces = [part for part in scene["pool"] if isinstance(part, dict)]
    assert "<img" not in str(traces) and "<b>x" not in str(traces)


def test_continuous_upload_requires_band_and_window(small_eeg, tmp_path):
    headers = [
        write_raw(make_raw(small_eeg[small_eeg.session == s]), tmp_path / f"day{s}.vhdr")
        for s in "12"
    ]
    paths = [path.with_suffix(suffix) for path in headers for suffix in (".vhdr", ".vmrk", ".eeg")]
    app = upload_files(*paths, model="tangent")
    assert not app.error and get_page_text(app).count("(60 times)") == 2
    assert len(app.multiselect[0].options) == 2
    for field, value in zip(app.number_input, [8, 32, 0, 1], strict=True):
        field.set_value(value)
    apply_form(app)
    dataset = study.open_dataset(*headers, band=(8, 32), window=(0, 1))
    assert_scores_displayed(app, study.compare(study.prepare(dataset, model="tangent")))


def test_upload_form_selects_channels_and_the_trigger_channel(small_eeg, tmp_path):
    paths = []
    for session in "12":
        trials = small_eeg[small_eeg.session == session]
        raw = make_raw(trials).set_annotations(None)
        add_channel(raw, "X 7", "eeg", 1e-6 * make_trigger(raw, trials.labels + 1))
        paths.append(write_raw(raw, tmp_path / f"day{session}.edf"))
    app = upload_files(*paths, model="tangent", band="8 32", window="0 1", channels="C3,Cz")
    assert not app.error and "Name the trigger channel" in get_page_text(app)
    app.text_input[1].set_value("wrong")
    apply_form(app)
    assert app.error and "wrong" in get_page_text(app)
    app.text_input[1].set_value("X 7")
    apply_form(app)
    options = {"band": (8, 32), "window": (0, 1), "channels": ["C3", "Cz"], "stim_channel": "X 7"}
    transfer = study.prepare(study.open_dataset(*paths, **options), model="tangent")
    assert_scores_displayed(app, study.compare(transfer))
    assert "C5, C1, X 7: not selected" in " ".join(get_slot_texts(app).values())


def test_upload_results_survive_cleared_session_caches_until_the_file_is_removed(
    write_npz, monkeypatch
):
    app = upload_files(write_npz(), model="tangent")
    st.cache_resource.clear()  # as Streamlit does for a session whose websocket drops
    monkeypatch.setattr(study, "prepare", Mock(side_effect=AssertionError("trained again")))
    assert not app.run().exception and get_player_data(app)
    app.button("remove-0").click().run()
    assert "upload_results" not in app.session_state


def test_a_link_may_give_a_range_with_a_hyphen_and_a_list_with_commas(small_eeg, tmp_path):
    paths = write_edf_sessions(small_eeg, tmp_path)
    options = {"band": "8-32", "window": "-0.25 0.75", "classes": "1,2"}
    app = upload_files(*paths, page="subjects", model="tangent", **options)
    expected = "--band 8 32 --window -0.25 0.75 --classes 1 2 --out"
    assert expected in get_page_text(app)


@pytest.mark.parametrize("is_reloaded", [False, True], ids=["removed", "reloaded"])
def test_the_window_of_earlier_edf_files_does_not_refuse_trials(is_reloaded, small_eeg, write_npz):
    path = write_npz(sfreq=small_eeg.sfreq if is_reloaded else None)
    options = {"model": "tangent", "band": "8 32", "window": "0 1"}
    if is_reloaded:
        app = run_app(dataset="upload", uploaded="true", **options)
        assert "a reload discards them" in get_page_text(app)
    else:
        app = upload_files(*write_edf_sessions(small_eeg, path.parent), **options)
        assert get_player_data(app)
        app.button("remove-0").click().run().button("remove-0").click().run()
        assert "a reload discards them" not in get_page_text(app)
    app.file_uploader[0].set_value([(path.name, path.read_bytes(), "application/zip")]).run()
    assert not app.error and get_player_data(app)


@pytest.mark.parametrize("page", ["home", "spdim", "live", "calibration", "subjects", "signals"])
def test_every_page_names_an_excluded_channel(page, write_npz, small_eeg):
    X = small_eeg.X.copy()
    X[small_eeg.session == "2", 1] = 0
    app = upload_files(write_npz(X=X, channels=small_eeg.channels), page=page, model="tangent")
    text = get_page_text(app) + json.dumps(get_player_data(app))
    assert f"Excluded channel(s) {small_eeg.channels[1]}" in text


@pytest.mark.parametrize("index", [np.s_[:, :3], np.s_[..., :200]], ids=["channels", "length"])
def test_an_odd_file_is_named_and_the_others_keep_their_results(index, write_npz, small_eeg):
    parts = [small_eeg[start::4] for start in range(4)]
    paths = [write_npz(f"{i}.npz", part, session=None) for i, part in enumerate(parts[:3])]
    odd_path = write_npz("odd.npz", parts[3], X=parts[3].X[index], session=None)
    app = upload_files(odd_path, *paths, model="tangent")
    assert "Excluded odd.npz. odd.npz (" in get_slot_texts(app)["notes"]
    transfer = study.prepare(study.open_dataset(*paths), model="tangent")
    assert_scores_displayed(app, study.compare(transfer))
    with pytest.raises(ValueError, match=r"^odd\.npz \(.*\) differs .* from 0\.npz"):
        study.open_dataset(*paths, odd_path)


def test_signals_of_an_uploaded_edf_have_a_unit_and_unpadded_names(small_eeg, tmp_path):
    padded = replace(small_eeg, channels=tuple(name.ljust(4, ".") for name in small_eeg.channels))
    options = {"model": "tangent", "band": "8 32", "window": "0 1"}
    app = upload_files(*write_edf_sessions(padded, tmp_path), page="signals", **options)
    text = get_page_text(app) + str([json.loads(data["scene"]) for data in get_player_data(app)])
    assert "µV apart" in text and "'C3'" in text and "C3." not in text


def test_stored_and_computed_results_state_their_seeds(write_npz):
    stored_seeds = ", ".join(map(str, study.evidence("physionet", "tangent")["seed"].unique()))
    stored = run_app("subjects", dataset="physionet", model="tangent")
    computed = upload_files(write_npz(), page="subjects", model="tangent")
    for app, seeds in [(stored, stored_seeds), (computed, "0")]:
        assert f"use seed(s) {seeds}. " in get_page_text(app)
        assert "stored and computed results differ" in get_page_text(app)


def test_subject_with_a_missing_class_is_excluded_from_the_results(write_npz, small_eeg):
    recordings = concatenate(
        [small_eeg, replace(small_eeg[(small_eeg.y == "feet")], subject=np.full(60, "9"))]
    )
    app = upload_files(
        write_npz(recordings=recordings, subject=recordings.subject),
        page="subjects",
        model="tangent",
    )
    assert "Subject 9 is excluded" in get_page_text(app) and "--subjects 8 " in get_page_text(app)
    assert app.get("download_button") and get_player_data(app)


def test_crashed_job_is_not_cached(write_npz, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(study, "sweep", Mock(side_effect=MemoryError))
        app = upload_files(write_npz(), page="subjects", model="tangent")
    assert app.exception and not app.get("download_button")
    assert app.run().get("download_button") and not app.exception


def test_invalid_upload_displays_an_error(write_npz):
    app = upload_files(write_npz(session=None))
    assert app.error and "one recording" in get_page_text(app) and not app.exception


@pytest.mark.parametrize("dataset, model", [("simulated", "tsmnet"), ("emg", "tangent")])
def test_calibration_page_shows_the_librarys_differences(dataset, model):
    app = run_app("calibration", dataset=dataset, model=model, k="5")
    run = study.compare(study.prepare(dataset, model=model), 1, labels_per_class=5)
    for method in ("finetune", "procrustes"):
        expected = study.tables.format_interval(*run.differences()[f"{method} - balanced"], "+")
        assert expected in get_slot_texts(app)["sentence"]
