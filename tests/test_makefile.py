"""`make install` selects its interpreter, tested with stub executables."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYTHON = "python" + (ROOT / ".python-version").read_text().strip()
# Logs its arguments, and creates a .venv whose interpreter does nothing.
STUB = """#!/bin/sh
echo "${0##*/} $*" >> calls.log
mkdir -p .venv/bin && echo '#!/bin/sh' > .venv/bin/python && chmod +x .venv/bin/python
"""


@pytest.fixture
def checkout(tmp_path):
    directory = tmp_path / "checkout"
    (directory / "bin").mkdir(parents=True)
    for name in ("Makefile", ".python-version", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, directory)
    for name in ("make", "cat", "cksum", "touch", "mkdir", "chmod"):
        (directory / "bin" / name).symlink_to(shutil.which(name))
    return directory


def run_install(checkout, *stub_names):
    for name in stub_names:
        (checkout / "bin" / name).write_text(STUB)
        (checkout / "bin" / name).chmod(0o755)
    (checkout / "calls.log").write_text("")
    environment = {"PATH": str(checkout / "bin")}
    process = subprocess.run(
        ["make", "install"], cwd=checkout, env=environment, capture_output=True, text=True
    )
    return process, (checkout / "calls.log").read_text()


def test_versioned_interpreter_is_preferred(checkout):
    process, calls = run_install(checkout, "python3", "uv", PYTHON)
    assert process.returncode == 0
    assert {line.split()[0] for line in calls.splitlines()} == {PYTHON}


def test_uv_supplies_a_missing_interpreter(checkout):
    process, calls = run_install(checkout, "python3", "uv")
    assert process.returncode == 0
    assert calls.startswith("uv venv")
    assert f"--python {PYTHON.removeprefix('python')}" in calls


def test_missing_interpreter_is_named(checkout):
    process, calls = run_install(checkout, "python3")
    assert (process.returncode, calls) == (2, "")
    assert process.stderr.startswith(f"{PYTHON} was not found: install")


def test_copied_checkout_gets_its_own_environment(checkout, tmp_path):
    run_install(checkout, PYTHON)
    assert run_install(checkout)[1] == ""
    copy = shutil.copytree(checkout, tmp_path / "copy", symlinks=True)
    assert "-m venv --clear" in run_install(copy)[1]
