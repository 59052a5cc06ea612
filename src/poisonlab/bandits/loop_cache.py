"""Reuses the compiled loops of small runs, since building one takes longer than running it."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace

from poisonlab.bandits.compiler.layout import get_layout
from poisonlab.bandits.compiler.packing import PackedStruct
from poisonlab.bandits.component import Component
from poisonlab.bandits.rewards import Empirical
from poisonlab.bandits.run_config import RunConfig
from poisonlab.bandits.trial_batch import TrialBatch

MAX_IDLE_LOOPS = 16
_COMPONENT_FIELDS = ("arms", "learner", "attack")
_OPTION_FIELDS = [field.name for field in fields(RunConfig) if field.name not in _COMPONENT_FIELDS]

# Each loop is bound to the buffers of its own batch, which no caller shares.
_idle_loops: dict[tuple[Hashable, ...], tuple[TrialBatch, PackedStruct]] = {}


@contextmanager
def borrow_loop(batch: TrialBatch) -> Iterator[PackedStruct]:
    """Yield a loop for the batch's trials. Its metrics are in the batch's buffers on exit."""
    key = get_reuse_key(batch)
    if key is None:
        yield batch.compile_loop()
        return
    entry = _idle_loops.pop(key, None)
    owner, loop = entry or _build_entry(batch)
    owner.rng_states[:], owner.means[:] = batch.rng_states, batch.means
    _write_parameters(loop, owner.config.learner, batch.config.learner)
    _write_parameters(loop, owner.config.attack, batch.config.attack)
    yield loop
    for name, values in vars(batch.metrics).items():
        values[:] = getattr(owner.metrics, name)
    if len(_idle_loops) >= MAX_IDLE_LOOPS:
        _idle_loops.clear()
    _idle_loops[key] = owner, loop


def get_reuse_key(batch: TrialBatch) -> tuple[Hashable, ...] | None:
    """Return what the loop depends on, except what `borrow_loop` rewrites; None forbids reuse."""
    config, metrics, arm_count = batch.config, batch.metrics, len(batch.config.arms.means)
    components = config.learner, config.attack
    layouts = tuple(get_layout(type(item)) for item in (config.arms, *components, *config.defences))
    has_records = batch.log or config.history or isinstance(config.arms, Empirical)
    if has_records or not all(layout.is_built_in for layout in layouts):
        return None
    return (
        layouts,
        *(getattr(config, name) for name in _OPTION_FIELDS),
        *(component.state_size(arm_count) for component in components),
        *(values.size for values in (batch.means, *vars(metrics).values())),
        metrics.checkpoints.tobytes(),
        config.arm_sigmas.tobytes(),
        config.rounding_margin,
        batch.leap,
        batch.max_steps,
    )


def _build_entry(batch: TrialBatch) -> tuple[TrialBatch, PackedStruct]:
    owner = replace(
        batch,
        rng_states=batch.rng_states.copy(),
        means=batch.means.copy(),
        metrics=batch.metrics.copy_buffers(),
    )
    return owner, owner.compile_loop()


def _write_parameters(loop: PackedStruct, packed: Component, source: Component) -> None:
    view = loop.get_view(packed)
    for name, value in vars(source).items():
        setattr(view, name, value)
