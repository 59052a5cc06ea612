"""Estimates with 95% confidence intervals."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

# The probability on each side of a 95% interval.
TAIL_PROBABILITY = 0.025


class Estimate(NamedTuple):
    """A value and its interval, which is unbounded where the trials are too few."""

    value: float
    low: float
    high: float

    @classmethod
    def from_exact(cls, value: float) -> Self:
        """Return an estimate whose interval has zero width."""
        return cls(value, value, value)

    def to_columns(self, name: str) -> dict[str, float]:
        """Return the columns `name`, `name`_low and `name`_high of a table's row."""
        return dict(zip((name, f"{name}_low", f"{name}_high"), self, strict=True))

    def __format__(self, format_spec: str) -> str:
        value, low, high = (
            format(x, format_spec) if format_spec else format_number(x) for x in self
        )
        return value if self.low == self.high else f"{value} [{low}, {high}]"


def format_number(value: float) -> str:
    """Return three significant digits, or every digit of the integer part.

    >>> format_number(0.012345), format_number(12345.6)
    ('0.0123', '12,346')
    """
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def estimate_mean(values: ArrayLike) -> Estimate:
    """Return Student's interval on the log scale, which suits skewed, non-negative metrics."""
    sample = np.asarray(values, float)
    mean, count = float(sample.mean()), sample.size
    if count < 2:
        return Estimate(mean, 0.0, np.inf)
    half_width = special.stdtrit(count - 1, 1 - TAIL_PROBABILITY) * sample.std(ddof=1) / count**0.5
    factor = np.exp(half_width / mean) if half_width else 1.0
    return Estimate(mean, mean / factor, mean * factor)


def estimate_share(events: ArrayLike) -> Estimate:
    """Return the share of true `events`, with the exact interval of Clopper and Pearson."""
    sample = np.asarray(events, bool)
    successes, failures = sample.sum(), (~sample).sum()
    low = special.betaincinv(successes, failures + 1, TAIL_PROBABILITY) if successes else 0.0
    high = special.betaincinv(successes + 1, failures, 1 - TAIL_PROBABILITY) if failures else 1.0
    return Estimate(float(sample.mean()), low, high)


def estimate_quantile(values: ArrayLike, level: float = 0.5) -> Estimate:
    """Return a quantile, with the distribution-free interval between two order statistics."""
    sample = np.asarray(values, float)
    order_statistics = np.concatenate([[-np.inf], np.sort(sample), [np.inf]])
    # The number of values below the quantile is binomial.
    cdf = special.bdtr(np.arange(sample.size + 1), sample.size, level)
    low, high = np.searchsorted(cdf, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY])
    return Estimate(float(np.quantile(sample, level)), *order_statistics[[low, high + 1]])
