"""Runs the workflow in a temporary directory, from this checkout or from an editable copy of it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
SOURCE_DIRECTORIES = ("config", "notebooks", "profiles", "scripts", "src", "workflow")


class Project:
    """A working directory, with the checkout at `root` and a list of config files."""

    def __init__(self, directory, root=ROOT, config_files=(), results="results"):
        self.directory, self.root, self.config_files = directory, root, list(config_files)
        self.results = directory / results
        # Without git, the report has the same provenance in a copy.
        self.environment = os.environ | {"PYTHONPATH": str(root / "src"), "GIT_DIR": os.devnull}
        self.python = sys.executable

    def copy_checkout(self, directory, *ignored):
        """Return a copy with its own sources, whose timestamps are in the order of copying."""
        ignore = shutil.ignore_patterns("__pycache__", *ignored)
        shutil.copytree(self.directory, directory, ignore=ignore, copy_function=shutil.copy)
        for name in SOURCE_DIRECTORIES:
            shutil.copytree(ROOT / name, directory / name, ignore=ignore)
        for name in ("Snakefile", "environment.yml"):
            shutil.copy(ROOT / name, directory)
        results = self.results.relative_to(self.directory)
        return Project(directory, directory, self.config_files, results)

    def make_command(self, *arguments, overlay=None, cores=2):
        files = self.config_files.copy()
        if overlay:
            files.append(self.directory / "overlay.yaml")
            files[-1].write_text(yaml.safe_dump(overlay, sort_keys=False))
        command = [self.python, "-m", "snakemake", *arguments]
        command += ["--snakefile", self.root / "Snakefile", *["--cores", str(cores)] * bool(cores)]
        return command + ["--configfile", *files] * bool(files)

    def start_snakemake(self, *arguments, overlay=None, cores=2, **options):
        command = self.make_command(*arguments, overlay=overlay, cores=cores)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | options
        return subprocess.Popen(
            command, cwd=self.directory, env=self.environment, text=True, **options
        )

    def run_snakemake(self, *arguments, succeeds=True, **options):
        with self.start_snakemake(*arguments, **options) as process:
            output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output[-6000:]
        return output

    def plan_jobs(self, *arguments, **options):
        """Return the names of the jobs that a run would start, apart from key and settings jobs."""
        output = self.run_snakemake("--dry-run", *arguments, **options)
        names = re.findall(r"log: \S*logs/(?!keys)(\S+)\.log", output)
        return {name for name in names if not name.endswith("/settings")}

    def edit_file(self, name, old="\n", new="\n\n"):
        file = self.directory / name
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))

    def read_products(self):
        """Return the bytes of every artifact, figure and table."""
        return {
            name: file.read_bytes()
            for file in self.results.rglob("[!.]*.*")
            if file.suffix in (".parquet", ".png", ".pdf", ".csv", ".tex")
            and not (name := str(file.relative_to(self.results))).startswith(("shards", "cache"))
        }


@pytest.fixture(scope="session")
def make_project():
    return Project
