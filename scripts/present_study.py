"""Write the notebook, figures, table and report page of a block under `experiments:`."""

import os
from contextlib import chdir

from poisonlab.pipeline.artifacts import read_artifact
from poisonlab.pipeline.cache_keys import GRAPHICS_LIBRARIES, NUMERICAL_LIBRARIES, get_versions
from poisonlab.pipeline.job import Job, run_job
from poisonlab.pipeline.notebook_runner import execute_notebook, write_notebook
from poisonlab.presentation.study_report import build_notebook, write_report
from poisonlab.presentation.tables import save_table


def present_study(job: Job) -> None:
    study, directory = job.settings, job.output[0].parent.resolve()
    read_artifact(job.input[0])  # An error here names the path as the user knows it.
    os.environ["POISONLAB_OUTPUT"] = str(directory.parent)
    notebook = build_notebook(study["name"], study["figures"], study["by"], study["metrics"])
    with chdir(directory):
        summary = execute_notebook(notebook)["summary"]
    write_notebook(notebook, directory / "notebook.ipynb")
    caption = f"{study['name']}: means at the horizon, with 95% intervals."
    save_table(summary, directory, study["name"], caption)
    versions = get_versions(("poisonlab", *NUMERICAL_LIBRARIES, *GRAPHICS_LIBRARIES))
    write_report(directory, study, summary, versions)


if __name__ == "__main__":
    run_job(present_study)
