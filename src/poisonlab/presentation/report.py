"""The referee's report: one self-contained HTML page."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
import yaml

from poisonlab.analysis.references import load_bibliography
from poisonlab.claims.base import Kind
from poisonlab.claims.rules import Verdict
from poisonlab.presentation.tables import format_table, read_caption

_PART_TITLES = {
    "paper": "Liu & Shroff's experiments",
    "long_horizon": "Long horizons",
    "hypersphere": "Hypersphere poisoning",
    "arena": "The arena",
}
_KIND_DESCRIPTIONS = {
    Kind.SOURCE_CLAIM: "Statements that a source makes. Only these enter the counts above.",
    Kind.PREMISE: "Whether a learner meets a theorem's assumption. These do not judge the theorem.",
    Kind.SCRIPT_CHECK: "Comparisons of the authors' code with ours and with their formulas.",
    Kind.OWN_FINDING: "Our own statements, judged by the same rules.",
}


def render_report(
    files: Sequence[Path],
    settings: Mapping[str, Any],
    commit: str,
    versions: Mapping[str, str],
    benchmarks: Mapping[str, Path],
) -> str:
    """Return the report's HTML.

    Args:
        files: The PNG figures and CSV tables, including the ledger, claims.csv.
        settings: The run's config.
        commit: A description of the checkout.
        versions: Each library's version.
        benchmarks: Each job's Snakemake benchmark file, which may be missing.
    """
    tables = {file.stem: file for file in files if file.suffix == ".csv"}
    claims = pd.read_csv(tables.pop("claims"), dtype=str, keep_default_na=False)
    source_claims = claims[claims.kind == Kind.SOURCE_CLAIM]
    failures = source_claims[
        source_claims.verdict.isin([Verdict.NOT_REPRODUCED, Verdict.CORRECTED])
    ]
    # Rows with one explanation are one finding, and the finding with most rows comes first.
    findings = [rows for _, rows in failures.groupby(["source", "explanation"], sort=False)]
    findings.sort(key=lambda rows: -(rows.verdict == Verdict.NOT_REPRODUCED).sum())
    figures: dict[str, dict[str, str]] = {title: {} for title in _PART_TITLES.values()}
    for file in files:
        if file.suffix == ".png":
            title = _PART_TITLES.get(file.parent.name, file.parent.name.capitalize())
            figures.setdefault(title, {})[file.stem] = base64.b64encode(file.read_bytes()).decode()
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        claims=claims,
        source_claims=source_claims,
        findings=findings,
        verdicts=list(Verdict),
        kinds=_KIND_DESCRIPTIONS,
        figures=figures,
        tables={name: format_table(pd.read_csv(file)) for name, file in tables.items()},
        read_caption=read_caption,
        bibliography=load_bibliography(),
        commit=commit,
        seeds={"bandits": settings["seed"], "hyperspheres": settings["hypersphere"]["seed"]},
        config=yaml.safe_dump(
            dict(settings), default_flow_style=None, allow_unicode=True, sort_keys=False
        ),
        versions=versions,
        resource_usage=format_table(_read_resource_usage(benchmarks)),
    )


def _read_resource_usage(benchmarks: Mapping[str, Path]) -> pd.DataFrame:
    rows = []
    for job, file in benchmarks.items():
        # Artifacts that were copied from another machine have no benchmark files.
        usage = pd.read_csv(file, sep="\t", na_values="-").iloc[-1] if file.exists() else {}
        rows.append((job, usage.get("s"), usage.get("max_rss")))
    return pd.DataFrame(rows, columns=["job", "seconds", "peak memory (MB)"])
