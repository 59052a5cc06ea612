"""Builds and times the plain C++ loop."""

import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

NAME = "C++ loop"
_BUILD_DIRECTORY = TemporaryDirectory()


@cache
def _build_program() -> Path:
    program = Path(_BUILD_DIRECTORY.name, "plain_loop")
    source = Path(__file__).with_name("plain_loop.cpp")
    subprocess.run(["c++", "-O3", "-march=native", "-o", program, source], check=True)
    return program


def time_plain_loop(
    learner: str,
    means: Sequence[float],
    sigma: float,
    horizon: int,
    trials: int,
    attack: str = "ace",
) -> float:
    """Return the least seconds of three runs, as the program measures them."""
    command = list(map(str, (_build_program(), learner, attack, horizon, trials, sigma, *means)))
    return min(float(subprocess.check_output(command).split()[0]) for _ in range(3))
