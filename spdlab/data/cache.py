"""A disposable cache of trained models and prepared epochs, in the user's cache directory."""

import hashlib
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_path

MAX_BYTES = 2 * 10**9


@cache
def get_code_version(package: Path = Path(__file__).parents[1]) -> str:
    """Hash every Python file of the package, so that any code change invalidates the cache."""
    sources = map(Path.read_bytes, sorted(package.rglob("*.py")))
    return compute_fingerprint(torch.__version__, np.__version__, *sources)


def compute_fingerprint(*parts: object) -> str:
    """Hash arrays by their content, and other objects by their repr."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(repr((part.shape, part.dtype)).encode())
            digest.update(np.ascontiguousarray(part).view(np.uint8).data)
        else:
            digest.update(repr(part).encode() + b"\0")
    return digest.hexdigest()[:32]


def load_or_compute[T](
    key: str, compute: Callable[[], T], save: Callable[[T, Path], None], load: Callable[[Path], T]
) -> T:
    """Return the cache entry, or compute and store it if it is missing or `load` rejects it.

    A file lock makes a second process wait for the first. Write errors are ignored.
    """
    root = Path(os.environ.get("SPDLAB_CACHE") or user_cache_path("spdlab")).expanduser()
    path = root / "entries" / f"{compute_fingerprint(get_code_version(), key)}.npz"
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
            os.utime(path)  # the modification time records the last use
        with suppress(OSError, ValueError, KeyError):
            return load(path)
        value = compute()
        with suppress(OSError, ValueError):
            save(value, path)
            _evict_entries(root)
        return value


def _evict_entries(root: Path) -> None:
    """Delete the least recently used entries in excess of MAX_BYTES."""
    entries = {path: path.stat() for path in root.glob(f"*/{'[0-9a-f]' * 32}.npz")}
    total = 0
    for path in sorted(entries, key=lambda path: -entries[path].st_mtime):
        if (total := total + entries[path].st_size) > MAX_BYTES:
            path.unlink()
            path.with_suffix(".lock").unlink(missing_ok=True)
