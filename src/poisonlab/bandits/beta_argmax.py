"""The probability that each of K independent Beta draws is the largest, in O(K).

p_a = ∫ f_a(x) Π_{b≠a} F_b(x) dx on the scale x = logit θ, by Gauss–Legendre panels from right to
left. Each F is the running integral of its density. The absolute error is below 10⁻⁹.
"""

import math

import numpy as np
from numpy.polynomial import legendre

from poisonlab.array_types import FloatArray

ORDER = 16
NODES, WEIGHTS = legendre.leggauss(ORDER)
TO_COEFFICIENTS = np.linalg.inv(legendre.legvander(NODES, ORDER - 1))
# values @ TAIL_WEIGHTS integrates a panel's interpolant from each node to the panel's end.
TAIL_WEIGHTS = -legendre.legval(NODES, legendre.legint(TO_COEFFICIENTS, lbnd=1))
# A density is treated as zero once its logarithm is this far below its peak.
LOG_DROP = 28.0
# In units of the length scale of the arms that the panel covers.
PANEL_WIDTH = 4.0
# The integral stops where the largest draw's distribution function is below this.
MIN_CDF = 1e-11


class BetaArgmax:
    """A mixin, so that a learner's compiled methods can call the quadrature."""

    def integrate_argmax(self, a: FloatArray, b: FloatArray, probabilities: FloatArray) -> None:
        """Write to `probabilities` each Beta(a, b) draw's probability of being the largest."""
        size, end, max_cdf = a.size, -np.inf, 1.0
        modes, deviations, log_peaks = np.empty(size), np.empty(size), np.empty(size)
        limits, cdfs = np.empty(size), np.empty(size)
        node_cdfs, hazards, masses = np.empty(ORDER), np.empty((size, ORDER)), np.empty(ORDER)
        for arm in range(size):
            modes[arm], deviations[arm] = np.log(a[arm] / b[arm]), np.sqrt(1 / a[arm] + 1 / b[arm])
            log_peaks[arm] = (
                self.compute_stirling_error(a[arm] + b[arm])
                - self.compute_stirling_error(a[arm])
                - self.compute_stirling_error(b[arm])
                - np.log(deviations[arm] * np.sqrt(2 * np.pi))
            )
            offset = min(deviations[arm], 1.0)
            while self.compute_log_kernel(a[arm], b[arm], offset) > -LOG_DROP:
                offset *= 1.5
            limits[arm], cdfs[arm], probabilities[arm] = modes[arm] + offset, 1.0, 0.0
            end = max(end, limits[arm])
        # The largest of many draws is more concentrated than any one of them.
        unit_width = PANEL_WIDTH / np.sqrt(max(np.log(size) / 2, 1.0))
        while max_cdf > MIN_CDF:
            half_width = np.inf
            for arm in range(size):
                width = max(end - limits[arm], unit_width * min(deviations[arm], 0.5))
                half_width = min(half_width, width / 2)
            start = end - 2 * half_width
            node_cdfs.fill(1.0)
            hazards.fill(0.0)
            for arm in range(size):
                if limits[arm] > start:
                    for node in range(ORDER):
                        offset = start - modes[arm] + half_width * (1 + NODES[node])
                        log_kernel = self.compute_log_kernel(a[arm], b[arm], offset)
                        masses[node] = half_width * np.exp(log_peaks[arm] + log_kernel)
                    for node in range(ORDER):
                        cdf = cdfs[arm]
                        for other in range(ORDER):
                            cdf -= masses[other] * TAIL_WEIGHTS[other, node]
                        node_cdfs[node] *= max(cdf, 1e-100)
                        hazards[arm, node] = masses[node] * WEIGHTS[node] / max(cdf, 1e-100)
                    for node in range(ORDER):
                        cdfs[arm] -= masses[node] * WEIGHTS[node]
            end, max_cdf = start, 1.0
            for arm in range(size):
                # Rounding can leave an F above MIN_CDF, so an arm's lower limit also ends it.
                offset = min(end - modes[arm], 0.0)
                is_past = self.compute_log_kernel(a[arm], b[arm], offset) < -LOG_DROP
                max_cdf *= 0.0 if is_past else max(cdfs[arm], 0.0)
                for node in range(ORDER):
                    probabilities[arm] += hazards[arm, node] * node_cdfs[node]

    def compute_log_kernel(self, a: float, b: float, offset: float) -> float:
        """Return the log density of logit θ at its mode + `offset`, minus that at its mode."""
        # With a ≤ b, the two terms are small enough that their difference keeps its precision.
        if a > b:
            a, b, offset = b, a, -offset
        return a * offset - (a + b) * np.log1p(a / (a + b) * np.expm1(offset))

    def compute_stirling_error(self, n: float) -> float:
        """Return log Γ(n) minus Stirling's approximation."""
        if n > 1000:
            return (1 - 1 / (30 * n * n)) / (12 * n)
        return math.lgamma(n) - (n - 0.5) * np.log(n) + n - np.log(2 * np.pi) / 2
