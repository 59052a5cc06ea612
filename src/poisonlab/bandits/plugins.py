"""Loads a user's components from a file, and lists the source files that they depend on.

A plug-in is imported as a submodule of this one whose name encodes its path. So pickle can import
it by name, also in a new process.
"""

import ast
import sys
from collections.abc import Iterator
from importlib import import_module, invalidate_caches
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote, unquote

from poisonlab.bandits.component import Component
from poisonlab.bandits.diagnostics import make_source_error, translate_exception
from poisonlab.bandits.references import is_built_in, is_library_file
from poisonlab.bandits.registry import unregister_file
from poisonlab.bandits.rewards import RewardModel
from poisonlab.source_hash import PACKAGE_DIRECTORY
from poisonlab.validation import InputError

__path__: list[str] = []
# The modules that the last plug-in imported from its directory. The next load imports them anew.
_sibling_names: set[str] = set()
# The files of those modules, by plug-in. They include dynamic imports, which a scan cannot find.
_sibling_files: dict[Path, set[Path]] = {}


def load_plugin(path: str | Path) -> list[Any]:
    """Run a Python file and register its components. Call it again after an edit.

    Args:
        path: The file. It may import other modules from its own directory.

    Returns:
        The component and reward model classes with a `name` that the file defines.

    Raises:
        InputError: If the file is missing, raises an exception, defines no named component, or
            uses a name that is taken.
    """
    file = Path(path).resolve()
    if not file.is_file():
        raise InputError(f"plug-in {path} is not a file")
    module_name = f"{__name__}.{quote(str(file)).replace('.', '%2E')}"
    sys.modules.pop(module_name, None)
    classes: dict[tuple[str, str], Any] = {}
    for value in vars(import_module(module_name)).values():
        is_component = isinstance(value, type) and issubclass(value, Component | RewardModel)
        if is_component and value.__module__ == module_name and "name" in vars(value):
            first = classes.setdefault((value.kind, value.name), value)
            if first is not value:
                unregister_file(file)
                message = f"{first.__name__} already has the name {value.name!r}"
                raise make_source_error(str(file), value.__firstlineno__, message)
    if not classes:
        raise InputError(f"{path} defines no component with a `name`")
    return list(classes.values())


class _PluginImporter(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        parent, _, encoded_path = name.rpartition(".")
        if parent != __name__:
            return None
        return spec_from_file_location(name, unquote(encoded_path), loader=self)

    def exec_module(self, module: ModuleType) -> None:
        file = Path(module.__file__ or "")
        unregister_file(file)
        while _sibling_names:
            sys.modules.pop(_sibling_names.pop(), None)
        invalidate_caches()
        imported_before, dont_write_bytecode = set(sys.modules), sys.dont_write_bytecode
        # Python's bytecode cache misses an edit that keeps the file's size within one second.
        sys.dont_write_bytecode = True
        sys.path.insert(0, str(file.parent))
        try:
            _validate_sibling_names(file)
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except Exception as error:
            unregister_file(file)
            raise translate_exception(error) or InputError(f"{file}: {error}") from None
        finally:
            sys.path.remove(str(file.parent))
            sys.dont_write_bytecode = dont_write_bytecode
            _record_siblings(file, set(sys.modules) - imported_before)


sys.meta_path.append(_PluginImporter())


def _get_module_file(name: str) -> Path | None:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return Path(file).resolve() if file else None


def _record_siblings(plugin: Path, module_names: set[str]) -> None:
    _sibling_files[plugin] = set()
    for name in module_names:
        file = _get_module_file(name)
        if file and file.is_relative_to(plugin.parent) and not is_library_file(file):
            # The parent of a module in a namespace package has no file.
            _sibling_names.update((name, *{name.partition(".")[0]} & module_names))
            _sibling_files[plugin].add(file)


def _validate_sibling_names(plugin: Path) -> None:
    """Raise if Python would return an already imported module in place of a sibling file."""
    for _, (name, *_) in _iter_imports(plugin):
        sibling, imported = plugin.with_name(f"{name}.py"), _get_module_file(name)
        if imported and sibling.is_file() and imported != sibling.resolve():
            raise InputError(
                f"module {name!r} is already imported from {imported}; rename {sibling}"
            )


def list_component_files(cls: type) -> list[Path]:
    """Return the files, outside this package and the standard library, that `cls` depends on.

    They are the files of the class and its bases, and all that those import. An installed library
    is represented by its METADATA file, which holds its version.
    """
    files: set[Path] = set()

    def add_file(file: Path, directory: Path) -> None:
        if file in files or not file.is_file():
            return
        files.add(file)
        for sibling in _sibling_files.get(file, ()):
            add_file(sibling, directory)
        if file.suffix == ".py" and not is_library_file(file):
            for level, parts in _iter_imports(file):
                root = file.parents[level - 1] if level else _find_import_root(parts[0], directory)
                for imported in _iter_candidate_files(root, parts):
                    add_file(imported, directory)

    for library in getattr(cls, "libraries", ()):
        for file in _iter_candidate_files(_find_import_root(library, PACKAGE_DIRECTORY), [library]):
            add_file(file, PACKAGE_DIRECTORY)
    for base in cls.__mro__:
        source = vars(base).get("_source_file") or _get_module_file(base.__module__)
        is_standard = base.__module__.partition(".")[0] in sys.stdlib_module_names
        if source and not is_built_in(base) and not is_standard:
            add_file(Path(source).resolve(), Path(source).resolve().parent)
    return sorted(files)


def _iter_imports(file: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield (relative level, dotted name as a list) for each import statement in `file`."""
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = node.module.split(".") if node.module else []
            yield from ((node.level, [*module, alias.name]) for alias in node.names)


def _find_import_root(name: str, directory: Path) -> Path | None:
    """Return the directory that holds top-level module `name`, or None if it is not tracked."""
    if (directory / f"{name}.py").is_file() or (directory / name / "__init__.py").is_file():
        return directory
    if name in sys.stdlib_module_names or name in ("poisonlab", "__main__"):
        return None
    if (spec := find_spec(name)) is None:
        return directory
    return Path(next(iter(spec.submodule_search_locations or [spec.origin or ""]))).parent


def _iter_candidate_files(root: Path | None, parts: list[str]) -> Iterator[Path]:
    """Yield the files, existing or not, that importing the dotted name `parts` may run."""
    if root is None:
        return
    yield from root.glob(f"{parts[0]}-*.dist-info/METADATA", case_sensitive=False)
    for length in range(1, len(parts) + 1):
        path = root.joinpath(*parts[:length])
        yield from (path / "__init__.py", path.with_suffix(".py"))
