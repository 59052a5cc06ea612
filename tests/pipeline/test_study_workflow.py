"""A user's study end to end, with the workflow's guarantees after a failure."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import yaml

from poisonlab.cli import main

ARTIFACT = "results/experiments/margin-sweep.parquet"
SIMULATION_JOB, DRAWING_JOB = "experiments/margin-sweep", "experiments/draw.margin-sweep"
LABEL = r"""<script>$\frac$ {x} "'''"""
STUDY = {
    "arms": {"means": [1.0, 0.0], "sigma": 0.1},
    "attack": ["none", "ace:margin={margin}"],
    "grid": {"margin": [0, 0.1]},
    "horizon": 1000,
    "trials": 60,
    "figures": [{"name": "cost", "x": "margin", "title": LABEL}],
}
PLUGIN_FILES = {
    "my plug-in.py": """from parent import Parent
class Fixed(Parent):
    name = "fixed"
""",
    "parent.py": """import numba, pyarrow, poisonlab
from constants import ARM
class Parent(poisonlab.Learner):
    def choose(self, history, t):
        return ARM
    def state_size(self, arms):
        print("threads", numba.config.NUMBA_NUM_THREADS, pyarrow.cpu_count())
        return 0
""",
    "constants.py": "ARM = 0\n",
}


def make_overlay(**changes):
    return {"experiments": {"margin-sweep": STUDY | changes}}


def count_simulated_trials(project):
    log = (project.results / f"logs/{SIMULATION_JOB}.log").read_text()
    ranges = re.findall(r"Simulated trials (\d+) to (\d+)", log)
    return sum(int(last) - int(first) + 1 for first, last in ranges)


@pytest.fixture(scope="module")
def built(make_project, tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("study"))
    project.run_snakemake("margin-sweep", overlay=make_overlay())
    return project


@pytest.fixture
def empty(make_project, tmp_path):
    return make_project(tmp_path)


@pytest.fixture
def copy(built, empty):
    shutil.copytree(built.results, empty.results)
    return empty


def test_target_builds_only_its_own_files(built):
    names = ["cost.pdf", "cost.png", "margin-sweep.csv", "margin-sweep.tex"]
    expected = {f"{SIMULATION_JOB}/{name}" for name in names} | {f"{SIMULATION_JOB}.parquet"}
    assert built.read_products().keys() == expected
    assert "image/png" in (built.results / SIMULATION_JOB / "notebook.ipynb").read_text()
    page = (built.results / SIMULATION_JOB / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script" not in page


def test_label_change_only_redraws(copy):
    overlay = make_overlay(figures=[{"name": "cost", "x": "margin", "title": "New"}])
    assert copy.plan_jobs("margin-sweep", overlay=overlay) == {DRAWING_JOB}


def test_larger_study_simulates_only_new_trials(built, copy):
    overlay = make_overlay(grid={"margin": [0, 0.05, 0.1]}, trials=70)
    copy.run_snakemake(ARTIFACT, overlay=overlay)
    # Ten more trials of `none` and of two margins, and all 70 of the new margin.
    assert count_simulated_trials(copy) == 3 * 10 + 70
    before, after = (pd.read_parquet(project.directory / ARTIFACT) for project in (built, copy))
    assert after.query("trial < 60 and margin != 0.05").reset_index(drop=True).equals(before)
    # Reverting is a change too, and the figures of the other settings must not pass as current.
    assert copy.plan_jobs("margin-sweep", overlay=make_overlay()) >= {SIMULATION_JOB}


def test_forced_run_simulates_again(copy):
    copy.run_snakemake(ARTIFACT, "--forceall", overlay=make_overlay())
    assert count_simulated_trials(copy) == 3 * 60


def test_full_disk_and_kill_then_other_split_give_the_same_bytes(built, empty):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    options = {"overlay": make_overlay() | {"trials_per_job": 31}, "cores": 1}
    empty.run_snakemake("margin-sweep", **options, succeeds=False, preexec_fn=limit_file_size)
    assert not empty.read_products()
    with empty.start_snakemake(
        "margin-sweep", **options, start_new_session=True, stdout=subprocess.DEVNULL
    ) as process:
        while not any(empty.results.glob("shards/*/*/[0-9].parquet")):
            assert process.poll() is None
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGKILL)
    empty.run_snakemake("--unlock", **options)
    empty.run_snakemake("margin-sweep", **options)
    assert empty.read_products() == built.read_products()


def test_damaged_artifact_is_named(copy):
    file = copy.directory / ARTIFACT
    file.write_bytes(file.read_bytes()[:-100])
    overlay = make_overlay(figures=[])
    output = copy.run_snakemake("margin-sweep", overlay=overlay, succeeds=False)
    assert f"{ARTIFACT} is damaged" in output
    file.unlink()
    assert copy.plan_jobs("margin-sweep", overlay=make_overlay()) == {SIMULATION_JOB, DRAWING_JOB}


def test_plugin_beside_config_keeps_to_its_threads_and_tracks_imports(empty):
    directory = empty.directory / "elsewhere"
    directory.mkdir()
    config = make_overlay(learner=["ucb", "fixed"], attack="none", grid={}, figures=[])
    config_text = yaml.safe_dump(config | {"plugins": ["my plug-in.py"]})
    for name, text in (PLUGIN_FILES | {"study.yaml": config_text}).items():
        (directory / name).write_text(text)
    empty.config_files = [directory / "study.yaml"]
    for arm, expected_pulls, expected_trials in [(0, 1, 120), (1, 999, 60)]:
        (directory / "constants.py").write_text(f"ARM = {arm}\n")
        empty.run_snakemake(ARTIFACT, cores=1)
        runs = pd.read_parquet(empty.directory / ARTIFACT).query("learner == 'fixed' and t == 1000")
        assert set(runs.target_pulls) == {expected_pulls}
        assert count_simulated_trials(empty) == expected_trials
    assert "threads 1 1\n" in (empty.results / f"logs/{SIMULATION_JOB}.log").read_text()
    empty.edit_file("elsewhere/parent.py")
    assert empty.plan_jobs(ARTIFACT) == {SIMULATION_JOB}


def test_name_of_a_target_is_rejected_before_any_job(empty):
    output = empty.run_snakemake(overlay={"experiments": {"paper": STUDY}}, succeeds=False)
    assert "config: experiments.paper: 'paper' is already a target" in output
    assert "Traceback" not in output
    assert not empty.results.exists()


def test_init_writes_a_valid_study_and_overwrites_nothing(tmp_path, capsys):
    directory = tmp_path / "my study"
    assert main(["init", str(directory)]) == 0
    command = capsys.readouterr().out.splitlines()[-1]
    output = subprocess.check_output(f"{sys.executable} -m {command} -n", shell=True, text=True)
    assert "cost_by_margin.pdf" in output
    (directory / "study.yaml").write_text("edited")
    assert main(["init", str(directory)]) == 2
    assert (directory / "study.yaml").read_text() == "edited"
