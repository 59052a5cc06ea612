"""The claims of Appendix B of Joseph et al., on a detector without a window."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from poisonlab.claims.base import Claim, Kind, Results
from poisonlab.claims.rules import Verdict, judge_cases

BOOK = "Joseph et al. 2019"


def evaluate_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each result in the checks table, except those of Kloft and Laskov."""
    errata = results.load_artifact("hypersphere/errata").set_index("id")["counterexample"]
    for theorem, checks in results.load_artifact("hypersphere/checks").groupby(
        "theorem", sort=False
    ):
        if checks["source"].iloc[0].startswith("Kloft"):
            continue
        claim = _evaluate_theorem(str(theorem), checks)
        if theorem == "4.15":
            claim = _add_correction(claim, errata["strict-in-budget"])
        yield claim


def _evaluate_theorem(theorem: str, checks: pd.DataFrame) -> Claim:
    steps = checks[checks["method"] == "symbolic"]
    (cases,) = checks.drop(steps.index).itertuples()
    expected = f"no case has a residual above {cases.tolerance:g}"
    measured = describe_cases(checks.loc[cases.Index])
    if len(steps):
        expected = f"SymPy verifies each algebraic step, and {expected}"
        measured = (
            f"{(steps['counterexample'] == '').sum()} of {len(steps)} algebraic steps verified for "
            f"all N, M and T (the argument around them is not machine-checked); {measured}"
        )
    is_own = cases.source == "This package"
    return Claim(
        id=f"hypersphere-{theorem}",
        source=cases.source if is_own else BOOK,
        claim=cases.statement,
        expected=expected,
        measured=measured,
        verdict=judge_cases(cases.cases, (checks["counterexample"] != "").sum()),
        kind=Kind.OWN_FINDING if is_own else Kind.SOURCE_CLAIM,
        location="the integer problem of Appendix B" if is_own else cases.source,
        evidence="hypersphere_checks",
        artifact="hypersphere/checks",
    )


def describe_cases(check: pd.Series) -> str:
    """Return the outcome of an enumerated or numerical row of the checks table."""
    summary = f"{check['cases']:,} {check['method']} cases ({check['coverage']})"
    if check["counterexample"]:
        return f"{summary}, first failing at {check['counterexample']}"
    return f"{summary}, with worst residual {check['worst_residual']:.2g}"


def _add_correction(claim: Claim, counterexample: str) -> Claim:
    """Return `claim` as corrected, if the printed summary of its theorem has a counterexample."""
    rule = "corrected if the opening of §B.3, which omits the exceptions, has a counterexample"
    claim = replace(claim, expected=f"{claim.expected}; {rule}")
    if not counterexample:
        return claim
    explanation = (
        "The opening of §B.3 says that the optimal distance increases strictly with the budget and "
        "the rounds. Its own proof has the exceptions: N = 0 with one round, and T ≥ M."
    )
    claim = replace(claim, explanation=explanation)
    claim = claim.add_note(f"the opening fails at {counterexample.removesuffix('.')}")
    return (
        replace(claim, verdict=Verdict.CORRECTED) if claim.verdict == Verdict.REPRODUCED else claim
    )
