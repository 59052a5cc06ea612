from poisonlab.pipeline.experiment_jobs import declare_experiment_jobs

for name, experiment in SETTINGS.iter_experiments():
    declare_experiment_jobs(GRAPH, name, experiment, SETTINGS)


rule simulate:
    """Run an experiment's trials, or one shard of them."""
    input:
        get_job_attribute("inputs"),
    output:
        RESULTS / "{job}.parquet",
    log:
        RESULTS / "logs/{job}.log",
    benchmark:
        RESULTS / "benchmarks/{job}.tsv"
    wildcard_constraints:
        job=make_pattern(GRAPH.list_job_names("simulate")),
    # The longest jobs start first, and the notebooks fill the cores that they leave idle.
    priority: get_job_attribute("priority")
    conda:
        ENVIRONMENT
    threads: get_simulation_threads
    params:
        **get_job_params(),
    shell:
        SCRIPT_COMMAND


rule merge:
    """Concatenate an experiment's shards into its artifact."""
    input:
        get_job_attribute("inputs"),
    output:
        RESULTS / "{job}.parquet",
    log:
        RESULTS / "logs/{job}.log",
    benchmark:
        RESULTS / "benchmarks/{job}.tsv"
    wildcard_constraints:
        job=make_pattern(GRAPH.list_job_names("merge")),
    localrule: True
    conda:
        ENVIRONMENT
    params:
        **get_job_params(),
    shell:
        SCRIPT_COMMAND
