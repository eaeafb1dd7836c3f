"""Imports a user's Python file, and the modules in its directory, without changing `sys.path`."""

import inspect
import sys
from collections.abc import Sequence
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType


class _SiblingFinder(MetaPathFinder):
    """Finds top-level modules in the directory of a user's file, for that user's code only.

    It is the last finder, so a sibling never shadows an installed module. It stays installed
    because a method may import a sibling long after its file was executed.

    Attributes:
        directories: The search directory, keyed by the `__file__` of each user's file and by the
            name of each sibling that was imported.
    """

    def __init__(self) -> None:
        self.directories: dict[str, str] = {}

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if path is not None or not (directory := self._find_caller_directory()):
            return None
        if spec := PathFinder.find_spec(fullname, [directory]):
            self.directories[fullname] = directory
        return spec

    def _find_caller_directory(self) -> str | None:
        frame = inspect.currentframe()
        while frame:
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            for key in (str(frame.f_globals.get("__file__")), package):
                if key in self.directories:
                    return self.directories[key]
            frame = frame.f_back
        return None


_FINDER = _SiblingFinder()
_MODULE_CACHE: dict[Path, tuple[bytes, ModuleType]] = {}
"""The source and the module of each file, by resolved path."""


def import_file(file: Path) -> ModuleType:
    """Return the module of `file`. It is executed again only if its content has changed.

    Raises:
        Exception: Any error of reading, compiling or executing the file.
    """
    path, source = file.resolve(), file.read_bytes()
    cached_source, module = _MODULE_CACHE.get(path, (None, None))
    if module is not None and cached_source == source:
        sys.modules[module.__name__] = module  # another file may have the same stem
        return module
    spec = spec_from_file_location(f"graph_ner_user_{file.stem}", path)
    assert spec is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    _FINDER.directories[str(path)] = str(path.parent)
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)
    # Compiled from source: cached bytecode misses an edit made within the same second.
    exec(compile(source, path, "exec"), vars(module))
    _MODULE_CACHE[path] = source, module
    return module
