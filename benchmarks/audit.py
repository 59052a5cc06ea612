"""Whole audits of synthetic logs, beside the time that other tools take only to summarise them."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.timing import Comparison, measure_seconds
from poisonlab.auditing import audit_all

ROW_COUNT, ARM_COUNT = 10**7, 20
# The child reports its own peak: `ru_maxrss` would include that of the parent before the fork.
MEMORY_SCRIPT = """
import re, sys
from pathlib import Path
from poisonlab.cli import main
assert main(["audit", sys.argv[1], "--learner=ucb"]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def make_events(is_binary: bool) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    arms = rng.integers(ARM_COUNT, size=ROW_COUNT)
    means = rng.uniform(0.02, 0.06, ARM_COUNT)[arms]
    rewards = rng.binomial(1, means) if is_binary else rng.normal(means).round(6)
    ids = pl.Series([f"variant_{arm:02}" for arm in range(ARM_COUNT)])
    return pl.DataFrame({"t": np.arange(ROW_COUNT), "arm": ids.gather(arms), "reward": rewards})


def group_with_polars(path: Path) -> pl.DataFrame:
    query = pl.scan_csv(path).group_by("arm").agg(pl.len(), pl.col("reward").sum())
    return query.collect(engine="streaming")


def run_benchmarks() -> Iterator[Comparison]:
    with TemporaryDirectory() as directory:
        path = Path(directory) / "log.csv"
        for is_binary in (True, False):
            make_events(is_binary).write_csv(path)
            yield Comparison(
                f"audit a CSV of 10⁷ {'clicks' if is_binary else 'real rewards'}, text ids, ucb",
                measure_seconds(partial(audit_all, path, "ucb"), repeats=5),
                "a Polars streaming group-by",
                measure_seconds(partial(group_with_polars, path), repeats=5),
                goal=0.9,
            )


def list_remarks() -> Iterator[str]:
    """Yield the command's peak memory, which only Linux reports in this way."""
    if sys.platform != "linux":
        return
    events, peaks = make_events(is_binary=True), []
    with TemporaryDirectory() as directory:
        path = Path(directory) / "log.csv"
        for repeat_count in (1, 10):
            pl.concat([events.lazy()] * repeat_count).sink_csv(path)
            output = subprocess.check_output(
                [sys.executable, "-c", MEMORY_SCRIPT, path], stderr=subprocess.DEVNULL
            )
            peaks.append(int(output.split()[-1]) * 1024 / 1e6)
    yield "`poisonlab audit` peaks at {:.0f} MB on 10⁷ rows and {:.0f} MB on 10⁸.".format(*peaks)
