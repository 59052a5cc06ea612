"""Compute the optimal attacks on a hypersphere detector, and audit one on the Shuttle data."""

from poisonlab.hypersphere.experiments import optima, shuttle
from poisonlab.hypersphere.settings import HypersphereSettings
from poisonlab.pipeline.job import Job, Tables, run_job


def main(job: Job) -> Tables:
    settings = HypersphereSettings.model_validate(job.settings)
    return {
        "geometry": optima.tabulate_geometry(settings.geometry, settings.seed),
        "optima": optima.tabulate_optima(settings.optima),
        "schedules": optima.tabulate_schedules(settings.optima),
        "effort": optima.tabulate_budgets(settings.optima),
        "shuttle": shuttle.tabulate_shuttle(settings.shuttle),
    }


if __name__ == "__main__":
    run_job(main)
