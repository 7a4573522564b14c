"""Directories that are at the top level of a checkout, and inside the package when installed."""

from pathlib import Path


def find_resource_directory(name: str) -> Path:
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
