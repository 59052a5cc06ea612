"""Every small case, evaluated in exact fractions. Nothing here uses a formula from the sources."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import count
from typing import NamedTuple

Schedule = tuple[int, ...]


class Optimum(NamedTuple):
    distance: Fraction
    schedules: tuple[Schedule, ...]


def iterate_schedules(budget: int, rounds: int) -> Iterator[Schedule]:
    """Yield every schedule of `rounds` entries whose sum is at most `budget`."""
    if rounds == 0:
        yield ()
        return
    for first in range(budget + 1):
        for rest in iterate_schedules(budget - first, rounds - 1):
            yield (first, *rest)


@cache
def evaluate_schedule(initial: int, schedule: Schedule) -> Fraction:
    """Return the mean of N points at 0 and each round's points, at the previous mean plus 1."""
    if not any(schedule):
        return Fraction(0)
    *earlier, added = schedule
    mass, centre = initial + sum(earlier), evaluate_schedule(initial, schedule[:-1])
    return (mass * centre + added * (centre + 1)) / (mass + added)


@cache
def enumerate_optimum(initial: int, budget: int, rounds: int) -> Optimum:
    """Return the greatest distance, and every schedule that reaches it."""
    schedules = iterate_schedules(budget, rounds)
    distances = {schedule: evaluate_schedule(initial, schedule) for schedule in schedules}
    best = max(distances.values())
    return Optimum(best, tuple(schedule for schedule, d in distances.items() if d == best))


def remove_zeros(schedule: Schedule) -> Schedule:
    return tuple(points for points in schedule if points)


def iterate_traffic_moments(
    n: int, nu: Fraction, innocent: Sequence[Fraction], alpha: Fraction | None
) -> Iterator[tuple[int, Fraction, Fraction]]:
    """Yield i = 1, 2, … with the mean and variance of an average-out centre on the line.

    With a cap `alpha`, this is Kloft and Laskov's Axiom 10; with None, it is their Axiom 6.
    """
    distribution = {Fraction(0): Fraction(1)}
    for i in count(1):
        successors: dict[Fraction, Fraction] = defaultdict(Fraction)
        for c, probability in distribution.items():
            rejected = [] if alpha is None else [x for x in innocent if abs(x - c) > 1]
            if alpha is not None and len(rejected) > alpha * len(innocent):
                successors[Fraction(0)] += probability
                continue
            successors[c + Fraction(1, n)] += probability * nu
            for x in innocent:
                successor = c if x in rejected else c + (x - c) / n
                successors[successor] += probability * (1 - nu) / len(innocent)
        distribution = successors
        mean = sum((p * c for c, p in distribution.items()), Fraction(0))
        yield i, mean, sum(p * c**2 for c, p in distribution.items()) - mean**2
