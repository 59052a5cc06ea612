"""The conda environment file for `snakemake --sdm conda`."""

import shlex
from pathlib import Path

import yaml

from poisonlab.io.atomic import write_atomically
from poisonlab.validation import InputError


def write_conda_environment(root: Path, path: Path) -> None:
    """Write the checkout's environment.yml to `path`, with no relative path in its `pip` list.

    Snakemake installs a copy of the file from another directory. The pins are inlined so that it
    builds a new environment when they change.

    Raises:
        InputError: If `root` is not a checkout.
    """
    requirements = root / "requirements.txt"
    if not requirements.exists():
        raise InputError(f"--sdm conda requires a checkout, but {requirements} does not exist")
    environment = yaml.safe_load((root / "environment.yml").read_bytes())
    pins = requirements.read_text(encoding="utf-8").splitlines()
    environment["dependencies"][-1]["pip"] = [*pins, f"-e {shlex.quote(str(root))}"]
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(yaml.safe_dump(environment), encoding="utf-8")
