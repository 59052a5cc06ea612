"""Side-by-side timing. Each topic is a module whose `run_benchmarks` yields comparisons."""

from collections.abc import Callable
from dataclasses import dataclass
from timeit import repeat


@dataclass(frozen=True)
class Comparison:
    """The time of one job in poisonlab and in a baseline. `goal` is the minimum accepted ratio."""

    job: str
    seconds: float
    baseline: str
    baseline_seconds: float
    goal: float | None = None

    @property
    def ratio(self) -> float:
        return self.baseline_seconds / self.seconds


def measure_seconds(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum time of `repeats` calls, which excludes compilation and most noise."""
    return min(repeat(function, number=1, repeat=repeats))
