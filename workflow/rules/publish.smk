PUBLISH_SETTINGS = {"result_settings": RESULT_SETTINGS, "directory": str(FIGURE_DIRECTORY)}


# The committed figures are not outputs: Snakemake would find nothing to do in a fresh clone, and
# would delete them when a job fails.
rule publish:
    """Copy a part's figures and tables to figures/."""
    input:
        ancient(write_settings(cache_keys.compute_key(PUBLISH_SETTINGS, (), ()), PUBLISH_SETTINGS)),
        lambda wildcards: PUBLISHED_FILES[wildcards.part],
    output:
        RESULTS / r"published/{part,\w+}.{stamp}",
    log:
        RESULTS / "logs/{part}/publish.{stamp}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        script="publish",
        settings=get_settings_path,
        inputs=lambda wildcards, input: input[1:],
    shell:
        SCRIPT_COMMAND


onsuccess:
    targets = set(workflow.dag_settings.targets)
    for name in SETTINGS.experiments:
        if name in (targets - {"all"} or [name]):
            logger.warning(
                f"The results of {name} are in {RESULTS.resolve()}/experiments/{name}."
            )
    if PUBLISH_ERROR and (not targets or targets - set(SETTINGS.experiments)):
        logger.warning(f"The figures are in {FIGURE_DIRECTORY}. {PUBLISH_ERROR}")
