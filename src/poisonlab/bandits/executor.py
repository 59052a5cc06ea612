"""Runs trials on threads, with a progress bar, prompt cancellation and error translation."""

import math
import re
import sys
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import NoReturn

import numpy as np

from poisonlab.bandits.base import ComponentContractError
from poisonlab.bandits.compiler.packing import PackedStruct
from poisonlab.bandits.diagnostics import make_function_error, translate_trial_error
from poisonlab.bandits.feedback import RecordBuffer
from poisonlab.bandits.loop_cache import borrow_loop
from poisonlab.bandits.overrides import overrides_method
from poisonlab.bandits.trial_batch import TrialBatch

CHUNKS_PER_WORKER = 32
# A smaller run ends sooner than threads would start.
MIN_THREADED_EVALUATIONS = 10**5
# Replaying a failed trial in Python locates the faulty line, if it fails within this many steps.
MAX_REPLAY_STEPS = 200_000


def run_trial_batch(batch: TrialBatch, worker_count: int) -> None:
    """Fill the batch's buffers, on at most `worker_count` threads."""
    learner = batch.config.learner
    with learner.preserve_global_state():
        if learner.holds_gil:
            _run_on_threads(batch, 1)
        elif batch.evaluation_count < MIN_THREADED_EVALUATIONS:
            _run_on_this_thread(batch)
        else:
            _run_on_threads(batch, worker_count)


def _run_on_this_thread(batch: TrialBatch) -> None:
    with borrow_loop(batch) as loop:
        run_trials = loop.bind_method("run_trials")
        try:
            run_trials(0, len(batch.trials))
        except Exception as error:
            _raise_translated(batch, error, loop)


def _run_on_threads(batch: TrialBatch, worker_count: int) -> None:
    trial_count = len(batch.trials)
    loops = [batch.compile_loop() for _ in range(min(worker_count, trial_count))]
    runners = [loop.bind_method("run_trials") for loop in loops]
    chunk_size = math.ceil(trial_count / (CHUNKS_PER_WORKER * len(loops)))
    chunk_starts = iter(range(0, trial_count, chunk_size))

    def run_chunks(worker: int) -> None:
        for start in chunk_starts:
            runners[worker](start, min(start + chunk_size, trial_count))

    with ThreadPoolExecutor(len(loops)) as pool:
        try:
            futures = [pool.submit(run_chunks, worker) for worker in range(len(loops))]
            _wait_with_progress(batch, futures, loops)
        finally:
            list(chunk_starts)  # Exhausted, so that no thread starts another chunk.
            for loop in loops:
                loop["max_steps"] = 0  # The loop reads this at every step.
    for future, loop in zip(futures, loops, strict=True):
        if failure := future.exception():
            _raise_translated(batch, failure, loop)


def _wait_with_progress(
    batch: TrialBatch, futures: list[Future[None]], loops: list[PackedStruct]
) -> None:
    def is_running_after(timeout: float) -> bool:
        done, pending = wait(futures, timeout, FIRST_EXCEPTION)
        return bool(pending) and not any(future.exception() for future in done)

    if not is_running_after(1.0):
        return
    from tqdm import tqdm

    horizon, checkpoint_count = batch.config.horizon, batch.metrics.checkpoints.size
    final_costs = batch.metrics.cost[checkpoint_count - 1 :: checkpoint_count]

    def count_rounds() -> int:
        is_unfinished = np.isnan(final_costs)
        in_progress = sum(loop["t"] for loop in loops if is_unfinished[loop["trial"]])
        return int(np.count_nonzero(~is_unfinished)) * horizon + in_progress

    with tqdm(
        total=len(batch.trials) * horizon,
        initial=count_rounds(),
        unit=" rounds",
        unit_scale=True,
        leave=False,
        disable=not (sys.stderr.isatty() or "ipykernel" in sys.modules),
    ) as bar:
        while is_running_after(0.2):
            bar.update(count_rounds() - bar.n)


def _raise_translated(batch: TrialBatch, error: BaseException, loop: PackedStruct) -> NoReturn:
    config, trial_index, t = batch.config, loop["trial"], loop["t"]
    if isinstance(error, ComponentContractError):
        owner, method, value, expected = error.args
        component = config.defences[owner] if isinstance(owner, int) else getattr(config, owner)
        if owner == "arms" and overrides_method(component, f"{method}_for_arm"):
            method += "_for_arm"
        if name := re.fullmatch(r"0 <= (\w+) <.*", expected):
            value = f"{name[1]}={value}"
        expected = expected.format(arms=len(config.arms.means))
        message = f"{method}() returned {value} at t={t:,}; expected {expected}"
        raise make_function_error(getattr(type(component), method), message) from None

    def replay_trial() -> None:
        log = batch.log and RecordBuffer.allocate_rows(batch.log.arm.size)
        replay = replace(batch, log=log, max_steps=MAX_REPLAY_STEPS)
        replay.interpret_trials(trial_index, trial_index + 1)

    components = (config.learner, config.attack, *config.defences, config.arms)
    trial = batch.trials[trial_index]
    raise translate_trial_error(error, components, trial, t, replay_trial) from error
