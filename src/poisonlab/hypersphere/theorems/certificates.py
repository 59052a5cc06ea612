"""Conditions on SymPy expressions that hold for all values of their symbols."""

from dataclasses import dataclass

import sympy as sp


@dataclass(frozen=True)
class Identity:
    """`left` = `right`, verified by reducing their difference to 0."""

    left: sp.Expr
    right: sp.Expr

    def is_verified(self) -> bool:
        return sp.simplify(self.left - self.right) == 0


@dataclass(frozen=True)
class Positive:
    """`expression` > 0, verified by writing it as a ratio of two positive polynomials.

    A polynomial is positive if its symbols and coefficients are non-negative, and one of its terms
    has only strictly positive symbols. No factor is cancelled, so the ratio is never 0/0.

    >>> x, y = sp.Symbol("x", positive=True), sp.Symbol("y", nonnegative=True)
    >>> Positive(1 / x - 1 / (2 * x + y)).is_verified(), Positive(1 / x - 1 / (x + y)).is_verified()
    (True, False)
    """

    expression: sp.Expr

    def is_verified(self) -> bool:
        return all(map(_is_positive_polynomial, self.expression.as_numer_denom()))

    def format_certificate(self) -> str:
        """Return the factored ratio as plain text."""
        text = sp.sstr(sp.factor(self.expression))
        return text.replace("**2", "²").replace("**", "^").replace("*", "·") + " > 0"


def _is_positive_polynomial(expression: sp.Expr) -> bool:
    symbols = list(expression.free_symbols)
    if not symbols:
        return bool(expression > 0)
    if not (expression.is_polynomial(*symbols) and all(x.is_nonnegative for x in symbols)):
        return False
    terms = sp.Poly(expression, *symbols).terms()
    return all(coefficient > 0 for _, coefficient in terms) and any(
        all(x.is_positive for x, power in zip(symbols, powers, strict=True) if power)
        for powers, _ in terms
    )
