"""Copies built figures over the committed ones, if the settings are the committed ones."""

import filecmp
import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from poisonlab.io.atomic import write_atomically

FIGURE_DIRECTORY = Path("figures")
SETTINGS_PATH = FIGURE_DIRECTORY / "settings.json"


def get_publish_error(config: dict[str, Any], result_settings: dict[str, Any]) -> str | None:
    """Return the reason why a run with `config` must not write to figures/, if there is one."""
    from poisonlab.pipeline.settings import load_settings, read_default_config

    default = read_default_config()
    is_identical = all(config.get(key) == default.get(key) for key in result_settings)
    if not is_identical and result_settings != load_settings(default).dump_result_settings():
        return "The settings are not those of config/config.yaml, so figures/ is untouched."
    recorded = SETTINGS_PATH.read_text(encoding="utf-8") if SETTINGS_PATH.exists() else None
    if recorded not in (None, _format_settings(result_settings)):
        return f"figures/ was made with other settings; delete {SETTINGS_PATH} to replace it."
    return None


def has_stale_copy(files: Iterable[Path], build_directory: Path) -> bool:
    """Return whether the copy in figures/ of any built file is missing or differs from it."""
    copies = {
        file: FIGURE_DIRECTORY / file.relative_to(build_directory)
        for file in files
        if file.exists()
    }
    return not SETTINGS_PATH.exists() or not all(
        copy.exists() and filecmp.cmp(file, copy) for file, copy in copies.items()
    )


def publish_files(
    files: Iterable[Path], build_directory: Path, result_settings: dict[str, Any]
) -> None:
    """Copy `files` to figures/, and record the settings that produced them."""
    with write_atomically(SETTINGS_PATH) as temporary_path:
        temporary_path.write_text(_format_settings(result_settings), encoding="utf-8")
    for file in files:
        with write_atomically(
            FIGURE_DIRECTORY / file.relative_to(build_directory)
        ) as temporary_path:
            shutil.copyfile(file, temporary_path)


def _format_settings(result_settings: dict[str, Any]) -> str:
    return json.dumps(result_settings, indent=1) + "\n"
