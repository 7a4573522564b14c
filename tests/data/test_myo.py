import pytest

from spdlab import study
from spdlab.data import load_myo, myo


def test_malformed_sessions_are_not_listed():
    sessions = {name.split("/")[1] for name in myo.CHECKSUMS}
    malformed = {"19999-2", "64917-1", "64917-2", "64917-3", "69069-1"}
    assert not sessions & malformed and "19999-1" in sessions and len(myo.SUBJECTS) == 40


@pytest.mark.myo
def test_natural_label_shift_in_myo_biases_rct(myo_directory):
    assert load_myo(19999, download=False).sessions == ("1", "3")
    natural, balanced = (
        study.compare(study.prepare(study.open_dataset(name, download=False), 10101), 1.0)
        for name in ("myo", "myo-even")
    )
    assert 9 < natural.counts["rest"] / natural.counts["fist"] < 11
    assert max(balanced.counts.values()) < 1.1 * min(balanced.counts.values())
    assert natural.accuracy["balanced"] > natural.accuracy["rct"] + 0.05
    assert natural.outcomes["rct"].bias > 5 * natural.outcomes["spdim"].moved
