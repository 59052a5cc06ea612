"""Run a range of a bandit experiment's trials."""

from pathlib import Path
from pkgutil import resolve_name

from poisonlab.bandits.plugins import load_plugin
from poisonlab.experiments.series import SeriesExperiment
from poisonlab.pipeline.artifacts import sort_by_series
from poisonlab.pipeline.job import Job, Tables, run_job
from poisonlab.pipeline.location import find_input_file
from poisonlab.pipeline.series_cache import SeriesCache


def run_trials(job: Job) -> Tables:
    settings = job.settings
    for file in settings["plugins"]:
        load_plugin(find_input_file(file))
    experiment = resolve_name(settings["class"]).model_validate(settings["block"])
    arguments = settings["seed"], range(*settings["trials"]), job.threads
    if isinstance(experiment, SeriesExperiment):
        cache = SeriesCache(Path(settings["cache_directory"]), settings["code_key"], experiment)
        table = experiment.run_trials(*arguments, cache.run_series)
    else:
        table = experiment.run_trials(*arguments)
    return {job.output[0].stem: table if settings["is_shard"] else sort_by_series(table)}


if __name__ == "__main__":
    run_job(run_trials)
