"""The distributions that the samplers draw from, on a scale where their densities are smooth."""

import math
from dataclasses import dataclass

import numpy as np

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.offline.rules import ArrayBatch, GaussianRule, SamplerRule

# A density is treated as zero once its logarithm is this far below its peak.
LOG_DROP = 24.0


@dataclass(frozen=True)
class Normal(ArrayBatch):
    mean: FloatArray
    deviation: FloatArray

    def compute_support(self) -> tuple[FloatArray, FloatArray]:
        radius = math.sqrt(2 * LOG_DROP) * self.deviation
        return self.mean - radius, self.mean + radius

    def compute_length_scale(self) -> FloatArray:
        """Return the smallest scale on which the density changes."""
        return self.deviation

    def compute_cdf(self, x: FloatArray) -> FloatArray:
        from scipy.special import ndtr

        return ndtr((x - self.mean) / self.deviation)

    def compute_density(self, x: FloatArray) -> FloatArray:
        """Return shape (logs, arms, nodes), for x of shape (logs, nodes)."""
        deviation = self.deviation[..., None]
        z = (x[:, None] - self.mean[..., None]) / deviation
        return np.exp(-z * z / 2) / (deviation * math.sqrt(2 * math.pi))


@dataclass(frozen=True)
class LogitBeta(ArrayBatch):
    """log(θ/(1−θ)) for θ ~ Beta(a, b). It ranks the arms as θ does, and has no poles."""

    a: FloatArray
    b: FloatArray

    def compute_support(self) -> tuple[FloatArray, FloatArray]:
        return -LogitBeta(self.b, self.a)._find_upper_limit(), self._find_upper_limit()

    def compute_length_scale(self) -> FloatArray:
        return np.minimum(self._compute_deviation(), 0.5)

    def compute_cdf(self, x: FloatArray) -> FloatArray:
        from scipy.special import betainc, expit

        # The smaller of θ and 1 − θ keeps its precision.
        a, b = np.where(x < 0, self.a, self.b), np.where(x < 0, self.b, self.a)
        tail = betainc(a, b, expit(-abs(x)))
        return np.where(x < 0, tail, 1 - tail)

    def compute_density(self, x: FloatArray) -> FloatArray:
        a, b = self.a, self.b
        # Stirling's series avoids the cancellation between log Γ values of large counts.
        correction = (
            _compute_stirling_error(a + b) - _compute_stirling_error(a) - _compute_stirling_error(b)
        )
        log_peak = correction - np.log(self._compute_deviation() * math.sqrt(2 * math.pi))
        offset = log_peak - self._compute_log_kernel(np.log(a / b))
        return np.exp(self[..., None]._compute_log_kernel(x[:, None]) + offset[..., None])

    def _compute_deviation(self) -> FloatArray:
        return np.sqrt(1 / self.a + 1 / self.b)

    def _compute_log_kernel(self, x: FloatArray) -> FloatArray:
        return -self.a * np.logaddexp(0, -x) - self.b * np.logaddexp(0, x)

    def _find_upper_limit(self) -> FloatArray:
        mode = np.log(self.a / self.b)
        log_limit = self._compute_log_kernel(mode) - LOG_DROP
        x = mode + np.log1p(math.sqrt(2 * LOG_DROP) * self._compute_deviation())
        # The kernel is concave, so every Newton step ends at or beyond the true limit.
        for _ in range(4):
            slope = self.a - (self.a + self.b) / (1 + np.exp(-x))
            x = x - (self._compute_log_kernel(x) - log_limit) / slope
        return x


Posterior = Normal | LogitBeta


def make_posterior(rule: SamplerRule, means: FloatArray, pulls: IntArray) -> Posterior:
    """Return the distribution of each arm's draw."""
    if isinstance(rule, GaussianRule):
        return Normal(means, rule.compute_deviation(pulls))
    return LogitBeta(rule.alpha + pulls * means, rule.beta + pulls * (1 - means))


@dataclass(frozen=True)
class NormalApproximation:
    """A posterior's mean and sample size, and a normal law for a monotone function of its draw."""

    mean: FloatArray
    size: FloatArray | IntArray
    location: FloatArray
    deviation: FloatArray


def approximate_posterior(
    rule: SamplerRule, sums: FloatArray, pulls: IntArray
) -> NormalApproximation:
    """Return a normal approximation of each arm's draw, which is exact for a Gaussian rule."""
    if isinstance(rule, GaussianRule):
        means = sums / pulls
        return NormalApproximation(means, pulls, means, rule.compute_deviation(pulls))
    # arcsin √θ is nearly normal, with a variance that depends only on the pulls.
    size = rule.alpha + rule.beta + pulls
    means = np.clip((rule.alpha + sums) / size, 1e-12, 1 - 1e-12)
    return NormalApproximation(means, size, np.arcsin(np.sqrt(means)), 1 / (2 * np.sqrt(size)))


def _compute_stirling_error(n: FloatArray) -> FloatArray:
    """Return log Γ(n) minus Stirling's approximation."""
    error = 1 / (12 * n) - 1 / (360 * n**3) + 1 / (1260 * n**5)
    is_small = n < 20
    small = n[is_small]
    log_gamma = np.fromiter(map(math.lgamma, small.tolist()), float)
    error[is_small] = log_gamma - (small - 0.5) * np.log(small) + small - math.log(2 * math.pi) / 2
    return error
