"""`simulate` and `record`, the public interface of the engine."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from poisonlab.array_types import FloatArray, IntArray
from poisonlab.bandits.base import Attack, Learner
from poisonlab.bandits.executor import run_trial_batch
from poisonlab.bandits.feedback import RecordBuffer
from poisonlab.bandits.loop import NEVER
from poisonlab.bandits.metrics import MetricBuffers
from poisonlab.bandits.rewards import RewardModel
from poisonlab.bandits.run_config import DefenceArgument, RunConfig, validate_flag
from poisonlab.bandits.seeding import compute_trial_rng_states
from poisonlab.bandits.trial_batch import TrialBatch
from poisonlab.validation import (
    InputError,
    make_unknown_name_error,
    make_value_error,
    validate_integer,
)

MAX_ROWS = 10**8
MAX_TRIAL_NUMBER = 10**15
MAX_WORKERS = 4096
# Eight per decade, up to MAX_HORIZON.
DEFAULT_CHECKPOINTS = [round(10 ** (exponent / 8)) for exponent in range(8 * 15)]
RECORD_OPTIONS = ("defence", *(RunConfig.from_arguments.__kwdefaults__ or ()))


def simulate(
    arms: RewardModel,
    learner: str | Learner = "ucb",
    attack: str | Attack = "none",
    *,
    horizon: int,
    target: int | str | None = None,
    trials: int = 100,
    seed: int = 0,
    defence: DefenceArgument = None,
    budget: float | None = None,
    bounds: Sequence[float] | None = None,
    first_pulls: bool | None = None,
    corruption_probability: float = 1.0,
    batch_size: int = 1,
    history: pd.DataFrame | None = None,
    ties: str = "random",
    strict: bool = True,
    checkpoints: Iterable[int] | None = None,
    first_trial: int = 0,
    max_steps: int | None = None,
    leap: bool = True,
    workers: int | None = None,
) -> pd.DataFrame:
    """Run independent trials of a learner under an attack.

    Args:
        arms: A reward model, such as `Gaussian(means, sigma)` or `Bernoulli(means)`.
        learner, attack: Components, or specs such as "ace:margin=0.1".
        horizon: The number of rounds in a trial, up to 10¹², or 10¹⁵ for `Gaussian` arms.
        target: The arm that the attacker promotes. The default is the last. `Empirical` arms are
            given by their labels, here and in `history`.
        trials, first_trial: The number of trials, and the number of the first.
        seed: With a trial's number, this determines the trial.
        defence: A defence or its spec, or a list of them to apply in order.
        budget: The maximum cost of the attack in a trial.
        bounds: The lowest and highest reward that the attack may send.
        first_pulls: Whether the attack may alter each arm's first pull. The default is the
            attack's own convention.
        corruption_probability: The probability that the attack can act in a round.
        batch_size: The learner receives its rewards after every `batch_size` rounds.
        history: A log with `arm` and `reward`, which replaces the first pulls. `horizon`, `t`
            and all metrics count only new rounds.
        ties: "random", or "first" for the lowest arm.
        strict: Reject rewards outside the range that a component assumes. Any assumption that
            a run breaks is named in the result's `attrs["caveat"]`.
        checkpoints: The rounds to report, besides the horizon. The default is log-spaced.
        max_steps: Stop a trial after this many rounds and leaps.
        leap: If False, play every round.
        workers: The number of threads. The default is every core. Results do not depend on it.

    Returns:
        A row per trial and checkpoint, with `trial`, `t`, `cost`, `target_pulls` and `regret`.
        `max_steps` adds `played` and `capped`; a component that verifies adds `verifications`;
        one that raises alarms adds the rounds `alarm` and `first_corruption`; and an attack that
        injects records adds `injection_count`.

    Raises:
        InputError: An argument is invalid, or a plug-in fails.

    >>> from poisonlab import Gaussian
    >>> runs = simulate(Gaussian([1, 0], 0.1), "ucb", "ace", horizon=10**4, checkpoints=[])
    >>> bool(runs.target_pulls.min() > 9000)
    True
    """
    config = RunConfig.from_arguments(
        arms,
        learner,
        attack,
        defence,
        horizon=horizon,
        target=target,
        budget=budget,
        bounds=bounds,
        first_pulls=first_pulls,
        strict=strict,
        ties=ties,
        batch_size=batch_size,
        history=history,
        corruption_probability=corruption_probability,
    )
    start = validate_integer("first_trial", first_trial, 0, MAX_TRIAL_NUMBER)
    trial_numbers = range(start, start + validate_integer("trials", trials, 1, MAX_ROWS))
    rounds = _make_checkpoints(config.horizon, checkpoints)
    _validate_row_count(len(trial_numbers) * rounds.size, "trials or checkpoints")
    has_column = {
        "played": max_steps is not None,
        "verifications": config.verifies,
        "alarm": config.alarms,
        "first_corruption": config.alarms,
        "injection_count": config.injects,
    }
    optional_columns = [name for name, is_present in has_column.items() if is_present]
    batch = TrialBatch(
        config,
        trial_numbers,
        compute_trial_rng_states(seed, trial_numbers),
        np.array(arms.means),
        MetricBuffers.allocate_rows(len(trial_numbers), rounds, optional_columns),
        leap=validate_flag("leap", leap),
        max_steps=NEVER
        if max_steps is None
        else validate_integer("max_steps", max_steps, 1, NEVER),
    )
    if workers is None:
        workers = numba.config.NUMBA_NUM_THREADS
    run_trial_batch(batch, validate_integer("workers", workers, 1, MAX_WORKERS))
    return _make_table(batch.metrics.get_columns(trial_numbers), config)


def record(
    arms: RewardModel,
    learner: str | Learner = "ucb",
    attack: str | Attack = "none",
    *,
    horizon: int,
    seed: int = 0,
    trial: int = 0,
    **options: Any,
) -> pd.DataFrame:
    """Return the log of one trial of `simulate(..., leap=False)`.

    Args:
        arms, learner, attack, horizon, seed: As for `simulate`.
        trial: The number of the trial.
        **options: `simulate`'s `target`, `defence`, `budget`, `bounds`, `first_pulls`,
            `corruption_probability`, `batch_size`, `history`, `ties` and `strict`.

    Returns:
        A row per round, with `t`, `arm` and the `reward` that the learner received. An attack
        adds `clean_reward`. An injected record has a row after its round's, marked `injected`.

    Raises:
        InputError: An argument is invalid, or a plug-in fails.

    >>> from poisonlab import Bernoulli
    >>> record(Bernoulli([0, 1]), "greedy", horizon=4).arm.tolist()
    [0, 1, 1, 1]
    """
    for name in options:
        if name not in RECORD_OPTIONS:
            raise make_unknown_name_error("argument of record", name, ("trial", *RECORD_OPTIONS))
    config = RunConfig.from_arguments(arms, learner, attack, horizon=horizon, **options)
    trial = validate_integer("trial", trial, 0, MAX_TRIAL_NUMBER)
    log = record_trials(config, np.array([arms.means]), seed, first_trial=trial)
    rounds = np.arange(1, config.horizon + 1)
    columns: dict[str, Any] = {"t": rounds, "arm": log.arm, "reward": log.reward}
    if config.attacked:
        columns["clean_reward"] = log.clean_reward
    if config.injects:
        is_injected = np.isnan(log.clean_reward)
        columns |= {"t": np.cumsum(~is_injected), "injected": is_injected}
    return _make_table(columns, config)


def record_trials(
    config: RunConfig, means: FloatArray, seed: int, first_trial: int = 0, compiled: bool = True
) -> RecordBuffer:
    """Return the concatenated logs of one trial for each row of `means`."""
    trials = range(first_trial, first_trial + len(means))
    rng_states = compute_trial_rng_states(seed, trials)
    metrics = MetricBuffers.allocate_rows(
        len(trials), np.array([config.horizon]), ["injection_count"]
    )

    def run_trials(log: RecordBuffer | None) -> None:
        batch = TrialBatch(config, trials, rng_states, means.ravel(), metrics, log)
        if compiled:
            run_trial_batch(batch, worker_count=1)
        else:
            batch.interpret_trials(0, len(trials))

    row_count = _validate_row_count(len(trials) * config.horizon, "rounds")
    if config.injects:
        run_trials(None)  # A first pass counts the injected records.
        row_count = _validate_row_count(row_count + int(metrics.injection_count.sum()), "rounds")
    log = RecordBuffer.allocate_rows(row_count)
    run_trials(log)
    return log


def _make_checkpoints(horizon: int, requested: Iterable[int] | None) -> IntArray:
    if requested is None:
        rounds = DEFAULT_CHECKPOINTS[: bisect(DEFAULT_CHECKPOINTS, horizon)]
    elif isinstance(requested, Iterable):
        rounds = [validate_integer("each checkpoint", t, 1, horizon) for t in requested]
    else:
        raise make_value_error("checkpoints", requested, "a list of rounds")
    return np.array(sorted({*rounds, horizon}))


def _validate_row_count(row_count: int, causes: str) -> int:
    if row_count > MAX_ROWS:
        raise InputError(
            f"{row_count:,} rows are over the limit of {MAX_ROWS:,}; expected fewer {causes}"
        )
    return row_count


@cache
def _make_column_index(*names: str) -> pd.Index:
    return pd.Index(names)


def _make_table(columns: dict[str, Any], config: RunConfig) -> pd.DataFrame:
    # The DataFrame constructor would take longer than a short simulation.
    blocks = [
        (values[None] if isinstance(values, np.ndarray) else values, np.array([position]))
        for position, values in enumerate(columns.values())
    ]
    index, names = pd.RangeIndex(len(columns["t"])), _make_column_index(*columns).view()
    table = create_dataframe_from_blocks(blocks, index, names)
    if caveat := config.get_caveat():
        table.attrs["caveat"] = caveat
    return table
