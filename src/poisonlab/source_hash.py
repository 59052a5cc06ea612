"""Digests of source code, which decide when compiled code and results are out of date."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parent


def list_source_files(paths: Iterable[str | Path]) -> list[Path]:
    """Return the files of each path: a file or directory, absolute or relative to the package."""
    files = []
    for path in (PACKAGE_DIRECTORY / relative for relative in paths):
        files += sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return files


def compute_source_digest(*paths: str | Path) -> str:
    """Return a short hash of the files' contents, independent of where they are installed."""
    hasher = hashlib.sha256()
    for file in list_source_files(paths):
        hasher.update(hashlib.sha256(file.read_bytes()).digest())
    return hasher.hexdigest()[:16]
