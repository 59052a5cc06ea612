"""A row of the ledger, and the results from which it is computed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from typing import Any, Self

import pandas as pd

from poisonlab.analysis.trials import drop_capped_checkpoints
from poisonlab.claims.rules import Verdict, VerdictRules

LIU_SHROFF = "Liu & Shroff 2019"
THIS_PACKAGE = "This package"


class Kind(StrEnum):
    """Whose statement a row judges. Headline counts cover source claims only."""

    SOURCE_CLAIM = "source claim"
    PREMISE = "premise"
    SCRIPT_CHECK = "script check"
    OWN_FINDING = "own finding"


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One row of the ledger.

    Attributes:
        id: A stable identifier.
        source: A key of workflow/reference/bibliography.yaml, such as "Liu & Shroff 2019".
        claim: The statement.
        expected: The rule that decides it.
        measured: The measurement, with its interval or cases.
        verdict: The rule's outcome.
        kind: Whose statement it is.
        location: Its theorem, section or figure in the source.
        evidence: The file stem of the figure or table that shows the measurement.
        artifact: The Parquet file that holds the trials, as in "paper/online".
        explanation: Why the claim fails. The ledger shows it only if the claim does.
    """

    id: str
    source: str
    claim: str
    expected: str
    measured: str
    verdict: Verdict
    kind: Kind = Kind.SOURCE_CLAIM
    location: str
    evidence: str
    artifact: str
    explanation: str = ""

    def add_note(self, note: str) -> Self:
        """Return a copy with `note` appended to the measurement."""
        return replace(self, measured=f"{self.measured}; {note}")

    def mark_inconclusive(self, reason: str) -> Self:
        """Return an inconclusive copy, with `reason` appended to the measurement."""
        return replace(self.add_note(reason), verdict=Verdict.INCONCLUSIVE)


class Results:
    """The artifacts and settings of a run, as `evaluate_claims` receives them.

    Attributes:
        load_artifact: Returns the table with a name such as "paper/online". The table holds no
            checkpoint at which a trial was capped; see `drop_capped_checkpoints`.
        settings: The validated config, as JSON values.
        rules: The config's verdict rules.
    """

    def __init__(
        self, read_table: Callable[[str], pd.DataFrame], settings: Mapping[str, Any]
    ) -> None:
        self.load_artifact = cache(lambda name: drop_capped_checkpoints(read_table(name)))
        self.settings = settings
        self.rules = VerdictRules.model_validate(settings.get("verdicts", {}))

    def require_trials(self, claim: Claim, *tables: pd.DataFrame) -> Claim:
        """Return `claim`, marked inconclusive if a table has a capped trial or too few trials."""
        for table in tables:
            if "capped_trials" in table and (capped_count := table.capped_trials.max()) > 0:
                return claim.mark_inconclusive(f"{capped_count:,} trials reached max_steps")
            if table.trial.nunique() < self.rules.min_trials:
                return claim.mark_inconclusive(f"fewer than {self.rules.min_trials:,} trials")
        return claim
