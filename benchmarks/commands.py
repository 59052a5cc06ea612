"""Whole processes: a small command, a small study, and the workflow with an empty compile cache."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks import cpp
from benchmarks.timing import Comparison, measure_seconds

POISONLAB = (sys.executable, "-m", "poisonlab")
_peak_megabytes: list[float] = []


def measure_process(*command: str, repeats: int = 1, **variables: str) -> float:
    def run_process() -> None:
        subprocess.run(command, check=True, capture_output=True, env=os.environ | variables)

    return measure_seconds(run_process, repeats)


def measure_study() -> float:
    """Return the time of the study that `poisonlab init` writes, in a new directory."""
    with TemporaryDirectory() as directory:
        measure_process(*POISONLAB, "init", directory)
        options = ("--configfile", f"{directory}/study.yaml", "--cores", "2")
        return measure_process(*POISONLAB, "reproduce", directory, "margin_sweep", *options)


def run_benchmarks() -> Iterator[Comparison]:
    # Numba loads its registries before it runs any function, cached or not.
    code = "import pandas, numba.core.registry as r; r.cpu_target.target_context.refresh()"
    baseline = "starting Numba and pandas", measure_process(sys.executable, "-c", code, repeats=5)
    command = (*POISONLAB, "simulate", "--attack", "ace", "--horizon", "1000")
    yield Comparison(
        "A small `poisonlab simulate`", measure_process(*command, repeats=5), *baseline
    )

    # The first run fills the compile cache.
    study_seconds = min(measure_study() for _ in range(2))
    yield Comparison("The study of `poisonlab init` on two cores", study_seconds, *baseline)

    # The paper's online experiments have 1.8·10⁸ rounds. Each goal is a multiple of the C++ loop's
    # time for them.
    cpp_seconds = 18 * cpp.time_plain_loop("ucb", [1, 0], 0.1, 10**5, 100)
    for target, factor in (("paper", 3), ("all", 34)):
        with TemporaryDirectory() as directory:
            command = (*POISONLAB, "reproduce", directory, target, "--cores", "2")
            seconds = measure_process(*command, NUMBA_CACHE_DIR=f"{directory}/numba")
            for file in Path(directory, "results/benchmarks").rglob("*.tsv"):
                _peak_megabytes.append(pd.read_csv(file, sep="\t", na_values="-").max_rss.max())
        job = f"`snakemake {target}` on two cores, from cold"
        yield Comparison(job, seconds, f"{cpp.NAME}, 1.8·10⁸ rounds", cpp_seconds, 1 / factor)


def list_remarks() -> Iterator[str]:
    yield f"The workflow's largest job peaks at {pd.Series(_peak_megabytes).max():.0f} MB."
