"""Write the HTML report."""

from pathlib import Path

from poisonlab.io.atomic import write_atomically
from poisonlab.pipeline.cache_keys import GRAPHICS_LIBRARIES, NUMERICAL_LIBRARIES, get_versions
from poisonlab.pipeline.job import Job, run_job
from poisonlab.presentation.report import render_report


def write_report(job: Job) -> None:
    benchmarks = Path(job.settings["results"], "benchmarks")
    page = render_report(
        files=job.input,
        settings=job.settings["config"],
        commit=job.settings["commit"],
        versions=get_versions((*NUMERICAL_LIBRARIES, *GRAPHICS_LIBRARIES, "snakemake")),
        benchmarks={name: benchmarks / f"{name}.tsv" for name in job.settings["jobs"]},
    )
    with write_atomically(job.output[0]) as temporary_path:
        temporary_path.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    run_job(write_report)
