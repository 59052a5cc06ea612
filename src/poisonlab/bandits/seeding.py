"""Each trial's random stream, which depends only on the seed and the trial's number.

Trial i draws from NumPy's SFC64, started from block i of the counter-based Philox. Each thread
keeps one `Generator` and loads the states into it, since building one takes longer than a short
trial.
"""

import ctypes

import numpy as np

from poisonlab.array_types import IntArray
from poisonlab.validation import validate_integer

# SFC64 has four words of state, and a fifth that buffers half a draw.
STATE_WORD_COUNT = 5


def compute_trial_rng_states(seed: int, trials: range) -> IntArray:
    """Return the initial generator states of `trials`, concatenated."""
    source = np.random.Philox(validate_integer("seed", seed)).advance(trials.start)
    states = np.zeros((len(trials), STATE_WORD_COUNT), np.uint64)
    states[:, :4] = source.random_raw(4 * len(trials)).reshape(-1, 4)
    return states.view(np.int64).ravel()


def make_reusable_generator() -> tuple[np.random.Generator, IntArray]:
    """Return a generator, and its state as an array that the loop can overwrite."""
    source = np.random.SFC64(0)
    words = (ctypes.c_int64 * STATE_WORD_COUNT).from_address(source.ctypes.state_address)
    return np.random.Generator(source), np.asarray(words)
