"""The probability that each arm's draw is the largest: ∫ f_a(x) Π_{b≠a} F_b(x) dx.

The largest draw is above the highest of the arms' lower limits. An arm whose density still changes
at a distance d above that point is itself at least d wide, so panels that grow geometrically from
there resolve every arm, however much their widths differ.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.polynomial import legendre

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.beta_argmax import NODES, ORDER, TAIL_WEIGHTS, TO_COEFFICIENTS, WEIGHTS
from poisonlab.offline.posteriors import Posterior
from poisonlab.offline.root_finding import iterate_chunks
from poisonlab.offline.rules import ArrayBatch

# In units of the length scale of the arms that the panel covers.
MAX_PANEL_WIDTH = 5.0


@dataclass(frozen=True)
class _Grid(ArrayBatch):
    """For each log, x = start + scale · (eᵘ − 1), with u in equal panels from 0 to `end`."""

    start: FloatArray
    scale: FloatArray
    end: FloatArray
    panel_counts: IntArray

    @classmethod
    def from_posterior(cls, posterior: Posterior) -> Self:
        lower, upper = posterior.compute_support()
        start = lower.max(axis=1)
        extent = upper - start[:, None]
        scale = np.where(extent > 0, upper - lower, np.inf).min(axis=1)
        end = np.log1p(extent.max(axis=1) / scale)
        resolution = (extent + scale[:, None]) / posterior.compute_length_scale()
        resolution = np.where(extent > 0, resolution, 0).max(axis=1)
        # The largest of many draws is more concentrated than any one of them.
        concentration = np.sqrt(np.maximum(np.log(lower.shape[1]) / 2, 1))
        panel_counts = np.ceil(end * resolution * concentration / MAX_PANEL_WIDTH).astype(int)
        return cls(start, scale, end, panel_counts)

    def compute_mass(self, posterior: Posterior, panel_count: int) -> FloatArray:
        """Return density · dx, with axes (log, arm, panel, node)."""
        unit_nodes = (np.arange(panel_count)[:, None] + (NODES + 1) / 2).ravel() / panel_count
        offset = self.scale[:, None] * np.expm1(self.end[:, None] * unit_nodes)
        dx = (offset + self.scale[:, None]) * self.end[:, None] / (2 * panel_count)
        mass = posterior.compute_density(self.start[:, None] + offset) * dx[:, None]
        return mass.reshape(len(dx), -1, panel_count, ORDER)


def compute_largest_draw_probabilities(posterior: Posterior) -> FloatArray:
    """Return the probability that each arm of each log draws the largest value."""
    grid = _Grid.from_posterior(posterior)
    probabilities = np.empty(posterior.compute_length_scale().shape)
    for panel_count in np.unique(grid.panel_counts):
        group = np.flatnonzero(grid.panel_counts == panel_count)
        for chunk in iterate_chunks(len(group), probabilities.shape[1] * panel_count * ORDER):
            logs = group[chunk]
            mass = grid[logs].compute_mass(posterior[logs], panel_count)
            cdf = _integrate_cdf(mass)
            max_cdf = cdf.prod(axis=1, keepdims=True) * WEIGHTS
            probabilities[logs] = (mass / cdf * max_cdf).sum(axis=(2, 3))
    return np.clip(probabilities, 0, 1)


def _integrate_cdf(mass: FloatArray) -> FloatArray:
    flat = mass.reshape(-1, ORDER)
    in_panel = (flat @ WEIGHTS).reshape(mass.shape[:-1])
    after_panel = in_panel.sum(axis=2, keepdims=True) - in_panel.cumsum(axis=2)
    cdf = (1 - after_panel)[..., None] - (flat @ TAIL_WEIGHTS).reshape(mass.shape)
    return np.maximum(cdf, 1e-100, out=cdf)


class LargestDraw:
    """The distribution of one log's largest draw, tabulated once for use by many targets.

    Args:
        posterior: The draws of the log's arms, in one row.
    """

    def __init__(self, posterior: Posterior) -> None:
        self.arms, grid = posterior[0], _Grid.from_posterior(posterior)
        self.start, self.scale = grid.start[0], grid.scale[0]
        # Interpolation needs narrower panels than integration for the same accuracy.
        panel_count = int(1.5 * grid.panel_counts[0])
        self.panel_width = grid.end[0] / panel_count
        u = self.panel_width * np.arange(panel_count + 1)
        self.edges = self.start + self.scale * np.expm1(u)
        lower_limits, self.upper_limits = self.arms.compute_support()
        # Arms with equal supports have equal posteriors, which are common among small counts.
        supports = self.upper_limits + 1j * lower_limits
        _, arms, counts = np.unique(supports, return_index=True, return_counts=True)
        is_active = self.upper_limits[arms] > self.start
        arms, counts = arms[is_active], counts[is_active]
        cdf = np.ones((panel_count, ORDER))
        for chunk in iterate_chunks(len(arms), cdf.size):
            mass = grid.compute_mass(posterior[:, arms[chunk]], panel_count)
            factors, is_repeated = _integrate_cdf(mass)[0], counts[chunk] > 1
            factors[is_repeated] **= counts[chunk][is_repeated, None, None]
            cdf *= factors.prod(axis=0)
        self.coefficients = TO_COEFFICIENTS @ cdf.T

    def compute_win_probabilities(self, arms: IntArray, replacements: Posterior) -> FloatArray:
        """Return the probability of each arm if it alone draws from its replacement instead.

        A replacement must not be stochastically below the arm's own draw.
        """
        lower, upper = replacements.compute_support()
        upper = np.clip(upper, self.start, self.edges[-1])[:, None]
        lower = np.clip(lower[:, None], self.start, upper)
        widths = (upper - lower)[:, 0] / replacements.compute_length_scale()
        fractions = np.linspace(0, 1, 2 + int(widths.max() / MAX_PANEL_WIDTH))
        # The union of both sets of panel edges resolves both factors of the integrand.
        edges = np.hstack([lower + (upper - lower) * fractions, np.clip(self.edges, lower, upper)])
        edges.sort(axis=1)
        rows, columns = np.nonzero(np.diff(edges, axis=1))
        half_widths = (edges[rows, columns + 1] - edges[rows, columns]) / 2
        x = edges[rows, columns, None] + half_widths[:, None] * (NODES + 1)

        u = np.log1p((x - self.start) / self.scale) / self.panel_width
        panels = np.minimum(u[:, [ORDER // 2]].astype(int), len(self.edges) - 2)
        cdf = legendre.legval(2 * (u - panels) - 1, self.coefficients[:, panels], tensor=False)
        # Divide out the arm's own factor, where it differs from 1.
        overlap = np.flatnonzero(x[:, 0] < self.upper_limits[arms[rows]])
        own_cdf = self.arms[arms[rows[overlap]], None].compute_cdf(x[overlap])
        cdf[overlap] /= np.maximum(own_cdf, 1e-100)
        density = replacements[rows, None].compute_density(x)[:, 0]
        losses = half_widths * ((density * (1 - np.clip(cdf, 0, 1))) @ WEIGHTS)
        losses = np.bincount(rows, losses, len(arms)) + replacements.compute_cdf(self.start)
        return np.clip(1 - losses, 0, 1)
