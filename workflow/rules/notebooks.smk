for part in PARTS:
    declare_job(
        f"{part}/settings",
        settings={key: RESULT_SETTINGS[key] for key in (part, "verdicts")},
        libraries=(),
        outputs=[RESULTS / part / "settings.json"],
    )


rule settings:
    """Write a part's settings beside its artifacts, for the notebooks."""
    input:
        get_job_attribute("inputs"),
    output:
        RESULTS / "{job}.json",
    log:
        RESULTS / "logs/{job}.log",
    wildcard_constraints:
        job=make_pattern(f"{part}/settings" for part in PARTS),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        settings=get_settings_path,
    shell:
        "(cp {params.settings:q} {output:q}~ && mv {output:q}~ {output:q}) 2> {log:q}"


# A notebook's metadata declares its `part`, its `figures` and `tables`, and optionally the
# `artifacts` that it loads, which by default are all those of its part.
for notebook in sorted(ROOT.glob("notebooks/*.ipynb")):
    metadata = json.loads(notebook.read_bytes())["metadata"].get("poisonlab")
    if metadata is None:
        continue
    part, tables = metadata["part"], metadata.get("tables", [])
    artifacts = list(map(get_artifact_path, metadata.get("artifacts", []))) or list_artifacts(part)
    spec = declare_job(
        f"{part}/draw_{notebook.stem}",
        script="run_notebook",
        settings={"notebook": notebook.stem, "results": SETTINGS.results},
        sources=[notebook, *map(get_caption_path, tables), *cache_keys.DRAWING_SOURCES],
        libraries=cache_keys.NUMERICAL_LIBRARIES + cache_keys.GRAPHICS_LIBRARIES,
        inputs=[*artifacts, RESULTS / part / "settings.json"],
        outputs=[
            RESULTS / "notebooks" / notebook.name,
            *declare_published_files(part, part, metadata.get("figures", []), ["png", "pdf"]),
            *declare_published_files(part, "tables", tables, ["csv", "tex"]),
        ],
    )

    rule:
        """Run a notebook, which draws its figures and tables from the artifacts."""
        name:
            f"draw_{notebook.stem}"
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
