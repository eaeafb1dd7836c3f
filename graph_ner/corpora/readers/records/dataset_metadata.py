"""Lookup of integer label names in the metadata files of Hugging Face exports."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graph_ner.corpora.readers.records.annotation_schema import parse_integer
from graph_ner.corpora.readers.records.json_values import describe_json_error
from graph_ner.corpora.readers.tag_names import TAG_NAMES_ADVICE, read_tag_names
from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError
from graph_ner.utils.files import read_text

LabelNames = dict[int, str]

INFO_FILES = ("dataset_info.json", "dataset_infos.json", "README.md")
LABEL_FILES = (
    *("label.json", "labels.json", "label2id.json", "id2label.json", "tags.json"),
    *("labels.txt", "tags.txt", "classes.txt"),
)
# A repository keeps its card at the root and its files in data/ or CONFIG/SPLIT/.
MAX_PARENT_LEVELS = 2
MAX_FEATURE_DEPTH = 8

# The keys between a feature and its names: in JSON, in a card's YAML, and in a span object.
_FEATURE_KEYS = ("feature", "sequence", "list", "large_list", "dtype", "class_label")
_FEATURE_KEYS_AND_FIELDS = (*_FEATURE_KEYS, "label", "labels", "type")
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---", re.DOTALL)


def find_label_names(source: Source, key: str, features: Any = None) -> LabelNames | None:
    """Find the names of the integer labels under a key.

    The sources, by priority: `--tag-names`, `features`, then `INFO_FILES` and `LABEL_FILES` in
    the file's directory and in up to `MAX_PARENT_LEVELS` directories above it.

    Args:
        source: The data file.
        key: The key or column that holds the labels.
        features: The `features` object of the file's own schema metadata, if it has one.

    Returns:
        The name of each label id, or None if no source has names for `key`.

    Raises:
        GraphNerError: A metadata file is malformed, or its configurations disagree.
    """
    if option_names := read_tag_names(source.options):
        return dict(enumerate(option_names))
    if names := get_feature_names(features, key):
        return names
    data_path = source.path.absolute()  # not resolved: the hub cache links each file to a blob
    for directory in data_path.parents[: MAX_PARENT_LEVELS + 1]:
        for path in (directory / name for name in (*INFO_FILES, *LABEL_FILES)):
            if path.is_file() and (names := _read_names(path, key, data_path)):
                if directory != data_path.parent:
                    source.diagnostics.add("tag names read from a parent directory", str(path))
                return names
    return None


def _read_names(path: Path, key: str, data_path: Path) -> LabelNames | None:
    content = _parse_file(path)
    if path.name in LABEL_FILES:
        return _parse_names(content)
    names_by_config = {
        config: names
        for config, features in _list_configurations(content)
        if (names := get_feature_names(features, key))
    }
    path_parts = {*data_path.relative_to(path.parent).parts, *re.split(r"[-_.]", data_path.name)}
    matches = [names for config, names in names_by_config.items() if config in path_parts]
    candidates = matches or list(names_by_config.values())
    if any(names != candidates[0] for names in candidates):
        raise GraphNerError(
            f"{path}: the configurations {', '.join(names_by_config)} have different names for "
            f'"{key}", and the path {data_path} does not select one. {TAG_NAMES_ADVICE}'
        )
    return candidates[0] if candidates else None


def _parse_file(path: Path) -> Any:
    import yaml

    text = read_text(path)
    if path.suffix == ".txt":
        return [line.strip() for line in text.splitlines() if line.strip()]
    try:
        if path.suffix == ".json":
            return json.loads(text)
        front_matter = _FRONT_MATTER.match(text)
        # BaseLoader builds only strings, lists and dicts, so a label such as NO stays a string.
        return front_matter and yaml.load(front_matter[1], yaml.BaseLoader)
    except yaml.YAMLError as error:
        cause = f"not valid YAML: {' '.join(str(error).split())[:160]}"
    except (ValueError, RecursionError) as error:
        cause = describe_json_error(error)
    raise GraphNerError(f"{path}: {cause}. {TAG_NAMES_ADVICE}")


def _list_configurations(content: Any) -> Iterator[tuple[str, Any]]:
    """Yield the name and the `features` of each configuration."""
    match content:
        case {"dataset_info": list(infos)}:
            entries = list(enumerate(infos))
        case {"dataset_info": info} | ({"features": _} as info):
            entries = [(0, info)]
        case dict():
            entries = list(content.items())
        case _:
            entries = []
    for name, info in entries:
        if isinstance(info, dict):
            yield str(info.get("config_name") or name), info.get("features")


def get_feature_names(features: Any, key: str) -> LabelNames | None:
    """Return the `ClassLabel` names of `key` in a Hugging Face `features` object, or None."""
    feature = _index_fields(features).get(key)
    for _ in range(MAX_FEATURE_DEPTH):
        fields = _index_fields(feature)
        if "names" in fields:
            return _parse_names(fields["names"])
        feature = next((fields[name] for name in _FEATURE_KEYS_AND_FIELDS if name in fields), None)
    return None


def _index_fields(feature: Any) -> dict[str, Any]:
    match feature:
        case dict():
            return feature
        case [{"name": str()}, *_]:  # a card lists its fields
            return {str(field.get("name")): field for field in feature if isinstance(field, dict)}
        case [dict(item)]:  # the oldest notation of a list feature
            return item
    return {}


def _parse_names(content: Any) -> LabelNames | None:
    """Parse a list of names, an id-to-name object or a name-to-id object."""
    if isinstance(content, dict):
        content = next(
            (content[key] for key in ("id2label", "label2id", "names", "labels") if key in content),
            content,
        )
    if isinstance(content, list):
        content = dict(enumerate(content))
    if not isinstance(content, dict):
        return None
    for pairs in (list(content.items()), [(value, key) for key, value in content.items()]):
        names = {
            index: name.strip()
            for label_id, name in pairs
            if isinstance(name, str) and (index := parse_integer(label_id)) is not None
        }
        if len(names) == len(content):
            return names
    return None
