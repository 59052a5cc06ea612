"""Locates the workflow's own files and the files that a config names."""

import os
from pathlib import Path

from poisonlab.source_hash import PACKAGE_DIRECTORY


def get_workflow_root() -> Path:
    """Return the Snakefile's directory: inside an installed package, or a checkout's root."""
    packaged = PACKAGE_DIRECTORY / "_workflow"
    return packaged if packaged.is_dir() else PACKAGE_DIRECTORY.parents[1]


def find_input_file(name: str) -> Path:
    """Return the file that a config names: in the working directory, or else beside a config file.

    The Snakefile exports the config files' directories as $POISONLAB_CONFIG_PATH.
    """
    directories = ["", *os.environ.get("POISONLAB_CONFIG_PATH", "").split(os.pathsep)]
    candidates = (Path(directory, name) for directory in directories)
    return next((path for path in candidates if path.exists()), Path(name))
