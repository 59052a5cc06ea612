"""Simulate a detector with a window, under limited hostile traffic and a false-positive cap."""

from poisonlab.hypersphere.experiments import defences
from poisonlab.hypersphere.settings import HypersphereSettings
from poisonlab.pipeline.job import Job, Tables, run_job


def main(job: Job) -> Tables:
    settings = HypersphereSettings.model_validate(job.settings)
    return {
        "replacement": defences.tabulate_replacement(settings.defences, settings.seed),
        "traffic": defences.tabulate_traffic(settings.defences, settings.seed),
        "capped_traffic": defences.tabulate_capped_traffic(
            settings.defences, settings.false_positive_cap, settings.seed
        ),
    }


if __name__ == "__main__":
    run_job(main)
