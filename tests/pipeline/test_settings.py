import json
from functools import reduce
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from snakemake.utils import update_config

from poisonlab import InputError
from poisonlab.pipeline.publishing import get_publish_error
from poisonlab.pipeline.schema import build_schema, format_schema
from poisonlab.pipeline.settings import load_settings, read_default_config

ROOT = Path(__file__).parents[2]
DEFAULT = ROOT / "config/config.yaml"


def override_config(key, value):
    config = yaml.safe_load(DEFAULT.read_bytes())
    *path, last = key.split(".")
    reduce(dict.get, path, config)[last] = value
    return config


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("sed", 1, "unknown key sed"),
        ("paper.online.sigmma", 1, "unknown key paper.online.sigmma"),
        ("paper.online.sigma", 0, "paper.online.sigma: should be greater than 0"),
        ("paper.offline.sigma", float("nan"), "paper.offline.sigma"),
        ("paper.offline.delta", 0.5, "paper.offline.delta: should be less than 0.5"),
        ("paper.online.delta", 0, "paper.online.delta"),
        ("paper.offline.target", 5, "paper.offline: target must be an integer from 0 to 4"),
        ("paper.online.target", 2, "paper.online: target must be"),
        ("paper.offline.horizon", 4, "paper.offline: horizon must be an integer from 5"),
        ("paper.online.trials", 2.5, "paper.online.trials"),
        ("paper.online.trials", True, "paper.online.trials"),
        ("paper.online.gaps", [1, 1], "paper.online.gaps: 1.0 is listed twice"),
        ("paper.offline.learners", ["barbar"], "paper.offline: "),
        ("arena.grid.attacks", ["acee"], "arena.grid.attacks.0: unknown attack 'acee'"),
        ("arena.grid.learners", [], "arena.grid.learners"),
        (
            "long_horizon.regret.pairings",
            [{"learner": "ucb", "attacks": ["ace"]}],
            "regret.pairings: got attacks",
        ),
        ("hypersphere.geometry.rounds", -1, "hypersphere.geometry.rounds"),
        ("plugins", ["absent.py"], "plugins: plug-in absent.py"),
        ("results", ".", "results"),
    ],
)
def test_invalid_setting_gets_one_line_that_names_the_key(key, value, message):
    with pytest.raises(InputError) as caught:
        load_settings(override_config(key, value))
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_numbers_that_yaml_parses_as_strings_are_accepted():
    assert (
        load_settings(override_config("paper.online.horizon", "1e4")).paper.online.horizon == 10_000
    )
    assert (
        load_settings(override_config("paper.offline.margin", "1e-3")).paper.offline.margin == 0.001
    )


def test_committed_figures_have_the_default_settings():
    recorded = json.loads((ROOT / "figures/settings.json").read_bytes())
    assert recorded == load_settings(read_default_config()).dump_result_settings()


def test_only_default_settings_are_published(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for key, is_published in [("trials_per_job", True), ("seed", False)]:
        config = override_config(key, 9)
        error = get_publish_error(config, load_settings(config).dump_result_settings())
        assert (error is None) == is_published, error


def test_released_config_keeps_its_meaning():
    released = yaml.safe_load(Path(__file__).with_name("released_config.yaml").read_bytes())
    config = yaml.safe_load(DEFAULT.read_bytes())
    update_config(config, released)
    settings = load_settings(config)
    assert len(settings.paper.online.series) == 3 * 15
    assert settings.arena.zuo.sigma == released["arena"]["zuo"]["sigma"]


def test_committed_schema_is_current():
    assert (ROOT / "config/schema.json").read_text() == format_schema(), (
        "run: python -m poisonlab.pipeline.schema > config/schema.json"
    )


def test_schema_accepts_the_shipped_configs_and_rejects_errors():
    validator = Draft202012Validator(build_schema())
    validator.check_schema(validator.schema)
    for name in ("config.yaml", "quick.yaml", "study/study.yaml"):
        validator.validate(config := yaml.safe_load((ROOT / "config" / name).read_bytes()))
    for change, is_valid in [
        ({"horizon": ["1e5", "{h}"], "defence": [None, ["hidden", "detection"]]}, True),
        ({"arms": {"means": ["{gap}", 0], "sigma": [1, 2]}}, True),
        ({"horizn": 5}, False),
        ({"trials": 0}, False),
        ({"ties": "last"}, False),
        ({"figures": [{"x": "t"}]}, False),
    ]:
        block = config["experiments"]["margin_sweep"] | change
        assert validator.is_valid({"experiments": {"mine": block}}) == is_valid
