"""Checks and error reporting that every file reader shares."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_BYTES = 8 * 10**9  # uncompressed; 5,000 trials of 128 channels in float64 take half of that


def check_file_size(name: str, size: float, limit: int) -> None:
    if size > limit:
        raise ValueError(
            f"{name} needs at least {size / 1e9:.2f} GB uncompressed, "
            f"above the limit of {limit / 1e9:g} GB."
        )


def check_same_directory(file: Path, parts: Iterable[str | Path]) -> None:
    """Raise if a header refers to a file in another directory. MNE would follow any path."""
    for part in parts:
        if Path(part).absolute().parent != file.absolute().parent:
            raise ValueError(f"{file.name} refers to {part}, which is not in the same directory.")


@contextmanager
def report_read_errors(file: Path) -> Iterator[None]:
    """Convert any exception of a third-party reader to a ValueError with the file and reason."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        reason = f"{type(error).__name__}: {error}"[:300]
        raise ValueError(f"{file.name} is not a readable {file.suffix} file: {reason}") from error
