"""Run the greedy-optimal attack on nearest-out replacement, and certify sampled steps."""

from poisonlab.hypersphere.experiments.nearest_out import tabulate_nearest_out
from poisonlab.hypersphere.settings import HypersphereSettings
from poisonlab.pipeline.job import Job, Tables, run_job


def main(job: Job) -> Tables:
    settings = HypersphereSettings.model_validate(job.settings)
    return tabulate_nearest_out(settings.nearest_out, settings.seed)._asdict()


if __name__ == "__main__":
    run_job(main)
