import os

import pytest

from spdlab.course import copies
from spdlab.data.io.writing import write_atomically


def test_failed_write_leaves_no_partial_lesson(tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(os, "replace", raise_disk_full)
        copies.write_lessons(tmp_path)
    assert not list(tmp_path.iterdir())


def test_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]
