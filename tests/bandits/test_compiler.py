"""The struct compiler on its own: layout, dispatch, exceptions and cache invalidation."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

import poisonlab as pl
from poisonlab.array_types import FloatArray
from poisonlab.bandits.compiler.layout import get_layout
from poisonlab.bandits.compiler.packing import PackedStruct, allocate_padded_zeros
from poisonlab.source_hash import PACKAGE_DIRECTORY


class Operation:
    dispatched: ClassVar = ("prepare", "apply")

    def prepare(self) -> None:
        raise NotImplementedError

    def apply(self, value: float) -> float:
        raise NotImplementedError


@dataclass(frozen=True)
class Scale(Operation):
    factor: float

    def apply(self, value):
        return self.factor * value


@dataclass(frozen=True)
class Lookup(Operation):
    table: FloatArray

    def apply(self, value):
        if value < 0:
            raise ValueError("negative", value)
        return self.table[int(value)]


@dataclass
class Accumulator:
    operation: Operation
    values: FloatArray
    rng: np.random.Generator
    total: float = 0.0
    call_count: int = 0
    is_odd: bool = False

    def add(self, value: float) -> float:
        self.total += self.operation.apply(value)
        self.call_count += 1
        self.is_odd = not self.is_odd
        return self.total

    def fill_values(self) -> None:
        for index in range(self.values.size):
            self.values[index] = self.rng.standard_normal()


def pack_accumulator(operation):
    accumulator = Accumulator(operation, np.zeros(3), np.random.Generator(np.random.SFC64(5)))
    return accumulator, PackedStruct(accumulator, {"apply"})


def test_layout_has_function_pointers_then_fields():
    def get_offsets(cls):
        return {name: offset for name, (offset, _) in get_layout(cls).fields.items()}

    assert (get_offsets(Operation), get_layout(Operation).size) == ({}, 2)
    assert (get_offsets(Lookup), get_layout(Lookup).size) == ({"table": 2}, 4)
    assert list(get_offsets(Accumulator).values()) == [0, 1, 3, 4, 5, 6]


def test_numbers_are_copied_and_written_back_to_struct_only():
    accumulator, packed = pack_accumulator(Scale(2.0))
    packed["call_count"] = 10
    assert [packed.bind_method("add")(value) for value in (1.0, 2.0, 0.25)] == [2, 6, 6.5]
    view = packed.get_view(accumulator)
    assert (view.total, view.call_count, view.is_odd, accumulator.total) == (6.5, 13, True, 0)


def test_arrays_and_generators_are_shared():
    accumulator, packed = pack_accumulator(Scale(2.0))
    packed.bind_method("fill_values")()
    draws = [*accumulator.values, accumulator.rng.standard_normal()]
    assert draws == np.random.Generator(np.random.SFC64(5)).standard_normal(4).tolist()


def test_one_entry_point_dispatches_to_each_implementation():
    structs = [pack_accumulator(item)[1] for item in (Scale(3.0), Lookup(np.array([0.0, 7.0])))]
    scale, lookup = (packed.bind_method("add") for packed in structs)
    assert scale.func is lookup.func
    assert (scale(1.0), lookup(1.0)) == (3, 7)


def test_exception_propagates_through_function_pointer():
    _, packed = pack_accumulator(Lookup(np.array([4.0])))
    add = packed.bind_method("add")
    with pytest.raises(ValueError, match="negative") as caught:
        add(-2.0)
    assert caught.value.args == ("negative", -2.0)
    with pytest.raises(IndexError):
        add(1.0)
    assert (add(0.0), packed["call_count"]) == (4, 1)


def test_padded_zeros_have_128_unused_bytes_on_each_side():
    array = allocate_padded_zeros(3)
    assert array.ctypes.data - array.base.ctypes.data == 128
    assert array.base.nbytes - array.nbytes == 256


def test_patched_built_in_is_recompiled_and_not_cached_on_disk(monkeypatch):
    original = get_layout(pl.ACE)
    assert get_layout(pl.ACE) is original
    with monkeypatch.context() as patch:
        patch.setattr(pl.ACE, "lower", lambda self, state, arm, reward: reward)
        assert not get_layout(pl.ACE).is_built_in
        assert get_layout(pl.ACE).struct != original.struct
    assert get_layout(pl.ACE).struct == original.struct


def test_disk_cache_is_reused_until_inherited_method_in_other_file_changes(tmp_path):
    """The value arrives in an exception from an inlined method, with a cold or warm cache."""
    package = tmp_path / "poisonlab"
    shutil.copytree(PACKAGE_DIRECTORY, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "bandits/parent.py").write_text(
        "class Parent:\n    def raise_value(self, value):\n        raise ValueError(value + 1.0)"
    )
    (package / "bandits/child.py").write_text(
        "from dataclasses import dataclass\nfrom .parent import Parent\n"
        "@dataclass\nclass Child(Parent):\n"
        "    def run(self, value: float) -> None:\n        self.raise_value(value)"
    )
    script = (
        "from poisonlab.bandits.child import Child\n"
        "from poisonlab.bandits.compiler.packing import PackedStruct\n"
        "packed = PackedStruct(Child(), ())\n"
        "try:\n    packed.bind_method('run')(0.0)\nexcept ValueError as error:\n    print(error)"
    )
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}

    def run_script():
        output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
        return float(output.split()[-1]), "data loaded" in output

    assert [run_script(), run_script()] == [(1, False), (1, True)]
    parent = package / "bandits/parent.py"
    parent.write_text(parent.read_text().replace("1.0", "20.0"))
    assert run_script() == (20, False)
