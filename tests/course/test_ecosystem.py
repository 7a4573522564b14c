import subprocess
import sys

SCRIPT = """
import warnings
from spdlab.course.ecosystem import import_braindecode

import_braindecode()

from moabb.datasets.fake import FakeDataset

FakeDataset(n_sessions=1, n_runs=1, n_subjects=1, seed=0).get_data()
warnings.warn("an unrelated deprecation", FutureWarning)
"""


def test_import_braindecode_ignores_montage_name_warnings_only():
    # A subprocess, because braindecode warns on its first import only.
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Montage name" not in result.stderr
    assert "an unrelated deprecation" in result.stderr
