from dataclasses import replace

import pytest

from spdlab import plots


def test_save_accepts_one_figure_and_distinguishes_chinese_labels(tmp_path):
    images = []
    for label in ("左手", "右手"):
        plots.save(plots.bars({label: 1}, "recall"), tmp_path / "figure.png")
        images.append((tmp_path / "figure.png").read_bytes())
    assert images[0] != images[1]


def test_spectra_without_sfreq_name_it(small_eeg):
    with pytest.raises(ValueError, match="sfreq"):
        plots.spectra(replace(small_eeg, sfreq=None), "C3")
