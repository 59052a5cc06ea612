"""The probability that each of K independent normal draws is the largest, in O(K).

p_a = ∫ φ_a(x) Π_{b≠a} Φ_b(x) dx, by Gauss–Legendre quadrature on panels that widen as the
narrower normals fall behind. The absolute error of a probability is below 10⁻⁹.
"""

import math

import numpy as np
from numpy.polynomial import hermite_e, legendre

from poisonlab.array_types import FloatArray

# Φ(−7.5) is 3·10⁻¹⁴.
MAX_Z = 7.5
MIN_MASS = 1e-13
# In standard deviations, for one normal. The maximum of many normals is narrower.
PANEL_WIDTH = 8.0
NODES, WEIGHTS = legendre.leggauss(16)
CELLS_PER_UNIT, TAYLOR_DEGREE = 16, 7


def _tabulate_normal_cdf() -> FloatArray:
    """Return the Taylor coefficients of Φ at each grid point from −MAX_Z to MAX_Z."""
    z = np.linspace(-MAX_Z, MAX_Z, int(2 * MAX_Z * CELLS_PER_UNIT) + 1)
    density = np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
    derivatives = density[:, None] * hermite_e.hermevander(-z, TAYLOR_DEGREE - 1)
    factorials = np.cumprod(np.arange(1, TAYLOR_DEGREE + 1))
    values = [math.erfc(-x / math.sqrt(2)) / 2 for x in z]
    return np.column_stack([values, derivatives / factorials])


# One polynomial gives both Φ and φ, several times faster than `erfc` and `exp`.
CDF_COEFFICIENTS = _tabulate_normal_cdf()


class NormalArgmax:
    """A mixin, so that a learner's compiled methods can call the quadrature."""

    def integrate_argmax(
        self, means: FloatArray, deviations: FloatArray, probabilities: FloatArray
    ) -> None:
        """Write to `probabilities` each draw's probability of being the largest."""
        size, start = means.size, -np.inf
        for arm in range(size):
            probabilities[arm] = 0.0
            start = max(start, means[arm] - MAX_Z * deviations[arm])
        hazards, precisions = np.empty(size), np.empty(size)
        for arm in range(size):
            precisions[arm] = 1 / deviations[arm]
        while True:
            max_precision = total_precision = 0.0
            for arm in range(size):
                if (start - means[arm]) * precisions[arm] < MAX_Z:
                    max_precision = max(max_precision, precisions[arm])
                    total_precision += precisions[arm] ** 2
            if max_precision == 0:
                break
            effective_count = total_precision / max_precision**2
            half_width = PANEL_WIDTH / 2 / max_precision / (1 + 0.5 * np.log(effective_count))
            for node in range(NODES.size - 1, -1, -1):
                x, mass = start + half_width * (1 + NODES[node]), 1.0
                for arm in range(size):
                    z = (x - means[arm]) * precisions[arm]
                    hazards[arm] = 0.0
                    if z < MAX_Z:
                        cdf, density = self.evaluate_normal(z)
                        mass *= cdf
                        hazards[arm] = density * precisions[arm] / cdf
                if mass < MIN_MASS:
                    break  # `mass` is the probability that every draw is below x.
                for arm in range(size):
                    probabilities[arm] += half_width * WEIGHTS[node] * mass * hazards[arm]
            start += 2 * half_width

    def evaluate_normal(self, z: float) -> tuple[float, float]:
        """Return Φ(z) and φ(z), for |z| ≤ MAX_Z."""
        cell = max(int((z + MAX_Z) * CELLS_PER_UNIT + 0.5), 0)
        offset = z - (cell / CELLS_PER_UNIT - MAX_Z)
        value, slope = CDF_COEFFICIENTS[cell, TAYLOR_DEGREE], 0.0
        for power in range(TAYLOR_DEGREE - 1, -1, -1):
            value, slope = value * offset + CDF_COEFFICIENTS[cell, power], slope * offset + value
        return value, slope
