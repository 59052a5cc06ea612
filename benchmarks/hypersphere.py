"""The hypersphere attacks against dynamic programs and CVXPY, and the audit against a read."""

import io
import math
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numba
import numpy as np
import polars as pl
from scipy.special import chdtri

from benchmarks.timing import Comparison, measure_seconds
from poisonlab.cli import main
from poisonlab.hypersphere import CentroidDetector, greedy_attack, optimal_attack
from poisonlab.hypersphere.nearest_out import NearestOutSolver
from poisonlab.hypersphere.theorems.programs import solve_nearest_out_step


@numba.njit(error_model="numpy")
def solve_layered(initial: int, budget: int, rounds: int) -> float:
    """Compute F_t(b) = max over a ≤ b of F_{t−1}(a) + 1 − a/b in O(TM), with an upper hull."""
    mass = initial + np.arange(budget + 1.0)
    best, x, y = 1 - initial / mass, np.empty_like(mass), np.empty_like(mass)
    for _ in range(rounds - 1):
        first, last = 0, -1
        for k, b in enumerate(mass):
            while last > first and (
                (best[k] - y[last]) * (x[last] - x[last - 1])
                >= (y[last] - y[last - 1]) * (b - x[last])
            ):
                last -= 1
            last += 1
            x[last], y[last] = b, best[k]
            while last > first and (y[first + 1] - y[first]) * b >= x[first + 1] - x[first]:
                first += 1
            best[k] = y[first] + 1 - x[first] / b
    return best[-1]


def compare_optimal_attack(initial: int, budget: int, rounds: int) -> Comparison:
    problem = initial, budget, rounds
    if not math.isclose(optimal_attack(*problem).distance, solve_layered(*problem), rel_tol=1e-10):
        raise RuntimeError(f"optimal_attack{problem} disagrees with the dynamic program")
    return Comparison(
        "Optimal attack, N = {:,}, M = {:,}, T = {:,}".format(*problem),
        measure_seconds(partial(optimal_attack, *problem)),
        "O(TM) dynamic program, compiled",
        measure_seconds(partial(solve_layered, *problem), repeats=1),
        goal=2,
    )


def compare_nearest_out_step(dimension: int) -> Comparison:
    """Time a step with no multipliers from earlier steps, which is our slowest case."""
    direction, points = np.eye(dimension)[0], np.random.default_rng(0).normal(size=(100, dimension))
    detector = CentroidDetector.fit(
        points, chdtri(dimension, 0.001) ** 0.5, replacement="nearest-out"
    )
    greedy_attack(detector, 1e6 * direction, [1] * 200)
    gains = [NearestOutSolver(detector).find_optimal_step(direction).gain]
    baseline = measure_seconds(
        lambda: gains.append(solve_nearest_out_step(detector, direction, prune=False)), 1
    )
    if not math.isclose(*gains, abs_tol=1e-6):
        raise RuntimeError(f"the step disagrees with CVXPY at dimension={dimension}: {gains}")
    return Comparison(
        f"A step against nearest-out, n = 100, d = {dimension}",
        measure_seconds(lambda: NearestOutSolver(detector).find_next_step(direction)),
        "CVXPY over all cells, compiled once",
        baseline,
        goal=50,
    )


def compare_audits() -> Iterator[Comparison]:
    values = np.random.default_rng(0).normal(size=(50, 10**6))
    is_anomaly = np.arange(10**6) % 100 == 0
    values[:, is_anomaly] *= 3
    table = pl.DataFrame(values, orient="col").with_columns(label=is_anomaly.astype(int))

    def run_audit(path: Path) -> None:
        with redirect_stdout(io.StringIO()):
            if main(["hypersphere", "--data", str(path), "--label", "label", "--standardise"]):
                raise RuntimeError(f"the audit of {path} failed")

    with TemporaryDirectory() as directory:
        paths = Path(directory, "data.csv"), Path(directory, "data.parquet")
        table.write_csv(paths[0], float_precision=6)
        table.write_parquet(paths[1])
        del table, values
        for path, name, read in zip(
            paths, ["CSV", "Parquet"], [pl.read_csv, pl.read_parquet], strict=True
        ):
            yield Comparison(
                f"Detector audit, {name}, 1,000,000 × 50 with 10,000 anomalies",
                measure_seconds(partial(run_audit, path)),
                "reading it into an array with Polars",
                measure_seconds(lambda read=read, path=path: read(path).to_numpy()),
                goal=0.5,
            )


def run_benchmarks() -> Iterator[Comparison]:
    yield compare_optimal_attack(100, 10**6, 1000)
    yield Comparison(
        "Optimal attack, N = 100, M = 1,000,000,000, T = 100",
        measure_seconds(partial(optimal_attack, 100, 10**9, 100)),
        "a limit of one second",
        1.0,
        goal=1,
    )
    yield from map(compare_nearest_out_step, (2, 100))
    yield from compare_audits()
