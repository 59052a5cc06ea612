"""`python -m benchmarks [TOPIC ...]` prints the table in docs/performance.md."""

import pkgutil
import sys
from importlib import import_module

import benchmarks
from benchmarks.timing import Comparison


def format_number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.12g}"


def format_duration(seconds: float) -> str:
    return f"{format_number(seconds * 1000)} ms" if seconds < 1 else f"{format_number(seconds)} s"


def format_row(comparison: Comparison) -> str:
    goal = ""
    if comparison.goal is not None:
        goal = format_number(comparison.goal) + " **missed**" * (comparison.ratio < comparison.goal)
    cells = (
        comparison.job,
        format_duration(comparison.seconds),
        comparison.baseline,
        format_duration(comparison.baseline_seconds),
        format_number(comparison.ratio),
        goal,
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    names = sys.argv[1:] or [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    modules = [import_module(f"benchmarks.{name}") for name in names if name != "__main__"]
    topics = [module for module in modules if hasattr(module, "run_benchmarks")]
    print("| Job | Time | Baseline | Its time | Ratio | Goal |\n|---|--:|---|--:|--:|--:|")
    for topic in topics:
        for comparison in topic.run_benchmarks():
            print(format_row(comparison), flush=True)
    print()
    for topic in topics:
        for remark in getattr(topic, "list_remarks", list)():
            print(remark)


if __name__ == "__main__":
    main()
