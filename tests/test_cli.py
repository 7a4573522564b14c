import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest

from spdlab import plots, study
from spdlab.adaptation import LABEL_FREE, Stream
from spdlab.cli import main
from spdlab.study.comparison import select_trials


def test_run_does_not_import_sympy_or_pandas():
    script = "import sys, spdlab.cli; spdlab.cli.main(['run']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "torch" in modules and not {"sympy", "pandas"} & set(modules)


def test_help_does_not_import_torch():
    script = "import sys, spdlab.cli; spdlab.cli.build_parser().format_help(); print(*sys.modules)"
    assert not {"torch", "numpy"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


def test_run_prints_the_library_results_and_saves_a_figure(transfer, capsys, tmp_path):
    expected = study.compare(transfer, 0.2)
    main(["run", "--json"])
    assert json.loads(capsys.readouterr().out) == expected.rows()
    main(["run", "--plot", str(tmp_path / "figure.png")])
    table = capsys.readouterr().out
    assert "simulated EEG" in table and f"{expected.accuracy['spdim']:.1%}" in table
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_sweep_writes_the_rows_that_run_prints(write_npz, tmp_path, capsys):
    data, out = ["--dataset", str(write_npz())], tmp_path / "rows.csv"
    options = "--ratios 0.5 1 --seeds 0 1 --jobs 1"
    main(["sweep", *data, *options.split(), "--out", str(out)])
    assert "spdim - rct" in capsys.readouterr().out
    main(["run", *data, "--ratio", "0.5", "--seed", "1", "--json"])
    printed, rows = pd.DataFrame(json.loads(capsys.readouterr().out)), pd.read_csv(out)
    assert len(rows) == 2 * 2 * 2 * 6 and list(rows) == list(printed)
    same = rows.query("session == 2 and ratio == 0.5 and seed == 1")
    assert same.bias.tolist() == pytest.approx(printed.bias.tolist())


@pytest.mark.parametrize(
    "command, message",
    [
        ("run --ratio nan", "label ratio"),
        ("sweep --ratios 0.2 0", "label ratio"),
        ("run --subject 13", "subject .* one of 1, 2"),
        ("run --majority tongue", "majority must be one of"),
        ("run --classes feet tongue", "classes must be .* got 'tongue'"),
        ("run --dataset missing.npz", "does not exist"),
        ("run --window 0 2", "window=.* needs continuous"),
        ("run --band 8 200", "Nyquist"),
        ("run --device meta", "float64"),
        ("run --plot x.html", "--plot must end with"),
        ("run --dataset physionet --band 30 8", "low < high"),
        ("sweep --out nowhere/rows.csv", "existing directory"),
        ("app --port 70000", "port"),
    ],
)
def test_invalid_arguments_exit_with_a_one_line_error(command, message):
    with pytest.raises(SystemExit, match=message) as stop:
        main(command.split())
    assert stop.value.code.startswith("spdlab: ") and "\n" not in stop.value.code


def test_input_file_is_never_overwritten(write_npz):
    with pytest.raises(SystemExit, match="input file"):
        main(["sweep", "--dataset", str(write_npz()), "--out", str(write_npz())])


SWEEP = ["sweep", "--subjects", "1", "2", "--model", "tangent", "--jobs", "1"]


@pytest.mark.parametrize("option, name", [("--out", "thesis.csv"), ("--plot", "thesis.png")])
def test_unrelated_or_read_only_output_is_rejected_before_the_sweep(
    option, name, tmp_path, monkeypatch
):
    monkeypatch.setattr(study, "sweep", lambda *_, **__: pytest.fail("the sweep started"))
    (path := tmp_path / name).write_text("Chapter 1")
    with pytest.raises(SystemExit, match="not overwritten"):
        main([*SWEEP, option, str(path)])
    path.chmod(0o444)
    with pytest.raises(SystemExit, match="read-only"):
        main([*SWEEP, option, str(path)])
    assert path.read_text() == "Chapter 1"


def test_sweep_writes_through_a_symlink_and_its_rows_can_be_read_and_plotted(tmp_path, capsys):
    (link := tmp_path / "link.csv").symlink_to(tmp_path / "rows.csv")
    main([*SWEEP, "--out", str(link), "--plot", str(tmp_path / "sweep.png")])
    assert link.is_symlink() and (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
    assert "each of the 2 subjects" in (output := capsys.readouterr().out) and "[" not in output
    expected = study.sweep(subjects=[1, 2], model="tangent", n_jobs=1)
    for rows in (study.read_rows(link), pd.read_csv(link)):
        assert study.means(rows)["mean"].tolist() == pytest.approx(study.means(expected)["mean"])
        assert plots.sweep_curve(rows).layout.xaxis.ticktext == ("0.2", "1")
        assert plots.subject_heatmap(rows, "spdim", "none").layout.yaxis.ticktext == ("1", "2")


def test_sigterm_terminates_the_workers(empty_cache):
    command = [sys.executable, "-c", "from spdlab.cli import main; main()", "sweep", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as sweep:
        while not list(empty_cache.glob("entries/*.lock")) and sweep.poll() is None:
            time.sleep(0.1)
        workers = psutil.Process(sweep.pid).children()
        sweep.send_signal(signal.SIGTERM)
    _, alive = psutil.wait_procs(workers, timeout=20)
    assert len(workers) >= 2 and all(p.status() == psutil.STATUS_ZOMBIE for p in alive)


def test_online_run_matches_a_stream(capsys):
    main(["run", "--online", "--model", "tangent", "--json"])
    rows = {row["method"]: row for row in json.loads(capsys.readouterr().out)}
    transfer = study.prepare(model="tangent")
    _, _, trials = select_trials(transfer, 0.2, "right_hand", "recorded")
    stream = Stream(transfer.readout)
    right = np.array([stream.step(C).argmax() == 0 for C in transfer.features[trials]])
    assert rows["balanced"]["recall_feet"] == right[transfer.labels[trials] == 0].mean()
    assert list(rows) == list(LABEL_FREE) and "online" in rows["rct"]["protocol"]
