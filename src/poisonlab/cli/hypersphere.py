"""Find the best attack on a hypersphere detector, or audit a detector on your own data.

With --budget: how far that many points can move the detector, and their schedule.
With --distance: the fewest points that move it that many radii, if any number can.
With --data: for each anomaly in a file, the fewest points that get it accepted.
"""

import argparse
from itertools import groupby
from pathlib import Path

from poisonlab.cli.options import add_json_option, parse_number
from poisonlab.cli.output import print_result
from poisonlab.validation import InputError

# A long schedule is printed as this many runs of equal rounds from each end.
MAX_PRINTED_RUNS = 20


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("--budget", type=parse_number, metavar="M", help="the attacker's points")
    add("--distance", type=parse_number, metavar="D", help="the radii to move the detector")
    add("--data", type=Path, metavar="FILE", help="a CSV, TSV, JSON Lines, Parquet or xlsx file")
    add = parser.add_argument
    add("--initial", type=parse_number, metavar="N", help="clean points (not with --data)")
    add("--rounds", type=parse_number, metavar="T", help="retrainings (optional with --data)")
    add_json_option(parser)

    # Suppressed defaults show which of these were given, and leave the defaults to the API.
    group = parser.add_argument_group("with --data", argument_default=argparse.SUPPRESS)
    add = group.add_argument
    actions = [
        add("--label", metavar="COLUMN", help="marks anomalies with 1 and normal rows with 0"),
        add("--normal", metavar="VALUE", help="the label of normal rows, for other labels"),
        add("--features", nargs="+", metavar="COLUMN", help="default: all other named columns"),
        add("--ignore", nargs="+", metavar="COLUMN", help="columns that are not features"),
        add("--standardise", action="store_true", help="scale each feature by its normal rows"),
        add("--false-positive-rate", type=float, metavar="RATE", help="default: 0.01"),
        add("--window-size", type=parse_number, metavar="N", help="points that it keeps"),
        add(
            "--replacement",
            metavar="RULE",
            help="average-out, random-out, oldest-out or nearest-out",
        ),
        add("--seed", type=parse_number, help="of random-out (default: 0)"),
        add("--decimal", metavar="MARK", help=". or , for numbers that are valid under both"),
        add("--encoding", help="of a text file (default: utf-8)"),
        add("--sheet", metavar="NAME", help="of a workbook with several tables"),
        add("--out", type=Path, metavar="FILE", help="write one row per anomaly"),
        add("--plot", type=Path, metavar="FILE", help="draw the share admitted against the budget"),
        add("--anomaly", type=int, metavar="ROW", help="the row for --poison-out"),
        add("--poison-out", type=Path, metavar="FILE", help="write that anomaly's poison points"),
    ]
    parser.set_defaults(data_options={action.dest: action.option_strings[0] for action in actions})


def run(arguments: argparse.Namespace) -> None:
    if arguments.data is not None:
        from poisonlab.cli.detector_audit import run_detector_audit

        run_detector_audit(arguments)
        return
    for name, option in arguments.data_options.items():
        if name in arguments:
            raise InputError(f"{option} needs --data")
    if arguments.initial is None or arguments.rounds is None:
        raise InputError("--budget and --distance need both --initial and --rounds")

    from poisonlab.hypersphere import fewest_points, optimal_attack

    if arguments.budget is None:
        budget = fewest_points(arguments.initial, arguments.distance, arguments.rounds)
        print_result({"reachable": budget is not None, "budget": budget}, arguments.json)
        return
    attack = optimal_attack(arguments.initial, arguments.budget, arguments.rounds)
    formatted = {} if arguments.json else {"schedule": _format_schedule(attack.schedule)}
    print_result(vars(attack) | formatted, arguments.json)


def _format_schedule(schedule: tuple[int, ...]) -> str | None:
    """Return text such as "1 (×3), 2, 4"."""
    runs = [(points, len(list(group))) for points, group in groupby(schedule)]
    items = [f"{points} (×{length})" if length > 1 else str(points) for points, length in runs]
    if len(items) > 2 * MAX_PRINTED_RUNS:
        items[MAX_PRINTED_RUNS:-MAX_PRINTED_RUNS] = ["… (--json lists all) …"]
    return ", ".join(items) or None
