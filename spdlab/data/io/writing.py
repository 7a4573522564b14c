"""Atomic writes, and a check of the output path before any work starts."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO


def resolve_writable_path(path: str | Path) -> Path:
    """Resolve symbolic links in `path`, and raise unless the result can be written."""
    real = Path(path).resolve()
    if not real.parent.is_dir() or (real.exists() and not real.is_file()):
        raise ValueError(f"Cannot write {path}: expected a file in an existing directory.")
    if real.exists() and not (real.stat().st_mode & stat.S_IWUSR and os.access(real, os.W_OK)):
        raise ValueError(f"Cannot write {path}: it is read-only.")
    try:
        TemporaryDirectory(dir=real.parent, prefix=".spdlab-").cleanup()
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}.") from error
    return real


@contextmanager
def write_atomically(path: str | Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` when the block completes."""
    real = resolve_writable_path(path)
    with TemporaryDirectory(dir=real.parent, prefix=".spdlab-") as directory:
        temporary = Path(directory, "output")
        with temporary.open("wb") as file:
            yield file
        if real.exists():
            shutil.copymode(real, temporary)
        temporary.replace(real)
