"""Run the whole workflow, or some of its targets, into a directory. No checkout is needed.

Other arguments go to Snakemake as they are: targets (paper, hypersphere, long_horizon, arena,
deployment, or the name of your own experiment), --dry-run, --unlock and so on.
"""

import argparse
import os
import sys
from pathlib import Path

from poisonlab.validation import InputError, validate_integer


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("directory", type=Path, metavar="DIR", help="where results/ and figures/ go")
    add("--cores", type=int, help="default: every core")
    add("--quick", action="store_true", help="a small run, into DIR/results/quick")
    add("--configfile", type=Path, action="append", default=[], help="settings to override")
    parser.set_defaults(rest=[])


def run(arguments: argparse.Namespace) -> None:
    from poisonlab.pipeline.location import get_workflow_root

    root = get_workflow_root()
    overlays = [root / "config/quick.yaml"] * arguments.quick + arguments.configfile
    for overlay in overlays:
        if not overlay.is_file():
            raise InputError(f"configfile {overlay} is not a file")
    cores = "all" if arguments.cores is None else validate_integer("cores", arguments.cores, 1)
    arguments.directory.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "snakemake", "--snakefile", root / "Snakefile"]
    if overlays:
        command += ["--configfile", *(overlay.resolve() for overlay in overlays)]
    command += ["--directory", arguments.directory.resolve(), "--cores", cores, *arguments.rest]
    os.execv(sys.executable, [str(argument) for argument in command])
