"""Digests of all that a result depends on. A job reruns when its digest changes."""

import hashlib
import inspect
import json
import platform
import subprocess
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from poisonlab.bandits.plugins import list_component_files
from poisonlab.pipeline.location import get_workflow_root
from poisonlab.source_hash import compute_source_digest

if TYPE_CHECKING:
    from poisonlab.bandits.run_config import RunConfig
    from poisonlab.experiments.base import Experiment

NUMERICAL_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "llvmlite",
    "pandas",
    "pyarrow",
    "cvxpy",
    "clarabel",
)
GRAPHICS_LIBRARIES = ("matplotlib", "seaborn", "pillow", "fonttools")

SHARED_SOURCES = (
    "validation.py",
    "io/atomic.py",
    "source_hash.py",
    "jit.py",
    "array_types.py",
    "config_model.py",
    "pipeline/artifacts.py",
    "pipeline/job.py",
    "pipeline/location.py",
)
ANALYSIS_SOURCES: tuple[str | Path, ...] = (
    "analysis",
    "claims/rules.py",
    *sorted(get_workflow_root().glob("workflow/reference/*.csv")),
)
DRAWING_SOURCES: tuple[str | Path, ...] = (
    "presentation",
    "io/formulas.py",
    "pipeline/notebook_runner.py",
    *ANALYSIS_SOURCES,
)

_list_component_files = cache(list_component_files)
_get_version = cache(version)
_get_source_digest = cache(compute_source_digest)


def get_versions(libraries: Iterable[str]) -> dict[str, str]:
    """Return the versions of Python and of `libraries`."""
    return {"python": platform.python_version()} | {name: _get_version(name) for name in libraries}


def compute_key(settings: Any, sources: Iterable[str | Path], libraries: Iterable[str]) -> str:
    """Return a digest of JSON values, of the sources' contents and of the libraries' versions."""
    digests = [_get_source_digest(source) for source in (*SHARED_SOURCES, *sources)]
    text = json.dumps([settings, digests, get_versions(libraries)])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def list_package_sources(experiment: type[Experiment]) -> list[str | Path]:
    """Return the parts of this package that an experiment's results depend on."""
    modules = [cls for cls in experiment.__mro__ if cls.__module__.startswith("poisonlab.")]
    class_files = dict.fromkeys(Path(inspect.getfile(cls)) for cls in modules)
    return [*class_files, *experiment.source_paths]


def list_plugin_sources(run_configs: Iterable[RunConfig]) -> list[Path]:
    """Return the files outside this package that the components' behaviour depends on."""
    classes: dict[Any, None] = dict.fromkeys(
        type(component)
        for config in run_configs
        for component in (config.arms, config.learner, config.attack, *config.defences)
    )
    return [file for cls in classes for file in _list_component_files(cls)]


def describe_commit(root: Path) -> str:
    """Return the checkout's commit, and whether anything but the figures has changed since."""
    if (root / ".git").exists():
        git = ["git", "--no-optional-locks", "-C", str(root)]
        try:
            head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
            edits = subprocess.check_output([*git, "status", "--porcelain", "--", ":!figures"])
            return f"{head}, with uncommitted changes" if edits else head
        except OSError, subprocess.CalledProcessError:
            pass
    return f"unknown; this is poisonlab {version('poisonlab')} without its history"
