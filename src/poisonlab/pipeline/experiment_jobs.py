"""Declares an experiment's jobs: simulating its trials, merging shards and drawing a study."""

from math import log10
from pathlib import Path

from poisonlab.experiments.base import Experiment
from poisonlab.experiments.parameter_sweep import ParameterSweep
from poisonlab.experiments.study import Study
from poisonlab.pipeline import cache_keys
from poisonlab.pipeline.job_graph import JobGraph, JobSpec
from poisonlab.pipeline.location import find_input_file
from poisonlab.pipeline.settings import Settings


def declare_experiment_jobs(
    graph: JobGraph, name: str, experiment: Experiment, settings: Settings
) -> None:
    """Declare the jobs that write `name`.parquet. Each job is named after its output."""
    directory = graph.results_directory
    # A study's figures affect no trial.
    cls = ParameterSweep if isinstance(experiment, Study) else type(experiment)
    package_sources: list[str | Path] = [
        *cache_keys.list_package_sources(cls),
        *("experiments/arguments.py", "experiments/parameter_sweep.py", "pipeline/series_cache.py"),
        *(["io"] if experiment.list_data_files() else []),
    ]
    plugin_sources = cache_keys.list_plugin_sources(experiment.iter_run_configs())
    libraries = (*cache_keys.NUMERICAL_LIBRARIES, *experiment.libraries)
    shared_settings = {
        "class": f"{cls.__module__}:{cls.__name__}",
        "block": experiment.dump_run_settings(),
        "seed": settings.seed,
        "plugins": [
            file for file in settings.plugins if find_input_file(file).resolve() in plugin_sources
        ],
        "cache_directory": str(directory / "cache" / name),
        "code_key": cache_keys.compute_key(graph.environment_key, package_sources, libraries),
    }
    starts = range(0, experiment.trials, settings.trials_per_job)
    is_sharded = len(starts) > 1
    shard_paths = []
    for index, start in enumerate(starts):
        job_name = f"shards/{name}/{index}" if is_sharded else name
        stop = min(start + settings.trials_per_job, experiment.trials)
        shard_paths.append(directory / f"{job_name}.parquet")
        graph.declare_job(
            job_name,
            script="simulate",
            settings=shared_settings | {"trials": [start, stop], "is_shard": is_sharded},
            sources=[*plugin_sources, *experiment.list_data_files()],
            outputs=shard_paths[-1:],
            priority=log10(10 + experiment.estimate_step_count(range(start, stop))),
        )
    if is_sharded:
        outputs = [directory / f"{name}.parquet"]
        graph.declare_job(name, script="merge", inputs=shard_paths, outputs=outputs)


def declare_study_job(graph: JobGraph, name: str, study: Study, settings: Settings) -> JobSpec:
    """Declare the job that presents the block `name` under `experiments:`."""
    directory = graph.results_directory / "experiments" / name
    figures = [
        {"x": figure.x, "y": figure.y} | figure.model_dump(exclude_defaults=True)
        for figure in study.resolved_figures
    ]
    file_names = ["report.html", "notebook.ipynb", f"{name}.csv", f"{name}.tex"]
    file_names += [f"{figure['name']}.{suffix}" for figure in figures for suffix in ("pdf", "png")]
    caveats = dict.fromkeys(config.get_caveat() for config in study.iter_run_configs())
    config = {"seed": settings.seed, "plugins": settings.plugins}
    config["experiments"] = {name: study.model_dump(mode="json", exclude_unset=True)}
    return graph.declare_job(
        f"experiments/draw.{name}",
        script="present_study",
        settings={
            "name": name,
            "figures": figures,
            "by": list(study.swept_labels),
            "metrics": [metric for metric in study.metrics if metric != "target_pulls"],
            "caveats": list(filter(None, caveats)),
            "config": config,
        },
        sources=["presentation/study_report.html", *cache_keys.DRAWING_SOURCES],
        libraries=cache_keys.NUMERICAL_LIBRARIES + cache_keys.GRAPHICS_LIBRARIES,
        inputs=[directory.with_name(f"{name}.parquet")],
        outputs=[directory / file_name for file_name in file_names],
    )
