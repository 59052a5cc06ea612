"""Safe file output: atomic writes, and a guard against overwriting an input."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from poisonlab.validation import InputError


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, and rename it to `path` on success."""
    path = Path(path)
    # Resolved first, so that `missing/../file` creates no directory `missing`.
    path = path.parent.resolve() / path.name
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".partial-{uuid4().hex[:8]}{path.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def validate_output_path(option: str, path: str | Path, input_paths: Iterable[str | Path]) -> None:
    """Raise `InputError` if `path` is one of `input_paths` under any name or link."""
    resolved = Path(path).resolve()
    for input_path in input_paths:
        source = Path(input_path).resolve()
        both_exist = resolved.exists() and source.exists()
        if resolved == source or (both_exist and resolved.samefile(source)):
            raise InputError(f"{option} {path} would overwrite {input_path}; expected another file")
