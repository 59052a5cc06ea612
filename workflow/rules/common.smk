import json
import os
import re
import shutil
import sys
from collections import defaultdict
from time import time_ns

from snakemake.exceptions import WorkflowError
from snakemake.settings.types import DeploymentMethod

from poisonlab.pipeline import cache_keys, publishing
from poisonlab.pipeline.environment import write_conda_environment
from poisonlab.pipeline.job_graph import JobGraph, get_settings_path, write_settings
from poisonlab.pipeline.settings import list_experiment_parts, load_settings
from poisonlab.source_hash import compute_source_digest
from poisonlab.validation import InputError

USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
ENVIRONMENT = (
    Path(".snakemake/environment.yml").resolve() if USES_CONDA else ROOT / "environment.yml"
)

# Snakemake reruns a job whose command changes, so paths reach the jobs as variables.
os.environ.update(
    POISONLAB_PYTHON="python" if USES_CONDA else sys.executable,
    POISONLAB_SCRIPTS=str(ROOT / "scripts"),
    POISONLAB_CONFIG_PATH=os.pathsep.join(
        str(Path(file).resolve().parent) for file in reversed(workflow.overwrite_configfiles)
    ),
)

try:
    if USES_CONDA:
        write_conda_environment(ROOT, ENVIRONMENT)
    SETTINGS = load_settings(config)
    RESULT_SETTINGS = SETTINGS.dump_result_settings()
    PUBLISH_ERROR = publishing.get_publish_error(config, RESULT_SETTINGS)
except InputError as error:
    raise WorkflowError(str(error)) from None

RESULTS = Path(SETTINGS.results)
FIGURE_DIRECTORY = RESULTS / "figures"
# The built-in targets, in the order of config/config.yaml.
PARTS = [key for key in config if key in (*list_experiment_parts(), "hypersphere")]
GRAPH = JobGraph(RESULTS, compute_source_digest(ROOT / "requirements.txt") if USES_CONDA else "")
declare_job = GRAPH.declare_job
# Each part's figures and tables, which are copied to figures/.
PUBLISHED_FILES = defaultdict(list)

# BLAS gets one thread, since the last digits of its results depend on the number of threads.
SCRIPT_COMMAND = (
    "OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 VECLIB_MAXIMUM_THREADS=1"
    ' NUMBA_NUM_THREADS={threads} "$POISONLAB_PYTHON" "$POISONLAB_SCRIPTS/{params.script}.py"'
    " --settings @{params.settings:q} --input {params.inputs:q} --output {output:q}"
    " --threads {threads} > {log:q} 2>&1"
)


def get_artifact_path(name):
    return RESULTS / f"{name}.parquet"


def list_artifacts(part):
    return [path for path in GRAPH.list_outputs(part) if path.suffix == ".parquet"]


def get_caption_path(name):
    return ROOT / f"workflow/report/{name}.rst"


def declare_published_files(part, directory, names, suffixes):
    """Return the files of figures or tables. The first of each goes into `snakemake --report`."""
    outputs = []
    for name in names:
        files = [FIGURE_DIRECTORY / directory / f"{name}.{suffix}" for suffix in suffixes]
        PUBLISHED_FILES[part] += files
        caption, labels = str(get_caption_path(name)), {"name": name}
        outputs += [report(str(files[0]), caption, category=part, labels=labels), *files[1:]]
    return outputs


def list_target_files(part):
    """Return a part's outputs, and the stamps of their publication where that is allowed."""
    files = GRAPH.list_required_files(GRAPH.list_outputs(part))
    if PUBLISH_ERROR or not PUBLISHED_FILES[part]:
        return files
    stamp = RESULTS / f"published/{part}.copied"
    if stamp.exists() and publishing.has_stale_copy(PUBLISHED_FILES[part], FIGURE_DIRECTORY):
        return [*files, stamp, stamp.with_suffix(f".restored_{time_ns()}")]
    return [*files, stamp]


def make_pattern(names):
    """Return a wildcard constraint that matches exactly `names`."""
    return "|".join(map(re.escape, names)) or "(?!)"


def get_job_attribute(attribute):
    """Return a function that looks up an attribute of the job that the wildcard `job` names."""
    return lambda wildcards: getattr(GRAPH.jobs[wildcards.job], attribute)


def get_job_params():
    """Return the params of a rule whose wildcard `job` names its job."""
    return {"settings": get_settings_path} | {
        key: lambda wildcards, key=key: GRAPH.jobs[wildcards.job].params[key]
        for key in ("script", "inputs")
    }


def get_simulation_threads(wildcards):
    """Return a job's threads. Start-up and compilation use one, so several jobs share the cores."""
    if workflow.non_local_exec or workflow.remote_exec:
        return 2
    is_study = wildcards.job.removeprefix("shards/").startswith("experiments/")
    return workflow.cores if is_study else max(1, workflow.cores // 4)
