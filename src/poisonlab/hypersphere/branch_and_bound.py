"""The optimal path by a pruned dynamic program, whose cost depends on T and hardly on M.

The loss of a prefix is the relaxed bound of the whole problem, less the prefix's distance and the
relaxed bound of the remaining rounds. It never decreases along a path, so a prefix whose loss
reaches that of the incumbent (the best complete path so far) is pruned.
"""

import math

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.hypersphere.bounds import compute_relaxed_bound, compute_relaxed_totals
from poisonlab.hypersphere.candidates import compute_max_deviation


def find_path_by_layers(initial: int, budget: int, rounds: int) -> IntArray:
    """Return the cumulative totals 0, …, M of an optimal schedule, for N > 0 and 1 < T < M."""
    final = initial + budget
    # A smaller improvement would not change the distance as a float.
    tolerance = math.ulp(compute_relaxed_bound(initial, budget, rounds)) / 8
    masses, losses = np.array([initial]), np.zeros(1)
    # For each layer, its masses and the index of each one's predecessor in the layer before.
    layers = [(masses, np.zeros(1, np.int64))]
    incumbent_loss = math.inf

    for remaining in range(rounds, 0, -1):
        best = int(losses.argmin())
        suffix, suffix_loss = _round_geometric_path(int(masses[best]), final, remaining)
        if losses[best] + suffix_loss < incumbent_loss:
            incumbent_loss = losses[best] + suffix_loss
            incumbent = len(layers) - 1, best, suffix
        if remaining == 1:
            break

        slack = incumbent_loss - tolerance - losses
        rates = np.log1p((final - masses) / masses) / remaining
        lows, highs = _bound_next_round(layers, rates, slack, remaining)
        highs = np.minimum(highs, final - masses - (remaining - 1))
        counts = np.where(slack > 0, np.maximum(highs - lows + 1, 0), 0)
        parents = np.repeat(np.arange(len(masses)), counts)
        added = np.arange(len(parents)) + (lows + counts - counts.cumsum())[parents]

        y = np.log1p(added / masses[parents]) - rates[parents]
        phi_sum = _compute_phi(y) + (remaining - 1) * _compute_phi(-y / (remaining - 1))
        masses = masses[parents] + added
        losses = losses[parents] + np.exp(-rates)[parents] * phi_sum

        # Keep the least loss of each mass.
        order = np.flatnonzero(losses < incumbent_loss - tolerance)
        if not len(order):
            break
        order = order[np.lexsort((losses[order], masses[order]))]
        order = order[np.diff(masses[order], prepend=0) > 0]
        masses, losses = masses[order], losses[order]
        layers.append((masses, parents[order]))

    depth, index, suffix = incumbent
    prefix = []
    for layer_masses, layer_parents in layers[depth::-1]:
        prefix.append(layer_masses[index])
        index = layer_parents[index]
    return np.concatenate([prefix[::-1], suffix[1:]]) - initial


def _compute_phi(y: FloatArray) -> FloatArray:
    return np.expm1(-y) + y


def _round_geometric_path(mass: int, final: int, rounds: int) -> tuple[IntArray, float]:
    """Return integer masses from `mass` to `final` that are nearly geometric, and their loss."""
    totals = np.rint(compute_relaxed_totals(mass, final - mass, rounds)).astype(np.int64)
    # The totals are convex in t, so this gives every round at least one point.
    path = mass + np.maximum(totals, np.arange(rounds + 1))
    rate = math.log1p((final - mass) / mass) / rounds
    y = np.log1p(np.diff(path) / path[:-1]) - rate
    return path, math.exp(-rate) * _compute_phi(y).sum()


def _bound_next_round(
    layers: list[tuple[IntArray, IntArray]], rates: FloatArray, slack: FloatArray, remaining: int
) -> tuple[IntArray, IntArray]:
    """Return the least and greatest α of the next round, for each mass of the last layer."""
    masses, parents = layers[-1]
    deviation = compute_max_deviation(slack.clip(0) * np.exp(rates), 1, remaining)
    deviation = np.minimum(deviation, rates * remaining)
    lows, highs = masses * np.expm1(rates - deviation), masses * np.expm1(rates + deviation)
    if len(layers) > 1:
        # In an optimal p, a, b, moving a by one does not help: a(a−1) ≤ pb ≤ a(a+1).
        previous = layers[-2][0][parents]
        lows = np.maximum(lows, masses / previous * (masses - previous - 1))
        highs = np.minimum(highs, masses / previous * (masses - previous + 1))
    return np.floor(lows).clip(1).astype(np.int64), np.ceil(highs.clip(0, 2.0**53)).astype(np.int64)
