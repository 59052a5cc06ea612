"""The quick pipeline end to end, and which of its jobs each change reruns."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import scipy.linalg  # noqa: F401  (loads the BLAS that `threadpool_limits` must reach)
import yaml
from snakemake.utils import update_config
from threadpoolctl import threadpool_limits

from poisonlab.pipeline.artifacts import sort_by_series, write_artifact
from poisonlab.pipeline.environment import write_conda_environment
from poisonlab.pipeline.settings import load_settings

ROOT = Path(__file__).parents[2]
QUICK_CONFIG = yaml.safe_load((ROOT / "config/config.yaml").read_bytes())
update_config(QUICK_CONFIG, yaml.safe_load((ROOT / "config/quick.yaml").read_bytes()))
QUICK_SETTINGS = load_settings(QUICK_CONFIG)
EXPERIMENTS = dict(QUICK_SETTINGS.iter_experiments())
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def filter_compute_jobs(jobs):
    return {job for job in jobs if not job.startswith("ledger/") and "/draw_" not in job}


@pytest.fixture(scope="module")
def built(make_project, tmp_path_factory):
    """The quick pipeline, run at 8 cores in a directory whose name needs quoting."""
    directory = tmp_path_factory.mktemp("built") / "my project's copy"
    directory.mkdir()
    project = make_project(directory, ROOT, [ROOT / "config/quick.yaml"], "results/quick")
    # Two jobs run at a time, so that few of them compile the same code.
    project.output = project.run_snakemake("--set-threads", "simulate=4", cores=8)
    return project


@pytest.fixture
def copy(built, tmp_path):
    """A copy of that run and of the sources, without Snakemake's metadata."""
    return built.copy_checkout(tmp_path / "copy", ".snakemake")


def test_builds_every_committed_file_and_publishes_none(built):
    def list_files(directory):
        return {str(file.relative_to(directory)) for file in directory.glob("*/*")}

    assert list_files(built.results / "figures") == list_files(ROOT / "figures")
    assert not (built.directory / "figures").exists()
    assert "figures/ is untouched" in built.output


def test_copy_with_another_interpreter_path_reruns_nothing(built, tmp_path):
    copy = built.copy_checkout(tmp_path / "copy")
    (tmp_path / "environment").symlink_to(sys.prefix)
    copy.python = tmp_path / "environment" / Path(sys.executable).relative_to(sys.prefix)
    assert "Nothing to be done" in copy.run_snakemake()


def test_quick_run_decides_no_statistical_claim(built):
    claims = pd.read_csv(built.results / "figures/tables/claims.csv", index_col="id")
    assert {"source", "claim", "expected", "measured", "verdict"} <= set(claims)
    sampled = claims[claims.artifact.str.startswith(("paper/online", "long_horizon/", "arena/"))]
    assert set(sampled.verdict) == {"inconclusive"}


def test_report_is_complete_and_self_contained(built):
    page = (built.results / "report.html").read_text()
    claims = pd.read_csv(built.results / "figures/tables/claims.csv")
    assert [name for name in claims.id if f'id="claim-{name}"' not in page] == []
    assert page.count("<img") == len(list(built.results.glob("figures/*/*.png")))
    assert not re.search(r'src="(?!data:)|<link', page)


def test_snakemake_report_builds(built, tmp_path):
    built.run_snakemake("--report", tmp_path / "report.html")
    assert "online_cost" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("source", NOTEBOOKS, ids=lambda path: path.stem)
def test_executed_notebook_is_valid_and_declares_its_artifacts(built, source):
    notebook = nbformat.read(built.results / "notebooks" / source.name, as_version=4)
    nbformat.validate(notebook)
    metadata = notebook.metadata.poisonlab
    assert json.dumps(notebook).count('"image/png": "') >= len(metadata.figures)
    loaded = set(re.findall(r'load_artifact\(\\"(\w+/\w+)', source.read_text()))
    in_part = {name for name in loaded if name.startswith(metadata.part)}
    assert loaded <= set(metadata.get("artifacts", in_part))


def test_notebook_runs_in_jupyter_and_writes_nothing(built):
    before = built.read_products()
    command = [sys.executable, "-m", "nbconvert", "--to", "notebook", "--execute", "--stdout"]
    environment = built.environment | {"POISONLAB_RESULTS": str(built.results)}
    output = subprocess.check_output([*command, ROOT / "notebooks/offline.ipynb"], env=environment)
    assert b"image/png" in output
    assert built.read_products() == before


@pytest.mark.parametrize("name", {block.kind: name for name, block in EXPERIMENTS.items()}.values())
def test_artifact_is_independent_of_shards_and_threads(built, name, tmp_path):
    experiment, path = EXPERIMENTS[name], tmp_path / "merged.parquet"
    shards = [range(experiment.trials)[:1], range(experiment.trials)[1:]]
    with threadpool_limits(1):
        tables = [experiment.run_trials(QUICK_SETTINGS.seed, shard, 1) for shard in shards if shard]
    write_artifact(sort_by_series(pd.concat(filter(len, tables), ignore_index=True)), path)
    assert path.read_bytes() == (built.results / f"{name}.parquet").read_bytes()


def test_edit_reruns_only_dependent_jobs(copy):
    copy.edit_file("notebooks/online.ipynb")
    assert copy.plan_jobs() == {"paper/draw_online", "ledger/report"}
    copy.edit_file("src/poisonlab/presentation/style.py")
    copy.edit_file("src/poisonlab/hypersphere/bounds.py")
    planned = copy.plan_jobs()
    assert len([job for job in planned if "/draw_" in job]) == len(NOTEBOOKS)
    hypersphere_jobs = filter_compute_jobs(planned)
    assert {job.partition("/")[0] for job in hypersphere_jobs} == {"hypersphere"}
    copy.edit_file("src/poisonlab/offline/shift.py")
    copy.edit_file("src/poisonlab/experiments/grid.py")
    bandit_jobs = filter_compute_jobs(copy.plan_jobs()) - hypersphere_jobs
    assert {"paper/offline", "arena/grid"} <= bandit_jobs
    assert not {"paper/online", "paper/coverage"} & bandit_jobs


def test_engine_edit_reruns_no_hypersphere_job(copy):
    copy.edit_file("src/poisonlab/bandits/learners/ucb.py")
    planned = filter_compute_jobs(copy.plan_jobs())
    assert {
        name for name, block in EXPERIMENTS.items() if "bandits" in block.source_paths
    } == planned


def test_new_library_version_reruns_dependent_jobs(copy):
    for library, is_numerical in [("matplotlib", False), ("numpy", True)]:
        metadata = copy.directory / f"src/{library}-0.dist-info/METADATA"
        metadata.parent.mkdir()
        metadata.write_text(f"Name: {library}\nVersion: 0\n")
        planned = copy.plan_jobs()
        assert "arena/draw_arena" in planned
        assert planned & EXPERIMENTS.keys() == (EXPERIMENTS.keys() if is_numerical else set())


def test_released_overlay_reruns_one_experiment(copy):
    overlay = {"arena": {"grid": {"learners": ["ucb"], "attacks": ["none", "ace"]}}}
    assert filter_compute_jobs(copy.plan_jobs(overlay=overlay)) == {"arena/grid"}


def test_figures_are_published_only_with_the_settings_that_made_them(copy):
    figures = copy.directory / "figures"
    figures.mkdir()
    shutil.copy(ROOT / "figures/settings.json", figures)
    # The quick settings become the defaults, as after an edit of config.yaml.
    (copy.directory / "config/config.yaml").write_text(
        yaml.safe_dump(QUICK_CONFIG, sort_keys=False)
    )
    copy.config_files = []
    assert not copy.plan_jobs()
    for stale_file in ("settings.json", "paper/online_cost.pdf"):
        (figures / stale_file).unlink()
        copy.run_snakemake("paper")
        published = (figures / "paper/online_cost.pdf").read_bytes()
        assert published == (copy.results / "figures/paper/online_cost.pdf").read_bytes()
    assert "Nothing to be done" in copy.run_snakemake("paper")


def test_conda_environment_has_no_relative_path(tmp_path):
    write_conda_environment(ROOT, tmp_path / "environment.yml")
    python, _, pip = yaml.safe_load((tmp_path / "environment.yml").read_bytes())["dependencies"]
    assert python == f"python={(ROOT / '.python-version').read_text().strip()}"
    assert pip["pip"][:-1] == (ROOT / "requirements.txt").read_text().splitlines()
    assert str(ROOT) in pip["pip"][-1]


@pytest.mark.slurm
def test_slurm_gives_the_same_bytes(built, make_project, tmp_path):
    files = [ROOT / "config/quick.yaml", ROOT / "config/study/study.yaml"]
    local, remote = (
        make_project(tmp_path / name, ROOT, files, "results/quick") for name in ("local", "remote")
    )
    local.directory.mkdir()
    remote.directory.mkdir()
    local.run_snakemake("margin_sweep")
    # The test cluster has no accounting database, and its jobs take seconds.
    options = ["--slurm-no-account", "--slurm-status-command", "squeue"]
    options += ["--slurm-init-seconds-before-status-checks", "2"]
    options += ["--seconds-between-status-checks", "2", "--profile", ROOT / "profiles/slurm"]
    command = remote.make_command(*options, overlay={"trials_per_job": 60}, cores=None)
    cluster = ["unshare", "--net", "--mount", ROOT / "tests/pipeline/with_slurm.sh", tmp_path]
    subprocess.run(cluster + command, cwd=remote.directory, env=remote.environment, check=True)
    finished_jobs = (tmp_path / "finished-jobs.txt").read_text()
    assert finished_jobs.count("JobState=COMPLETED") > len(EXPERIMENTS)
    expected = built.read_products() | local.read_products()
    assert [
        name for name, data in remote.read_products().items() if data != expected.pop(name)
    ] == []
    assert not expected
