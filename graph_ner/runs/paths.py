"""The stored form of a run's paths, which does not reveal the machine's directory layout.

A path is stored relative to the run, or as a placeholder where a relative path would spell out
the absolute one. The absolute paths go to an index in the user's state directory, so that the
run still finds its corpus after it is moved on the same machine.
"""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

import platformdirs

from graph_ner.config import split_teacher_prefix
from graph_ner.errors import GraphNerError
from graph_ner.utils.files import write_atomically

PLACEHOLDER = "<local>"
PRIVATE_FIELDS = frozenset(
    {"corpus", "data", "train", "dev", "test", "lexicon", "tag_names", "parser_from"}
    | {"unlabeled", "teacher", "teacher_encoder", "init_from"}
)
"""Paths of the training data. They are never stored as absolute paths."""
RESOURCE_FIELDS = frozenset({"vectors", "encoder", "model", "trees", "raw_trees"})
"""Paths that tagging needs. A system-wide one, such as /opt/glove.txt, stays absolute."""

_PATH_VALUE = re.compile(r"(spacy:)?(.*?)(:[^\W\d]\w*)?", re.DOTALL)
_INDEX_KEY = re.compile("[0-9a-f]{32}")


def map_paths(values: Mapping[str, Any], convert: Callable[[str, str], str]) -> dict[str, Any]:
    """Apply `convert(field_name, path)` to each path of a dumped config or run record."""

    def visit(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: visit(name, item) for key, item in value.items()}
        if isinstance(value, list):
            return [visit(name, item) for item in value]
        if not isinstance(value, str):
            return value
        if name in ("model", "trees", "raw_trees") and (match := _PATH_VALUE.fullmatch(value)):
            prefix, path, class_name = match.groups("")
            return prefix + convert(name, path) + class_name
        prefix, path = split_teacher_prefix(value) if name == "teacher" else ("", value)
        return prefix + convert(name, path)

    converted = dict(values)
    for name in sorted((PRIVATE_FIELDS | RESOURCE_FIELDS) & values.keys()):
        converted[name] = visit(name, values[name])
    if isinstance(values.get("config"), dict):
        converted["config"] = map_paths(values["config"], convert)
    return converted


def strip_directories(values: Mapping[str, Any]) -> dict[str, Any]:
    """Reduce each absolute path in `values` to its file name."""
    return map_paths(values, lambda _, path: Path(path).name if Path(path).is_absolute() else path)


def encode_paths(record: Mapping[str, Any], run_directory: Path) -> dict[str, Any]:
    """Return `record` as it is stored, and write its absolute paths to the local index."""
    base = run_directory.resolve()
    index: dict[str, str] = {}

    def encode(name: str, path: str) -> str:
        if not Path(path).is_absolute():
            return path
        stored = _encode_path(Path(path), base, is_private=name in PRIVATE_FIELDS)
        while index.setdefault(stored, path) != path:  # two placeholders with one file name
            stored += "+"
        return stored

    encoded = map_paths(record, encode)
    content = json.dumps(index, sort_keys=True).encode()
    encoded["path_index"] = blake2b(content, digest_size=16).hexdigest() if index else None
    if index:
        with (
            suppress(GraphNerError),
            write_atomically(_get_index_path(encoded["path_index"])) as partial,
        ):
            partial.touch(mode=0o600)
            partial.write_bytes(content)
    return encoded


def decode_paths(record: Mapping[str, Any], run_directory: Path) -> dict[str, Any]:
    """The inverse of `encode_paths`. A placeholder that the index lacks stays as it is."""
    key, index = record.get("path_index"), {}
    if not (isinstance(key, str) and _INDEX_KEY.fullmatch(key)):
        return dict(record)
    with suppress(OSError, ValueError):
        index = json.loads(_get_index_path(key).read_bytes())

    def decode(name: str, stored: str) -> str:
        candidates = [index[stored]] if stored in index else []
        if stored.startswith("~/"):
            candidates.append(str(Path(stored).expanduser()))
        elif stored.startswith("../") and (name != "model" or candidates):
            candidates.append(os.path.normpath(run_directory.resolve() / stored))
        return next(filter(os.path.exists, candidates), (*candidates, stored)[0])

    return map_paths(record, decode)


def _encode_path(path: Path, base: Path, *, is_private: bool) -> str:
    home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111
    shares_directory = path.parts[:2] == base.parts[:2]
    enters_home = len(home.parts) > 1 and path.is_relative_to(home) > base.is_relative_to(home)
    if shares_directory and not enters_home:
        relative = Path(os.path.relpath(path, base)).as_posix()
        return relative if relative.startswith("../") else f"../{base.name}/{relative}"
    if is_private:
        return f"{PLACEHOLDER}/{path.name}"
    return f"~/{path.relative_to(home).as_posix()}" if enters_home else str(path)


def _get_index_path(key: str) -> Path:
    return Path(platformdirs.user_state_dir("graph-ner"), "paths", f"{key}.json")


def check_resolved(
    options: Mapping[str, Any], run_directory: Path, *, advice: str | None = None
) -> None:
    """Raise `GraphNerError` if a saved input path is a placeholder or does not exist.

    Args:
        options: The saved options that are about to be read.
        run_directory: The run, for the message.
        advice: Replaces the default advice, which lists the flag of every missing path.
    """
    missing_paths, flags = [], []
    lexicon_names = {path: name for name, path in options.get("lexicon", {}).items()}

    def check(name: str, path: str) -> str:
        is_missing = Path(path).is_absolute() and not Path(path).exists()
        if path.startswith(PLACEHOLDER) or (is_missing and name in PRIVATE_FIELDS | {"vectors"}):
            missing_paths.append(path.removeprefix(f"{PLACEHOLDER}/").rstrip("+"))
            prefix = f"{lexicon_names[path]}=" if name == "lexicon" else ""
            flags.append(f"--{name.replace('_', '-')} {prefix}PATH")
        return path

    map_paths(options, check)
    if missing_paths:
        advice = advice or f"Give the current location of each: {' '.join(flags)}"
        raise GraphNerError(
            f"{run_directory} was trained with inputs that are not found: "
            f"{', '.join(missing_paths)}. {advice}"
        )
