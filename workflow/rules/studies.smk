from poisonlab.pipeline.experiment_jobs import declare_study_job

# Each block under `experiments:` is a target. This file is included last, to see every other name.
STUDY_FILES = []

for name, study in SETTINGS.experiments.items():
    taken_names = {"all", "default", *(other.name.lower() for other in workflow.rules)}
    if name.lower() in taken_names:
        raise WorkflowError(
            f"config: experiments.{name}: {name!r} is already a target; expected another name"
        )
    spec = declare_study_job(GRAPH, name, study, SETTINGS)
    files = GRAPH.list_required_files(spec.outputs)
    STUDY_FILES += files

    rule:
        """Build one block under `experiments:`."""
        name:
            name
        input:
            files,

    rule:
        """Write a study's notebook, figures, table and report page."""
        name:
            f"draw.{name}"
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
