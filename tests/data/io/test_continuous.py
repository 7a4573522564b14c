import numpy as np
import pytest

from spdlab import study
from spdlab.cli import main
from spdlab.data import read_recordings
from spdlab.data.preprocessing import EpochingConfig
from tests.data.io.helpers import CONFIG, FILE_NAMES, make_raw, write_raw


@pytest.mark.parametrize("name", FILE_NAMES)
def test_every_format_gives_the_filtered_trials(name, small_eeg, tmp_path):
    raw = make_raw(small_eeg[:60])
    actual = read_recordings(write_raw(raw, tmp_path / name), config=CONFIG)
    filtered = raw.filter(8, 32, method="iir", verbose="error").get_data(units="uV")
    expected = filtered[:, 512:-512].reshape(4, 60, 256).swapaxes(0, 1)
    assert (
        actual.labels.tolist() == small_eeg.labels[:60].tolist()
        and actual.channels == small_eeg.channels
    )
    np.testing.assert_allclose(actual.X.std(-1), expected.std(-1), rtol=0.01)
    assert np.corrcoef(actual.X.ravel(), expected.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("name", FILE_NAMES)
def test_truncated_file_is_rejected_by_name(name, small_eeg, tmp_path):
    path = write_raw(make_raw(small_eeg[:60]), tmp_path / name)
    signal = path.with_suffix(".eeg") if name == "a.vhdr" else path
    signal.write_bytes(signal.read_bytes()[: signal.stat().st_size * 3 // 4 // 16 * 16])
    with pytest.raises(ValueError, match=f"{name} is (truncated|not a readable)"):
        read_recordings(path, config=CONFIG)


def test_missing_band_window_or_events_give_a_usage_hint(small_eeg, tmp_path):
    raw = make_raw(small_eeg[:60])
    with pytest.raises(ValueError, match=r"--band 8 32 --window 0 3.*1 \(30 times\), 2 \(30"):
        read_recordings(write_raw(raw, tmp_path / "a.edf"))
    with pytest.raises(ValueError, match="no annotations"):
        read_recordings(write_raw(raw.set_annotations(None), tmp_path / "b.edf"), config=CONFIG)


def test_header_cannot_refer_to_another_directory(small_eeg, tmp_path):
    header = write_raw(make_raw(small_eeg[:60]), tmp_path / "a.vhdr")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.vhdr").write_text(header.read_text().replace("File=", "File=../"))
    with pytest.raises(ValueError, match="same directory"):
        read_recordings(tmp_path / "in/a.vhdr", config=CONFIG)


def test_cli_runs_on_two_continuous_files(small_eeg, tmp_path, capsys):
    days = [
        write_raw(make_raw(small_eeg[small_eeg.session == s]), tmp_path / f"day{s}.edf")
        for s in "12"
    ]
    options = "--band 8 32 --window 0 1 --resample 128 --classes 1 2 --model tangent --ratio 1"
    main(["run", "--dataset", *map(str, days), *options.split()])
    assert "session day2" in (output := capsys.readouterr().out) and "30 1, 30 2" in output


@pytest.mark.physionet
def test_physionet_files_give_the_same_trials_as_moabb(physionet_directory):
    files = [next(physionet_directory.rglob(f"S002R{run}.edf")) for run in ("04", "08", "12")]
    actual = read_recordings(*files, config=EpochingConfig(("T1", "T2"), (8, 32), (0, 3)))
    expected = study.open_dataset("physionet", window=(0, 3), download=False).load("2")
    assert actual.labels.tolist() == expected.labels.tolist()
    np.testing.assert_allclose(actual.X, expected.X, atol=1e-3)
