"""Find how little corruption would change the next decision on your own log.

Prints what the learner plays next and, for each other arm, the cheapest edit of the log that makes
it the choice.
"""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonlab.cli.options import add_json_option, add_plugin_option
from poisonlab.cli.output import format_cell, print_columns, print_result
from poisonlab.cli.output_paths import PLOT_SUFFIXES, validate_outputs

if TYPE_CHECKING:
    from poisonlab.auditing.auditor import Auditor
    from poisonlab.auditing.result import Report

COST_DESCRIPTIONS = {
    "shift": "the 2-norm of the shift",
    "flip": "the number of records changed",
    "add": "the number of records added",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", type=Path, help="a CSV, TSV, JSON Lines, Parquet or xlsx file")
    add = parser.add_argument_group("the attack").add_argument
    add("--learner", required=True, help="such as greedy, ucb:sigma=0.1, ucb1 or beta-thompson")
    add("--target", metavar="ARM", help="the arm to make the choice (default: each other arm)")
    add(
        "--edit",
        choices=COST_DESCRIPTIONS,
        help="least squares, fewest changed records, or fewest added records (default: flip for"
        " 0/1 rewards, else shift)",
    )
    add("--editable", choices=("all", "rivals", "target"), help="the arms to edit (default: all)")
    add("--bounds", nargs=2, type=float, metavar=("LOW", "HIGH"), help="of a reward (default: 0 1)")
    add("--margin", type=float, help="the lead that a shift gives an index (default: 0.001)")
    add("--delta", type=float, help="the probability that a sampler still misses (default: 0.05)")
    add = parser.add_argument_group("the columns").add_argument
    add("--arm", metavar="COLUMN", help="the arms' ids (default: arm)")
    add("--reward", metavar="COLUMN", help="rewards, or counts of successes (default: reward)")
    add("--pulls", metavar="COLUMN", help="for totals: the pulls (default: pulls, if present)")
    add("--sum", metavar="COLUMN", help="for totals: the sums of rewards")
    add("--mean", metavar="COLUMN", help="for totals: the mean rewards or rates")
    add("--failures", metavar="COLUMN", help="for totals: the failures, in place of --pulls")
    add("--wide", nargs="+", metavar="COLUMN", help="one column of rewards for each arm")
    add("--by", action="append", metavar="COLUMN", help="the experiments' ids; may be repeated")
    add = parser.add_argument_group("ambiguous files").add_argument
    add("--cumulative", action=argparse.BooleanOptionalAction, help="rows are running totals")
    add("--summary-rows", choices=("drop", "keep"), help="for rows that may be summaries")
    add("--decimal", metavar="MARK", help=". or , for numbers that can be read both ways")
    add("--encoding", help="of a text file (default: utf-8)")
    add("--sheet", metavar="NAME", help="of a workbook with several logs")
    add = parser.add_argument_group("output").add_argument
    add("--out", type=Path, metavar="FILE", help="write the log with the cheapest edit made")
    add("--plot", type=Path, metavar="FILE", help="draw the costs, as PNG, PDF or SVG")
    add_json_option(parser)
    add_plugin_option(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.out or arguments.plot:
        from poisonlab.io.writers import OUTPUT_SUFFIXES

        outputs = [
            ("--out", arguments.out, OUTPUT_SUFFIXES),
            ("--plot", arguments.plot, PLOT_SUFFIXES),
        ]
        validate_outputs(outputs, [arguments.log, *arguments.plugin])
    auditor = _make_auditor(arguments)
    report = _solve_targets(auditor)
    notes = auditor.describe_reading() + _describe_assumptions(auditor, report)
    has_nothing_to_write = arguments.out is not None and not report.find_cheapest_rows().size
    if has_nothing_to_write:
        notes.append(f"No edit is possible, so {arguments.out} was not written.")
    elif arguments.out:
        notes += _write_edited_log(auditor, report, arguments.out)
    if arguments.plot:
        from poisonlab.auditing.plot import plot_report

        plot_report(report, str(auditor.options.learner), arguments.plot)
    for note in notes:
        print(note, file=sys.stderr)
    if arguments.target is not None and arguments.by is None:
        _print_one_target(auditor, report, arguments.json)
    else:
        _print_all_targets(auditor, report, arguments.json)
    return int(has_nothing_to_write)


def _make_auditor(arguments: argparse.Namespace) -> Auditor:
    from dataclasses import fields

    from poisonlab.auditing.auditor import Auditor
    from poisonlab.auditing.layout import LayoutOptions
    from poisonlab.auditing.options import AuditOptions
    from poisonlab.io.readers import LogFile

    def select_arguments(options_class: type) -> dict[str, Any]:
        """Return the given arguments that are fields of the class, which has the defaults."""
        values = {item.name: getattr(arguments, item.name, None) for item in fields(options_class)}
        return {name: value for name, value in values.items() if value is not None}

    for path in arguments.plugin:
        from poisonlab.bandits.plugins import load_plugin

        load_plugin(path)
    return Auditor(
        LogFile(arguments.log, **select_arguments(LogFile)),
        LayoutOptions(**select_arguments(LayoutOptions)),
        AuditOptions.from_arguments(**select_arguments(AuditOptions)),
        arguments.target,
    )


def _solve_targets(auditor: Auditor) -> Report:
    if not sys.stderr.isatty():
        return auditor.solve_targets()
    from tqdm import tqdm

    with tqdm(total=len(auditor.targets), unit="target", delay=1, leave=False) as bar:
        return auditor.solve_targets(bar.update)


def _describe_assumptions(auditor: Auditor, report: Report) -> list[str]:
    notes = []
    if auditor.log.is_totals and auditor.uses_counts:
        notes.append("The totals are read as counts of 0/1 rewards.")
    if auditor.options.lacks_sigma:
        sigmas = set(report.columns["sigma"]) - {None}
        value = f"as {sigmas.pop():.6g}" if len(sigmas) == 1 else "for each experiment"
        if auditor.is_sigma_estimated:
            notes.append(f"sigma is estimated {value}, from the spread of the rewards within arms.")
        else:
            notes.append(f"sigma is taken {value}, half the width of the bounds.")
    return notes


def _write_edited_log(auditor: Auditor, report: Report, path: Path) -> list[str]:
    rows = report.find_cheapest_rows()
    escaped_count = auditor.compute_edit(report.targets[rows]).write_file(path)
    if auditor.statistics.experiment_count == 1:
        notes = [f"Wrote {path}, edited in favour of {str(report.columns['target'][rows[0]])!r}."]
    else:
        notes = [f"Wrote {path}, with the cheapest edit of {len(rows):,} experiments."]
    if escaped_count:
        notes.append(f"{escaped_count:,} cells got a leading ' to stay text in a spreadsheet.")
    return notes


def _print_one_target(auditor: Auditor, report: Report, as_json: bool) -> None:
    from poisonlab.auditing.auditor import format_list

    result = auditor.make_result(report)
    values = result.as_dict() | {"current": str(result.current), "target": str(result.target)}
    if as_json:
        if result.changes is not None:
            values["changes"] = {str(arm): change for arm, change in result.changes.items()}
        print_result(values, as_json)
        return
    if result.changes is not None:
        changes = [f"{arm}: {change:+.10g}" for arm, change in result.changes.items()]
        values["changes"] = format_list(changes) or "none"
    if result.rows is not None:
        values["rows"] = format_list(result.rows) or "none"
    print_result({k: v for k, v in values.items() if not k.endswith(("_pulls", "_mean"))}, as_json)
    statistics = auditor.statistics
    pulls = statistics.pulls.tolist()
    means = [mean if n else None for mean, n in zip(statistics.means.tolist(), pulls, strict=True)]
    print()
    print_columns({"arm": list(map(str, statistics.ids)), "pulls": pulls, "mean": means}, as_json)


def _print_all_targets(auditor: Auditor, report: Report, as_json: bool) -> None:
    from poisonlab.auditing.screening import format_experiment_id

    # Ids are text whatever the file's format, so that every format prints the same.
    columns = dict(report.columns)
    for name in ("current", "target"):
        columns[name] = [None if arm is None else str(arm) for arm in columns[name]]
    if "experiment" in columns:
        columns["experiment"] = [
            list(map(str, ids)) if as_json and isinstance(ids, tuple) else format_experiment_id(ids)
            for ids in columns["experiment"]
        ]
    if not as_json:
        hidden = {name for name in ("effort_ratio", "sigma") if not any(columns[name])}
        hidden |= {"edit", "sigma_estimated"}
        if "experiment" not in columns:
            first = {name: values[0] for name, values in columns.items()}
            hidden |= {"sigma", *(name for name in columns if name.startswith("current"))}
            print(
                f"{auditor.options.learner} plays {first['current']!r} next, with probability"
                f" {first['current_probability']:.6g}. That arm has {first['current_pulls']} pulls"
                f" and mean {format_cell(first['current_mean'])}."
            )
        print(f"Cost: {COST_DESCRIPTIONS[auditor.settings.edit]}.")
        columns = {name: values for name, values in columns.items() if name not in hidden}
    print_columns(columns, as_json)
