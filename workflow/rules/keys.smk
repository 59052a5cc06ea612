rule key:
    """Replace a job's key file, and delete the outputs that the previous key produced."""
    output:
        RESULTS / "keys/{job}/{digest,[0-9a-f]+}",
    log:
        RESULTS / "logs/keys/{job}/{digest}.log",
    priority: 100
    localrule: True
    conda:
        ENVIRONMENT
    params:
        stale=lambda wildcards: list(map(str, GRAPH.jobs[wildcards.job].outputs)),
    shell:
        '(rm -f "$(dirname {output:q})"/* {params.stale:q} && touch {output:q}) 2> {log:q}'


onstart:
    # A forced run must simulate again, not read the series cache.
    if workflow.dag_settings.forceall or "simulate" in workflow.dag_settings.forcerun:
        shutil.rmtree(RESULTS / "cache", ignore_errors=True)
