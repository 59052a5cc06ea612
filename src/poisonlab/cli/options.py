"""Options that several commands share."""

import argparse


def parse_number(text: str) -> int | float:
    """Parse 100000, 100_000 or 1e5. The API validates the range."""
    try:
        return int(text)
    except ValueError:
        return float(text)


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")


def add_plugin_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE",
        help="a Python file with your own components; may be repeated",
    )
