"""Validates a command's output files before it does any work."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from poisonlab.io.atomic import validate_output_path
from poisonlab.validation import InputError

PLOT_SUFFIXES = (".png", ".pdf", ".svg")


def validate_outputs(
    outputs: Iterable[tuple[str, Path | None, Sequence[str]]], input_paths: Iterable[str | Path]
) -> None:
    """Raise `InputError` if an (option, path, suffixes) has a wrong suffix or overwrites a file.

    The protected files are `input_paths` and the earlier outputs. A path of None is skipped.
    """
    protected_paths = list(input_paths)
    for option, path, suffixes in outputs:
        if path is not None:
            validate_output_path(option, path, protected_paths)
            if path.suffix.lower() not in suffixes or path.is_dir():
                raise InputError(f"{option} must be a file ending in one of {', '.join(suffixes)}")
            protected_paths.append(path)
