"""The `poisonlab` command. Each subcommand is a module with `configure` and `run`.

Those modules import their libraries inside `run`, so that `--help` loads none of them.
"""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from poisonlab.validation import InputError

COMMANDS = ("reproduce", "init", "simulate", "audit", "hypersphere", "list", "check")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="poisonlab", description="Data poisoning of bandits and hyperspheres.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"poisonlab.cli.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        # An abbreviation would parse Snakemake's --config as our --configfile.
        command = commands.add_parser(
            name, help=summary, description=module.__doc__, allow_abbrev=False
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command in `argv` (default: the process's arguments) and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An id may not fit the locale.
    try:
        parser = build_parser()
        arguments, rest = parser.parse_known_args(argv)
        if "rest" in arguments:
            arguments.rest = rest
        elif rest:
            parser.error(f"unrecognized arguments: {' '.join(rest)}")
        return arguments.run(arguments) or 0
    except BrokenPipeError:
        sys.stdout = None  # The pipe is closed, so the flush at exit would fail too.
        return 141
    except (InputError, OSError) as error:
        print(f"poisonlab: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
