import numpy as np
import pytest

from spdlab.data import (
    load_emg,
)


@pytest.mark.parametrize("subject", [1, 2])
def test_emg_has_144_windows_per_class_and_session_in_single_class_blocks(subject):
    emg = load_emg(subject)
    assert emg.X.shape == (1152, 8, 250) and emg.classes == ("ok", "paper", "rock", "scissors")
    assert np.bincount(emg.labels + 4 * emg.domains).tolist() == [144] * 8
    assert len(set(zip(emg.block, emg.y, strict=True))) == len(set(emg.block)) == 48
