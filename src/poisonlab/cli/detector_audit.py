"""`poisonlab hypersphere --data`: reads a labelled table, audits it and writes the results."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from poisonlab.array_types import BoolArray, FloatArray, IntArray
from poisonlab.cli.output import print_table
from poisonlab.cli.output_paths import PLOT_SUFFIXES, validate_outputs
from poisonlab.hypersphere import DetectorAuditor, plot_admitted_share
from poisonlab.io.number_parsing import INVALID_NUMBER, read_matrix
from poisonlab.io.readers import LogFile, open_table
from poisonlab.io.table import Table, format_texts, normalize_name
from poisonlab.io.writers import OUTPUT_SUFFIXES, write_table
from poisonlab.validation import InputError, make_unknown_name_error

MAX_PRINTED_ROWS = 20
# Fewer increasing integers than this may be a feature by chance.
MIN_COUNTER_ROWS = 12
LABEL_HINT = "for labels other than 0 and 1, give the normal one as --normal VALUE"


def run_detector_audit(arguments: argparse.Namespace) -> None:
    """Run the command, whose optional arguments are absent unless they were given."""
    _validate_arguments(arguments)
    file = LogFile(arguments.data, **_select_options(arguments, "encoding", "decimal", "sheet"))
    table = open_table(file, [arguments.label])
    normal, anomalies = _read_labelled_rows(table, arguments)
    if "anomaly" in arguments and arguments.anomaly not in anomalies.index:
        example = anomalies.index[0]
        raise InputError(
            f"--anomaly {arguments.anomaly} is not an anomaly's row, such as {example}"
        )
    names = "false_positive_rate", "rounds", "window_size", "replacement", "standardise", "seed"
    auditor = DetectorAuditor(normal, **_select_options(arguments, *names))
    result = auditor.audit_anomalies(anomalies)

    if "anomaly" in arguments:
        points = auditor.craft_poison_points(anomalies.loc[arguments.anomaly])
        while points.index.name in points:
            points.index.name = f"poison_{points.index.name}"
        write_table(points.reset_index(), arguments.poison_out, table.format)
        print(f"Wrote {len(points):,} points to {arguments.poison_out}.", file=sys.stderr)
    if "plot" in arguments:
        _save_plot(result, arguments.plot)
    rows = _convert_counts(result).reset_index()
    if "out" in arguments:
        write_table(rows, arguments.out, table.format)
    if arguments.json:
        print_table(rows, as_json=True)
        return
    print(_format_summary(auditor, result))
    if len(rows) > MAX_PRINTED_ROWS:
        print(f"The first {MAX_PRINTED_ROWS} follow; --out and --json list all.")
    print_table(rows.head(MAX_PRINTED_ROWS), as_json=False)


def _select_options(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in names if name in arguments}


def _validate_arguments(arguments: argparse.Namespace) -> None:
    if "label" not in arguments:
        raise InputError("--data needs --label, the column that marks anomalies")
    if arguments.initial is not None:
        raise InputError("--initial cannot be used with --data, whose normal rows are counted")
    if ("anomaly" in arguments) != ("poison_out" in arguments):
        raise InputError("--anomaly and --poison-out must be given together")
    outputs = [
        ("--out", getattr(arguments, "out", None), OUTPUT_SUFFIXES),
        ("--poison-out", getattr(arguments, "poison_out", None), OUTPUT_SUFFIXES),
        ("--plot", getattr(arguments, "plot", None), PLOT_SUFFIXES),
    ]
    validate_outputs(outputs, [arguments.data])


def _read_labelled_rows(
    table: Table, arguments: argparse.Namespace
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the features of the normal rows and of the anomalies, indexed by row number."""
    label = table.find_column("--label", arguments.label)
    columns = _select_feature_columns(table, arguments, label)
    if "normal" in arguments:
        values, positions = _read_numbers(table, columns, label)
        is_normal = _match_labels(table, label, positions, arguments.normal)
    else:
        values, positions = _read_numbers(table, [*columns, label], label)
        values, labels = values[:, :-1], values[:, -1]
        is_normal = labels == 0
        for index in np.flatnonzero(~is_normal & (labels != 1))[:1]:
            (row,) = table.get_row_labels([positions[index]])
            name = table.header[label]
            raise InputError(f"row {row}: {name!r} is {labels[index]:g}; {LABEL_HINT}")
    if is_normal.all() or not is_normal.any():
        missing = "anomalies" if is_normal.all() else "normal rows"
        raise InputError(f"{table.header[label]!r} marks no {missing}; expected both classes")

    names = [table.header[column] for column in columns]
    if "features" not in arguments:
        _validate_no_identifiers(values, names)
    rows = pd.Index(table.get_row_labels(positions[~is_normal]), name="row")
    anomalies, normal_count = pd.DataFrame(values[~is_normal], rows, names), is_normal.sum()
    # Compacting each column in place avoids a second copy of the table.
    for column in values.T:
        column[:normal_count] = column[is_normal]
    return pd.DataFrame(values[:normal_count], columns=names, copy=False), anomalies


def _validate_no_identifiers(values: FloatArray, names: list[str]) -> None:
    """Raise if a column is named "id" or counts the rows, which would distort every distance."""
    for name, column in zip(names, values.T, strict=True):
        # The first rows rule out most columns cheaply.
        is_counter = len(column) >= MIN_COUNTER_ROWS and all(
            (np.diff(cells) > 0).all() and (cells % 1 == 0).all()
            for cells in (column[:MIN_COUNTER_ROWS], column)
        )
        if is_counter or normalize_name(name) == "id":
            raise InputError(
                f"column {name!r} looks like a row identifier or a timestamp; omit it with "
                "--ignore, or list the features with --features"
            )


def _read_numbers(table: Table, columns: list[int], label: int) -> tuple[FloatArray, IntArray]:
    """Return `read_matrix(table, columns)`, and add the option that helps to its error."""
    try:
        return read_matrix(table, columns)
    except InputError as error:
        if INVALID_NUMBER not in str(error):
            raise
        is_label = f": {table.header[label]!r} is " in str(error)
        hint = LABEL_HINT if is_label else "--ignore omits a column that is not a feature"
        raise InputError(f"{error}; {hint}") from None


def _select_feature_columns(table: Table, arguments: argparse.Namespace, label: int) -> list[int]:
    excluded = {label} | {
        table.find_column("--ignore", x) for x in getattr(arguments, "ignore", ())
    }
    if "features" in arguments:
        columns = [table.find_column("--features", name) for name in arguments.features]
    else:
        # pandas saves an index as a column without a name, or names it in Parquet's metadata.
        index_names = (table.format.pandas_metadata or {}).get("index_columns", ())
        index_names = [x["name"] if isinstance(x, dict) else x for x in index_names]
        columns = [
            column
            for column, name in enumerate(table.header)
            if name.strip() not in ("", "Unnamed: 0", *index_names)
        ]
    if columns := [column for column in dict.fromkeys(columns) if column not in excluded]:
        return columns
    raise InputError("the table has no feature columns; expected one besides --label and --ignore")


def _match_labels(table: Table, column: int, positions: IntArray, normal: str) -> BoolArray:
    """Return whether each row's label equals `normal`, as a number or as text in any case."""

    def parse_label(cell: object) -> object:
        text = "" if cell is None else normalize_name(cell)
        with suppress(ValueError):
            return float(text) if text != "nan" else ""
        return text

    blocks = table.iterate_blocks([column])
    cells = pl.concat([block.cells[str(column)].cast(pl.String) for block in blocks])[positions]
    cells = cells.fill_null("")
    labels = {cell: parse_label(cell) for cell in cells.unique(maintain_order=True)}
    for index in cells.is_in([x for x in labels if labels[x] == ""]).arg_true()[:1]:
        (row,) = table.get_row_labels([positions[index]])
        raise InputError(f"row {row}: {table.header[column]!r} is missing")
    if matches := [cell for cell, label in labels.items() if label == parse_label(normal)]:
        return cells.is_in(matches).to_numpy()
    raise make_unknown_name_error("--normal label", normal, format_texts(labels))


def _convert_counts(result: pd.DataFrame) -> pd.DataFrame:
    """Return `result` with infinite counts missing, and the others as integers if they all fit."""
    counts = result["point_count"].where(np.isfinite)
    return result.assign(point_count=counts if counts.max() > 2**53 else counts.astype("Int64"))


def _format_summary(auditor: DetectorAuditor, result: pd.DataFrame) -> str:
    rejected = result[result["distance"] > 0].sort_values("point_count")
    summary = (
        f"Fitted to {auditor.row_count:,} normal rows of {len(auditor.scale):,} features, with "
        f"radius {auditor.radius:.6g}, the detector rejects {len(rejected):,} of {len(result):,} "
        "anomalies."
    )
    if rejected.empty:
        return summary
    median = rejected.iloc[(len(rejected) - 1) // 2]
    count = median["point_count"]
    if np.isinf(count):
        return f"{summary}\nThe median of those is {median['status']}."
    amount = f"{count:,.0f}" if count < 2**53 else f"{count:.3g}"
    return f"{summary}\nThe median of those needs {amount} poison points ({median['status']})."


def _save_plot(result: pd.DataFrame, path: Path) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    from poisonlab.presentation.style import STYLE, save_figure

    with mpl.rc_context(STYLE):  # type: ignore[arg-type]
        figure = Figure()
        plot_admitted_share(result, figure.subplots())
        save_figure(figure, path)
