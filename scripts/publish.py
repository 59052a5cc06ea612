"""Copy built figures and tables to figures/."""

from pathlib import Path

from poisonlab.pipeline.job import Job, run_job
from poisonlab.pipeline.publishing import publish_files


def publish_part(job: Job) -> None:
    publish_files(job.input, Path(job.settings["directory"]), job.settings["result_settings"])
    job.output[0].touch()


if __name__ == "__main__":
    run_job(publish_part)
