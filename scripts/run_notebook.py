"""Run a notebook, and write the executed copy."""

import json
import os
from pathlib import Path

from poisonlab.pipeline.job import Job, run_job
from poisonlab.pipeline.notebook_runner import execute_notebook, write_notebook


def run_notebook(job: Job) -> None:
    source = Path(__file__).parents[1] / f"notebooks/{job.settings['notebook']}.ipynb"
    results = Path(job.settings["results"])
    os.environ.update(POISONLAB_RESULTS=str(results), POISONLAB_OUTPUT=str(results / "figures"))
    notebook = json.loads(source.read_bytes())
    execute_notebook(notebook)
    write_notebook(notebook, job.output[0])


if __name__ == "__main__":
    run_job(run_notebook)
