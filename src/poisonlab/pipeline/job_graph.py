"""The workflow's jobs, each with a key file whose name is a digest of all that it depends on.

Creating a key file deletes the job's previous key and outputs. So outputs that exist beside their
key are current, whatever their timestamps and whatever Snakemake has recorded of earlier runs.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from poisonlab.io.atomic import write_atomically
from poisonlab.pipeline.cache_keys import NUMERICAL_LIBRARIES, compute_key
from poisonlab.pipeline.location import get_workflow_root

SETTINGS_DIRECTORY = Path(".snakemake/job_settings")


def write_settings(key: str, settings: Any, overwrite: bool = False) -> str:
    """Write a job's settings, which can be too long for a command line, and return the path."""
    path = SETTINGS_DIRECTORY / f"{key}.json"
    if overwrite or not path.exists():
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(json.dumps(settings), encoding="utf-8")
    return str(path)


def get_settings_path(wildcards: Any, input: Any) -> str:
    """Return a job's settings file. Snakemake passes the arguments by these names."""
    return input[0]


@dataclass(frozen=True)
class JobSpec:
    """The values of one job's rule directives. The first input is its settings file."""

    part: str
    key_file: Path
    inputs: list[str]
    outputs: list[Any]
    log: Path
    benchmark: Path
    params: dict[str, Any]
    priority: float


class JobGraph:
    """The declared jobs by name, for a run that writes to `results_directory`."""

    def __init__(self, results_directory: Path, environment_key: str = "") -> None:
        self.results_directory = results_directory
        self.environment_key = environment_key
        self.jobs: dict[str, JobSpec] = {}
        self._producers: dict[str, JobSpec] = {}

    def declare_job(
        self,
        name: str,
        *,
        outputs: Iterable[Any],
        script: str | None = None,
        settings: Any = None,
        sources: Iterable[str | Path] = (),
        libraries: Iterable[str] = NUMERICAL_LIBRARIES,
        inputs: Iterable[Any] = (),
        priority: float = 0,
    ) -> JobSpec:
        """Add a job.

        Args:
            name: PART/JOB, which also names its log and benchmark files.
            outputs: The files that it writes.
            script: The stem of its file in scripts/.
            settings: JSON values for the script, with no absolute path of the checkout.
            sources: The files and directories that it depends on, absolute or in the package.
            libraries: The distributions whose versions it depends on.
            inputs: The outputs of previously declared jobs that it reads.
            priority: Of the jobs that are ready, the highest starts first.
        """
        input_paths, directory = list(map(str, inputs)), self.results_directory
        upstream_keys = [self._producers[path].key_file.name for path in input_paths]
        if script:
            sources = [get_workflow_root() / f"scripts/{script}.py", *sources]
        key = compute_key([settings, upstream_keys, self.environment_key], sources, libraries)
        key_file = directory / "keys" / name / key
        # A missing input alone does not rerun the job of a file that is requested by its path, but
        # a newer input does.
        is_stale = not key_file.exists()
        settings_path = write_settings(key, settings, overwrite=is_stale)
        job = self.jobs[name] = JobSpec(
            part=name.rpartition("/")[0],
            key_file=key_file,
            inputs=[
                settings_path if is_stale else ancient(settings_path),
                *map(ancient, (str(key_file), *input_paths)),
            ],
            outputs=list(outputs),
            priority=priority,
            log=directory / f"logs/{name}.log",
            benchmark=directory / f"benchmarks/{name}.tsv",
            params={"script": script, "settings": get_settings_path, "inputs": input_paths},
        )
        self._producers |= {str(path): job for path in job.outputs}
        return job

    def list_job_names(self, script: str) -> list[str]:
        """Return the names of the jobs that run `script`."""
        return [name for name, job in self.jobs.items() if job.params["script"] == script]

    def list_outputs(self, part: str) -> list[Path]:
        """Return the outputs of a part's jobs, in the order of their declaration."""
        jobs = (job for job in self.jobs.values() if job.part == part)
        return [Path(path) for job in jobs for path in job.outputs]

    def list_required_files(self, outputs: Iterable[Any]) -> list[str]:
        """Return `outputs` and every file upstream of them, key files included.

        A target must request them all, since Snakemake ignores a missing intermediate file.
        """
        files = dict.fromkeys(map(str, outputs))
        pending = list(files)
        while pending:
            if job := self._producers.get(pending.pop()):
                new_files = [
                    str(path)
                    for path in (job.key_file, *job.params["inputs"])
                    if str(path) not in files
                ]
                files |= dict.fromkeys(new_files)
                pending += new_files
        return list(files)
