import json
import pickle
import subprocess
import sys
from abc import ABC
from dataclasses import dataclass
from textwrap import dedent

import numba
import numpy as np
import pytest

import poisonlab as pl
from poisonlab.bandits import registry
from poisonlab.bandits.plugins import list_component_files
from poisonlab.cli import main

ARMS = pl.Gaussian([1.0, 0.0], sigma=0.1)
HEADER = """import numpy as np, random
from poisonlab import *
def helper(x): return x
class Mine({base}):
    name = "mine"
    weight: float = 1.0
"""
DROP = 2.0


@pytest.fixture(autouse=True)
def unregister_plugins():
    before = set(registry._classes)
    yield
    for key in set(registry._classes) - before:
        if not registry.is_built_in(registry._classes[key]):
            del registry._classes[key]


def write_file(directory, name, source):
    (directory / name).parent.mkdir(exist_ok=True)
    (directory / name).write_text(dedent(source))
    return directory / name


def simulate_component(component, **options):
    options = {"horizon": 200, "trials": 3, "checkpoints": [], "leap": False} | options
    return pl.simulate(ARMS, **{component.kind: component}, **options)


def simulate_source(directory, base, body):
    header = HEADER.format(base=base).replace("*", "ACE, Attack, IndexLearner, Learner, Oracle")
    (cls,) = pl.load_plugin(write_file(directory, "my plug-in.py", header + body))
    return simulate_component(cls())


def get_cost_per_attack(attack):
    runs = simulate_component(attack, first_pulls=True)
    return (runs.cost / (200 - runs.target_pulls)).mean()


def make_choose(line):
    return f"    def choose(self, history, t):\n        first = 0\n        {line}\n"


def make_lower(line):
    return f"    def lower(self, state, arm, reward):\n        {line}\n"


@pytest.mark.parametrize(
    ("base", "body", "line", "message"),
    [
        ("Learner", make_choose("return (0"), 9, "never closed"),
        ("Learner", make_choose("return history.puls[0]"), 9, "did you mean 'pulls'"),
        ("Learner", make_choose("return int(self.wieght)"), 9, "did you mean 'weight'"),
        ("Learner", make_choose("return frist"), 9, "frist"),
        ("Learner", make_choose("return helper(0)"), 9, "methods of its own class"),
        ("Learner", make_choose("return first + 'a'"), 9, "No implementation"),
        ("Learner", make_choose("self.weight += 1; return 0"), 9, "state array"),
        ("Learner", make_choose("return history.state[t] > 0"), 9, "IndexError"),
        ("Learner", make_choose("return history.mean(7) > 0"), 9, "IndexError"),
        ("Learner", make_choose("assert t < 50, 'late'; return 0"), 9, "late"),
        ("Learner", make_choose("return 2"), 7, "arm"),
        ("Learner", make_choose("return np.nan"), 7, "nan"),
        ("Learner", make_choose("return 0.9 if t > 9 else 1"), 7, "0.9"),
        ("Learner", make_choose("history.pulls[0] += 1; return 0"), 9, "pulls is read-only"),
        ("Learner", make_choose("x = history.sums; x *= 2; return 0"), 9, "sums is read-only"),
        ("Oracle", make_lower("state.true_means[:] = 5; return 0"), 8, "true_means is read-only"),
        ("Learner", make_choose("first += 1"), 9, "none"),
        ("Learner", make_choose("return np.random.randint(2)"), 9, "seed"),
        ("Learner", make_choose("return random.random() > 0.5"), 9, "seed"),
        ("Learner", make_choose("source = np.random; return source.rand() > 0.5"), 9, "seed"),
        ("Learner", make_choose("return super().chose(history, t)"), 9, "super().chose"),
        ("Learner", "    def choose(self, history):\n        return 0\n", 7, "must take (self, "),
        ("Learner", "    def chose(self, history, t):\n        return 0\n", 7, "choose"),
        ("Learner", "    size = 1 / 0\n", 7, "ZeroDivisionError"),
        ("Learner", "    size: Missing = 1\n", 4, "'Missing' is not defined"),
        ("Learner", "    size: float\n", 4, "non-default argument 'size'"),
        ("ACE", "    margin = property(lambda self: 0.5)\n", 4, "cannot be a property"),
        ("ACE", "    beta: float = 1.0\n", 4, "parameter 'beta'"),
        ("Oracle", make_lower("return reward - self.drop(state, arm + 5)"), 8, "IndexError"),
        ("Oracle", make_lower("return super().lower(state, 10**9, reward)"), 8, "IndexError"),
        ("IndexLearner", "    def index(self, m, n, t):\n        return mean\n", 8, "mean"),
        ("IndexLearner", "    def index(self, m, n):\n        return m\n", 7, "mean, pulls, t"),
        ("IndexLearner", "    def index(self, m, n, t):\n        m + 1\n", 8, "none"),
        ("IndexLearner", "    def index(self, m, n, t):\n        return np.log(m - 5)\n", 7, "nan"),
        ("Attack", "    def corrupt(self, s, t, a, r):\n        return r / 0\n", 7, "finite"),
    ],
)
def test_error_names_file_and_line(tmp_path, base, body, line, message):
    with pytest.raises(pl.InputError) as caught:
        simulate_source(tmp_path, base, body)
    assert f"my plug-in.py, line {line}: " in str(caught.value)
    assert message.lower() in str(caught.value).splitlines()[0].lower()
    assert len(str(caught.value).splitlines()) == 2


def test_undersized_state_in_inherited_method_raises():
    class Undersized(pl.Thompson):
        def state_size(self, arms):
            return 0

    with pytest.raises(pl.InputError, match=r"Undersized .*test_plugins.py, line.*IndexError"):
        simulate_component(Undersized())


def test_index_out_of_bounds_in_jitted_helper_raises():
    @numba.njit
    def get_element(array, index):
        return array[index]

    class Caller(pl.Learner):
        def choose(self, history, t):
            history.state[0] += 1
            return get_element(history.sums, t) > 0

    get_element(np.zeros(1), 0)
    with pytest.raises(pl.InputError, match="IndexError"):
        simulate_component(Caller())


def test_reload_applies_edit(tmp_path):
    runs = [simulate_source(tmp_path, "Learner", make_choose(f"return {arm}")) for arm in (0, 1.0)]
    assert [run.target_pulls[0] for run in runs] == [1, 199]


def test_array_expressions_and_generator_compile(tmp_path):
    line = "return np.argmax(history.sums / history.pulls + history.rng.normal(0, 0.01, 2))"
    assert (simulate_source(tmp_path, "Learner", make_choose(line)).target_pulls == 1).all()


def test_class_constants_and_default_arguments_compile(tmp_path):
    body = "    ARM = 1\n    def pick(self, a: Missing, b=0):\n        return a + b\n"
    runs = simulate_source(tmp_path, "Learner", body + make_choose("return self.pick(self.ARM)"))
    assert (runs.target_pulls == 199).all()


def test_changed_constants_apply_to_next_simulation(monkeypatch):
    closure_drop, table = 0.0, np.zeros(1)

    class Mixin:
        EXTRA = 0.0

    class Drop(pl.RivalAttack, Mixin):
        def lower(self, state, arm, reward):
            return reward - DROP - self.EXTRA - closure_drop - table[0]

    assert get_cost_per_attack(Drop()) == pytest.approx(2)
    monkeypatch.setitem(globals(), "DROP", 3.0)
    assert get_cost_per_attack(Drop()) == pytest.approx(3)
    Mixin.EXTRA = 1.0
    assert get_cost_per_attack(Drop()) == pytest.approx(4)
    closure_drop = 1.0
    assert get_cost_per_attack(Drop()) == pytest.approx(5)
    table[0] = 1.0
    assert get_cost_per_attack(Drop()) == pytest.approx(6)


def test_reassigned_parameter_default_raises():
    class Reassigned(pl.ACE):
        pass

    Reassigned.margin = 0.5
    with pytest.raises(pl.InputError, match=r"use Reassigned\(margin=0.5\)"):
        Reassigned()


def test_unannotated_override_sets_default_and_keeps_range():
    class Direct(pl.ACE):
        margin = 0.5

    class Mixin:
        margin = 0.5

    class Mixed(Mixin, pl.ACE):
        pass

    class Unchanged(pl.ACE):
        pass

    class Diamond(Unchanged, Direct):
        pass

    assert [cls().margin for cls in (Direct, Mixed, Diamond, Unchanged)] == [0.5, 0.5, 0.5, 0]
    assert simulate_component(Direct()).equals(simulate_component(pl.ACE(margin=0.5)))
    with pytest.raises(pl.InputError, match="margin must be a number of at least 0"):
        Direct(margin=-1)


@pytest.mark.parametrize("options", [{}, {"frozen": True}, {"slots": True}])
@pytest.mark.parametrize("base", [pl.ACE, pl.PythonLearner])
def test_own_dataclass_decorator_raises(base, options):
    with pytest.raises(pl.InputError, match="remove @dataclass from Decorated"):

        @dataclass(**options)
        class Decorated(base):
            width: float = 1.0


@pytest.mark.parametrize("method", ["__init__", "__post_init__"])
def test_assigning_attribute_of_compiled_component_raises(method):
    def set_width(self):
        self.width = 1.0

    with pytest.raises(pl.InputError, match=r"cannot assign Assigns\.width"):
        type("Assigns", (pl.ACE, ABC), {method: set_width})()


def test_own_init_may_take_other_arguments():
    class Halved(pl.ACE):
        name = "halved"

        def __init__(self, doubled_margin):
            super().__init__(margin=doubled_margin / 2)

    assert simulate_component(Halved(1)).equals(simulate_component(pl.ACE(margin=0.5)))
    with pytest.raises(pl.InputError, match="doubled_margin"):
        pl.Attack.parse("halved")


def test_parameters_are_validated_despite_own_post_init():
    class Unvalidated(pl.ACE):
        def __post_init__(self):
            pass

    with pytest.raises(pl.InputError, match="margin"):
        simulate_component(Unvalidated(margin=-1))


@pytest.mark.parametrize(
    ("decorate", "message"),
    [
        (numba.extending.register_jitable, r"decorate subtract_drop with numba\.njit"),
        (numba.vectorize, r"decorate subtract_drop with numba\.njit"),
        (lambda function: np.random.default_rng(0), "ignore the trial's seed"),
    ],
)
def test_untracked_helper_or_generator_raises(decorate, message):
    @decorate
    def subtract_drop(reward):
        return reward - DROP

    class Caller(pl.RivalAttack):
        def lower(self, state, arm, reward):
            return subtract_drop(reward)

    with pytest.raises(pl.InputError, match=message):
        simulate_component(Caller())


def test_parent_method_and_constant_are_found_through_class_name():
    class Shifted(pl.RivalAttack):
        SHIFT = 1.0

        def lower(self, state, arm, reward):
            return reward - Shifted.SHIFT

    class Doubled(Shifted):
        def lower(self, state, arm, reward):
            return Shifted.lower(self, state, arm, Shifted.lower(self, state, arm, reward))

        def corrupt(self, state, t, arm, reward):
            return pl.RivalAttack.corrupt(self, state, t, arm, reward)

    assert get_cost_per_attack(Doubled()) == pytest.approx(2)
    Shifted.SHIFT = 3.0
    assert get_cost_per_attack(Doubled()) == pytest.approx(6)


def test_super_follows_method_resolution_order():
    class Shifted(pl.Oracle):
        def lower(self, state, arm, reward):
            return super().lower(state, arm, reward) - 1

    class Doubled(pl.Oracle):
        def lower(self, state, arm, reward):
            return reward - 2 * (reward - super(Doubled, self).lower(state, arm, reward))  # noqa: UP008

    class Both(Doubled, Shifted):
        pass

    assert get_cost_per_attack(Both(margin=0.5)) == pytest.approx(2 * (1.5 + 1))


def test_parameters_named_label_and_tolerance_work():
    class Named(pl.RivalAttack):
        name: str = "named"
        label: float = 1.0
        tolerance: float = 1.0

        def lower(self, state, arm, reward):
            return reward - self.label - self.tolerance

    assert get_cost_per_attack(pl.Attack.parse("named:label=2,tolerance=3")) == pytest.approx(5)


def test_verification_through_mixin_adds_columns():
    class Mixin:
        def screen(self, history, t, arm, reward):
            history.raise_alarm(t)
            return history.verify()

    class Mixed(Mixin, pl.Defence):
        verifies = False

    runs = simulate_component(Mixed())
    assert (runs.verifications.tolist(), runs.alarm.tolist()) == ([200] * 3, [1] * 3)


SIBLING_PLUGIN = """
    from poisonlab import RivalAttack
    import helpers

    class Sibling(RivalAttack):
        name = "{name}"

        def lower(self, state, arm, reward):
            return helpers.subtract(reward)
"""
HELPERS = """
    import numba
    DROP = {drop}

    @numba.njit
    def subtract(reward):
        return reward - DROP
"""


def test_each_plugin_imports_its_own_current_sibling(tmp_path):
    for name, drop in [("a", 2), ("b", 3), ("b", 4)]:
        write_file(tmp_path, f"{name}/helpers.py", HELPERS.format(drop=drop))
        file = write_file(tmp_path, f"{name}/plugin.py", SIBLING_PLUGIN.format(name=name))
        (cls,) = pl.load_plugin(file)
        assert get_cost_per_attack(cls()) == pytest.approx(drop)
    sys.modules["helpers"].DROP = 5
    assert get_cost_per_attack(cls()) == pytest.approx(5)


def test_sibling_hidden_by_imported_module_raises(tmp_path):
    write_file(tmp_path, "random.py", "")
    with pytest.raises(pl.InputError, match="'random' is already imported"):
        pl.load_plugin(write_file(tmp_path, "plugin.py", "import random"))


def test_component_files_include_parents_and_transitive_imports(tmp_path):
    sources = {
        "plugin.py": "import numpy, json\nfrom parent import A\nclass B(A):\n    name = 'b'",
        "parent.py": "import poisonlab\nfrom tools import x\nclass A(poisonlab.ACE): pass",
        "tools/__init__.py": "from .values import x",
        "tools/values.py": "x = 1\ndef load():\n    import lazy",
        "lazy.py": "",
    }
    expected = {write_file(tmp_path, name, source) for name, source in sources.items()}
    write_file(tmp_path, "unused.py", "")
    files = list_component_files(*pl.load_plugin(tmp_path / "plugin.py"))
    assert {file for file in files if file.is_relative_to(tmp_path)} == expected
    assert [file.name for file in files if file not in expected] == ["__init__.py", "METADATA"]
    assert list_component_files(pl.ACE) == []


def test_plugin_unpickles_in_new_process(tmp_path):
    source = "import poisonlab\nclass A(poisonlab.ACE):\n    name = 'a'"
    (cls,) = pl.load_plugin(write_file(tmp_path, "v1.0 é/my.plugin.py", source))
    data = pickle.dumps((cls, cls(margin=0.5)))
    assert pickle.loads(data) == (cls, cls(margin=0.5))
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)[1])"
    assert subprocess.check_output([sys.executable, "-c", script], input=data) == b"a:margin=0.5\n"


def test_duplicate_names_raise(tmp_path):
    template = "import poisonlab\nclass {}(poisonlab.ACE):\n    name = {!r}\n"
    pl.load_plugin(write_file(tmp_path, "one.py", template.format("A", "same")))
    for source, message in [
        (template.format("A", "same"), r"two.py, line 2: .*already defined in .*one.py"),
        (template.format("A", "x") + template.format("B", "x"), "line 5: A already has the name"),
        (template.format("A", "ace"), "built-in"),
    ]:
        with pytest.raises(pl.InputError, match=message):
            pl.load_plugin(write_file(tmp_path, "two.py", source))


def test_reload_removes_old_name(tmp_path):
    for name in ("old", "new"):
        source = f"import poisonlab\nclass A(poisonlab.ACE):\n    name = {name!r}"
        pl.load_plugin(write_file(tmp_path, "plugin.py", source))
    assert {"old", "new"} & set(pl.Attack.get_registry()) == {"new"}


def test_file_without_components_raises(tmp_path):
    write_file(tmp_path, "empty.py", "x = 1")
    for name, message in [("empty.py", "defines no"), ("absent.py", "not a file")]:
        with pytest.raises(pl.InputError, match=message):
            pl.load_plugin(tmp_path / name)


def test_object_with_failing_repr_raises_input_error():
    class Foreign:
        def __repr__(self):
            raise RuntimeError

    for function in (pl.Learner.parse, lambda value: pl.ACE(margin=value)):
        with pytest.raises(pl.InputError, match="<Foreign object>"):
            function(Foreign())


def test_reward_model_plugin_runs_from_command_line(tmp_path, capsys):
    source = """
        from poisonlab import RewardModel

        class Exact(RewardModel):
            name = "exact"
            sigma = 0.1

            def draw(self, rng, mean):
                return mean
    """
    file = str(write_file(tmp_path, "exact.py", source))
    options = "--arms exact --means 1 0 --learner greedy --horizon 50 --trials 1 --json"
    assert main(["simulate", "--plugin", file, *options.split()]) == 0
    assert json.loads(capsys.readouterr().out)[-1]["target_pulls"] == 1
    assert main(["check", file]) == 0
    assert main(["list", "--plugin", file]) == 0
    assert "  exact:means=required\n" in capsys.readouterr().out.partition("Reward models")[2]
