"""Write a small working study into a directory: a plug-in, its config and the config's schema."""

import argparse
import shlex
from pathlib import Path

from poisonlab.io.atomic import write_atomically
from poisonlab.pipeline.location import get_workflow_root
from poisonlab.validation import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIR", help="created if it is missing")


def run(arguments: argparse.Namespace) -> None:
    directory, config_directory = arguments.directory, get_workflow_root() / "config"
    sources = [*(config_directory / "study").glob("*.*"), config_directory / "schema.json"]
    for source in sources:
        if (directory / source.name).exists(follow_symlinks=False):
            raise InputError(f"{directory / source.name} exists; expected a directory without it")
    for source in sources:
        with write_atomically(directory / source.name) as temporary_path:
            temporary_path.write_bytes(source.read_bytes())
    command = ["poisonlab", "reproduce", directory, "margin_sweep"]
    command += ["--configfile", directory / "study.yaml"]
    names = ", ".join(sorted(source.name for source in sources))
    print(f"Wrote {names} to {directory}. Run the study with:")
    print(shlex.join(map(str, command)))
