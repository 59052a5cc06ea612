"""Simulate a bandit learner under an attack.

Prints means over the trials at each power of ten. --json and --out give every trial.
"""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonlab.cli.options import add_json_option, add_plugin_option, parse_number
from poisonlab.cli.output import print_table

if TYPE_CHECKING:
    import pandas as pd

    from poisonlab.bandits.rewards import RewardModel

_RUN_OPTIONS = [
    "learner",
    "attack",
    "defence",
    "horizon",
    "target",
    "seed",
    "budget",
    "bounds",
    "first_pulls",
    "corruption_probability",
    "batch_size",
    "ties",
    "strict",
]


def configure(parser: argparse.ArgumentParser) -> None:
    add, flag = parser.add_argument, argparse.BooleanOptionalAction
    add("--arms", help="gaussian (default), bernoulli, empirical (with --log) or a plug-in's spec")
    add("--means", type=float, nargs="+", metavar="MEAN", help="default: 1 0")
    add("--sigma", type=float, nargs="+", help="one, or one per Gaussian arm (default: 0.1)")
    add("--log", type=Path, metavar="FILE", help="the arm and reward columns of empirical arms")
    add("--learner", default="ucb", help="name:key=value,…; see `poisonlab list` (default: ucb)")
    add("--attack", default="none", help="a spec, as for --learner (default: none)")
    add("--defence", action="append", help="a spec; repeat it to stack defences (default: none)")
    add("--target", help="the arm to promote: from 0, or a label in --log (default: the last)")
    add(
        "--horizon",
        type=parse_number,
        default=10**5,
        help="rounds, up to 1e12, or 1e15 for Gaussian arms (default: 1e5)",
    )
    add("--trials", type=parse_number, default=100, help="default: 100")
    add("--seed", type=parse_number, default=0, help="default: 0")
    add("--budget", type=float, help="the maximum cost of the attack in a trial")
    add("--bounds", type=float, nargs=2, metavar=("LOW", "HIGH"), help="of the attack's rewards")
    add("--first-pulls", action=flag, help="whether the attack may alter each arm's first pull")
    add(
        "--corruption-probability",
        type=float,
        default=1.0,
        metavar="P",
        help="the probability that the attack can act in a round (default: 1)",
    )
    add("--batch-size", type=parse_number, default=1, help="rounds between updates (default: 1)")
    add("--history", type=Path, metavar="FILE", help="a log that replaces the first pulls")
    add("--ties", choices=["random", "first"], default="random", help="default: random")
    add("--strict", action=flag, default=True, help="reject rewards outside an assumed range")
    add("--leap", action=flag, default=True, help="replace runs of rounds by single draws")
    add("--max-steps", type=parse_number, help="stop a trial after this many rounds and leaps")
    add("--workers", type=parse_number, help="threads (default: every core)")
    add_output = parser.add_mutually_exclusive_group().add_argument
    output: dict[str, Any] = {"type": _parse_table_path, "metavar": "FILE"}
    add_output("--out", **output, help="write every trial as .csv or .parquet")
    add_output("--record", **output, help="write the log of trial 0 instead")
    add_plugin_option(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    from poisonlab import load_plugin, record, simulate
    from poisonlab.bandits.inputs import read_log
    from poisonlab.io.atomic import validate_output_path

    if output_path := arguments.record or arguments.out:
        input_paths = filter(None, [*arguments.plugin, arguments.history, arguments.log])
        validate_output_path("--record" if arguments.record else "--out", output_path, input_paths)
    for path in arguments.plugin:
        load_plugin(path)
    arms = _make_arms(arguments)
    options = {name: getattr(arguments, name) for name in _RUN_OPTIONS}
    if arguments.target is not None and arguments.target not in arms.labels:
        with suppress(ValueError):  # `simulate` names an invalid target.
            options["target"] = parse_number(arguments.target)
    options["history"] = arguments.history and read_log(arguments.history)
    if arguments.record:
        table = record(arms, **options)
        summary = table.groupby("arm", as_index=False).reward.agg(pulls="size", mean_reward="mean")
    else:
        for name in ("trials", "leap", "max_steps", "workers"):
            options[name] = getattr(arguments, name)
        table = simulate(arms, **options)
        summary = table if arguments.json else _summarize_runs(table)
    if output_path:
        _write_table(table, output_path)
    if caveat := table.attrs.get("caveat"):
        print(f"Outside its assumptions: {caveat}.", file=sys.stderr)
    print_table(summary, arguments.json)


def _make_arms(arguments: argparse.Namespace) -> RewardModel:
    from poisonlab.bandits.inputs import read_log
    from poisonlab.bandits.rewards import make_reward_model

    model = arguments.arms or ("empirical" if arguments.log else "gaussian")
    means = arguments.means or (None if model == "empirical" else [1.0, 0.0])
    sigma = arguments.sigma or ([0.1] if model == "gaussian" else [None])
    log = arguments.log and read_log(arguments.log)
    return make_reward_model(model, means, sigma[0] if len(sigma) == 1 else sigma, log)


def _parse_table_path(text: str) -> Path:
    path = Path(text)
    if path.suffix not in (".csv", ".parquet"):
        raise argparse.ArgumentTypeError(f"{text!r} must end in .csv or .parquet")
    return path


def _write_table(table: pd.DataFrame, path: Path) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    from poisonlab.io.atomic import write_atomically

    arrow_table = pa.Table.from_pandas(table, preserve_index=False)
    with write_atomically(path) as temporary_path:
        if path.suffix == ".csv":
            csv.write_csv(arrow_table, temporary_path, csv.WriteOptions(quoting_header="none"))
        else:
            parquet.write_table(arrow_table, temporary_path)


def _summarize_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the means over trials. They are missing at a round that some trial did not reach."""
    runs = runs[runs.t.isin([*(10**power for power in range(1, 16)), runs.t.max()])]
    runs = runs.assign(target_share=runs.target_pulls / runs.t)
    columns = {"cost": ("cost", "mean"), "median_cost": ("cost", "median")}
    for name in ("target_pulls", "target_share", "regret", "verifications", "injection_count"):
        if name in runs:
            columns[name] = (name, "mean")
    if "alarm" in runs:
        columns["alarmed_trials"] = ("alarm", "count")
    summary = runs.groupby("t").agg(**columns)
    if "capped" in runs:
        # Leaving the capped trials out would bias the means as much as counting them.
        capped_count = runs.groupby("t").capped.sum()
        summary = summary.mask(capped_count > 0, axis="index").assign(capped_trials=capped_count)
    return summary.reset_index()
