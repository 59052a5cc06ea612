"""The ledger: the claims of every module of this package that defines `evaluate_claims`."""

import pkgutil
from collections.abc import Iterator
from dataclasses import asdict
from importlib import import_module

import pandas as pd

from poisonlab import claims
from poisonlab.analysis.references import load_bibliography
from poisonlab.claims.base import Claim, Kind, Results
from poisonlab.claims.rules import Verdict


def collect_claims(results: Results) -> Iterator[Claim]:
    """Yield the claims of each module's `evaluate_claims(results)`."""
    for module_info in pkgutil.iter_modules(claims.__path__):
        module = import_module(f"{claims.__name__}.{module_info.name}")
        if hasattr(module, "evaluate_claims"):
            yield from module.evaluate_claims(results)


def build_ledger(results: Results) -> pd.DataFrame:
    """Return a row per claim, sorted by kind and then in the bibliography's order.

    Raises:
        ValueError: If two claims have the same id, or a source is not in the bibliography.
    """
    table = pd.DataFrame(map(asdict, collect_claims(results))).astype(str)
    sources = list(load_bibliography())
    if len(duplicates := table.id[table.id.duplicated()]):
        raise ValueError(f"id={duplicates.iloc[0]!r} names two claims; expected distinct ids")
    if len(unknown := table.source[~table.source.isin(sources)]):
        raise ValueError(f"source={unknown.iloc[0]!r}; expected one of {sources}")
    ranks = {name: rank for rank, name in enumerate([*Kind, *sources])}
    is_failure = table.verdict.isin([Verdict.NOT_REPRODUCED, Verdict.CORRECTED])
    return table.assign(
        artifact=table.artifact + ".parquet", explanation=table.explanation.where(is_failure, "")
    ).sort_values(["kind", "source"], key=lambda column: column.map(ranks), ignore_index=True)
