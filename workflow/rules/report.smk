BIBLIOGRAPHY = ROOT / "workflow/reference/bibliography.yaml"

spec = declare_job(
    "ledger/claims",
    script="ledger",
    settings={"config": RESULT_SETTINGS, "results": SETTINGS.results},
    sources=[
        "claims",
        "bandits",
        "io/formulas.py",
        BIBLIOGRAPHY,
        *(f"presentation/{name}.py" for name in ("tables", "latex", "labels")),
        get_caption_path("claims"),
        *cache_keys.ANALYSIS_SOURCES,
    ],
    inputs=[path for part in PARTS for path in list_artifacts(part)],
    outputs=declare_published_files("ledger", "tables", ["claims"], ["csv", "tex"]),
)


rule ledger:
    """Give every claim of the sources its verdict."""
    input:
        spec.inputs,
    output:
        spec.outputs,
    log:
        spec.log,
    benchmark:
        spec.benchmark
    conda:
        ENVIRONMENT
    params:
        **spec.params,
    shell:
        SCRIPT_COMMAND


REPORT_INPUTS = [
    file
    for part in [*PARTS, "ledger"]
    for file in PUBLISHED_FILES[part]
    if file.suffix in (".png", ".csv")
]
spec = declare_job(
    "ledger/report",
    script="report",
    settings={
        "config": RESULT_SETTINGS,
        "results": SETTINGS.results,
        "commit": cache_keys.describe_commit(ROOT),
        "jobs": [name for name, job in GRAPH.jobs.items() if job.params["script"]],
    },
    sources=[
        "presentation",
        "presentation/report.html",
        "claims/base.py",
        "claims/rules.py",
        "analysis/references.py",
        BIBLIOGRAPHY,
        *(get_caption_path(file.stem) for file in REPORT_INPUTS),
    ],
    inputs=REPORT_INPUTS,
    outputs=[RESULTS / "report.html"],
)


rule html_report:
    """Gather the verdicts, figures and provenance into one page."""
    input:
        spec.inputs,
    output:
        spec.outputs,
    log:
        spec.log,
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **spec.params,
    shell:
        SCRIPT_COMMAND
