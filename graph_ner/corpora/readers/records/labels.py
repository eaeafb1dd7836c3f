"""Per-token tags and integer labels in JSON records."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from graph_ner.corpora.readers.records.annotation_schema import TAG_KEYS, Record, parse_integer
from graph_ner.corpora.readers.records.dataset_metadata import (
    LabelNames,
    find_label_names,
    get_feature_names,
)
from graph_ner.corpora.readers.records.keys import parse_entity_keys
from graph_ner.corpora.readers.tag_names import TAG_NAMES_ADVICE
from graph_ner.corpora.readers.tag_notations import build_tag_map
from graph_ner.corpora.readers.tags import OUTSIDE, parse_tag, tags_to_spans
from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError
from graph_ner.spans import Span

_ENTITY_KEY = re.compile(r"(?i)(^|[_-])(ner|entity|entities|bio|iob2?|tags?|labels?)([_-]|$)")
NON_ENTITY_KEY = re.compile(
    r"(?i)(^|[_-])([ux]?pos|chunks?|dep|deprel|lemmas?|morph|srl|lang|lid|pred\w*)(tags?)?([_-]|$)"
)
PREFIXED_TAG = re.compile(r"[BISU]-\S")


class LabelDecoder:
    """Finds the keys that hold entity tags in a file's records, and decodes their labels.

    Whether a key holds prefixed, bare or integer tags depends on its values in all the records.

    Args:
        records: All records of the file, with their tokens under "tokens".
        source: The file.
        features: The `features` object of the file's schema metadata, if it has one.
    """

    def __init__(self, records: Sequence[Record], source: Source, features: Any = None) -> None:
        self._source, self._features = source, features
        self._entity_keys = parse_entity_keys(source)
        self._names: dict[str, LabelNames | None] = {}
        self._tag_maps: dict[str, Mapping[str, str]] = {}
        self._values: dict[str, set[str]] = defaultdict(set)
        self._misaligned_keys: set[str] = set()
        self._keys_with_nulls: set[str] = set()
        for record in records:
            for key, value in record.items():
                if key != "tokens" and _is_scalar_list(value) and self._may_hold_tags(key, value):
                    tags = [tag for tag in value if not _is_null(tag)]
                    if tags:
                        self._values[key].update(map(_format_tag, tags))
                    if len(tags) < len(value):
                        self._keys_with_nulls.add(key)
                    tokens = record.get("tokens")
                    if not isinstance(tokens, list) or len(tokens) != len(value):
                        self._misaligned_keys.add(key)
        self._tag_keys = {key for key in self._values if self._is_tag_key(key)}
        self._tag_keys -= {key for key in self._tag_keys if self._is_id_copy(key, records)}

    def select_tag_keys(self, record: Record) -> list[str]:
        """List the keys under which `record` has entity tags."""
        return [key for key in record if key in self._tag_keys and _is_scalar_list(record[key])]

    def decode_tags(self, record: Record, keys: Sequence[str]) -> list[Span]:
        """Convert the tags of `record` under `keys` to distinct token spans.

        Raises:
            GraphNerError: A tag is invalid or has no name, or two keys disagree and
                `--entity-key` does not choose.
        """
        if not keys:
            return []
        layers = {}
        for key in keys:
            if not isinstance(record[key], list):
                raise GraphNerError(f'"{key}" must list one tag for each token')
            layers[key] = tags_to_spans(self._decode_tag(key, tag) for tag in record[key])
        outer_layers = {
            key: tuple(spans) for key, spans in layers.items() if spans and "nest" not in key
        }
        if len(set(outer_layers.values())) > 1 and not self._entity_keys:
            raise GraphNerError(
                f"the keys {', '.join(outer_layers)} hold different entity tags. Choose one with "
                f"--entity-key {next(iter(outer_layers))}, "
                f"or read all with --entity-key {','.join(outer_layers)}"
            )
        return list(dict.fromkeys(span for spans in layers.values() for span in spans))

    def decode_span_labels(self, key: str, spans: Any) -> Any:
        """Return `spans`, the value under `key`, with each integer label replaced by its name.

        Raises:
            GraphNerError: An integer label has no name.
        """
        if not isinstance(spans, list):
            return spans
        decoded = []
        for span in spans:
            if isinstance(span, dict):
                field = "label" if "label" in span else "type"
                if type(span.get(field)) is int:
                    span = {**span, field: self._get_name(key, span[field])}
            elif isinstance(span, list) and len(span) == 3 and type(span[2]) is int:
                span = [*span[:2], self._get_name(key, span[2])]
            decoded.append(span)
        return decoded

    def _may_hold_tags(self, key: str, values: list[Any]) -> bool:
        """Return false for numeric columns such as embeddings, which are slow to format."""
        if type(values[0]) is str or key in self._entity_keys or _ENTITY_KEY.search(key):
            return True
        return self._has_tag_names(key)

    def _has_tag_names(self, key: str) -> bool:
        """Return whether the schema metadata gives `key` names such as `B-PER`."""
        names = get_feature_names(self._features, key) if self._features else None
        return bool(names and any(map(PREFIXED_TAG.match, names.values())))

    def _is_tag_key(self, key: str) -> bool:
        if self._entity_keys:
            return key in self._entity_keys
        if NON_ENTITY_KEY.search(key):
            return False
        values = self._values[key]
        has_prefixes = any(map(PREFIXED_TAG.match, values))
        if key == "ner_tags" or (key in TAG_KEYS and has_prefixes and OUTSIDE in values):
            return True
        if key in self._misaligned_keys:
            return False
        if not _ENTITY_KEY.search(key):
            return (has_prefixes and all(map(parse_tag, values))) or self._has_tag_names(key)
        # A sparse column of ids, such as "entity_ids", is not a column of integer tags.
        is_sparse = key in self._keys_with_nulls and key not in TAG_KEYS
        return has_prefixes or OUTSIDE in values or (_are_integers(values) and not is_sparse)

    def _is_id_copy(self, key: str, records: Sequence[Record]) -> bool:
        """Return whether `key` holds unnamed ids that map one-to-one to the tags of another key."""
        if len(self._tag_keys) == 1 or self._entity_keys or not _are_integers(self._values[key]):
            return False
        ids = _concatenate_tags(records, key)
        for other_key in self._tag_keys:
            tags = _concatenate_tags(records, other_key)
            if len(ids) == len(tags) and not _are_integers(self._values[other_key]):
                pairs = set(zip(ids, tags, strict=True))
                if len(pairs) == len(self._values[key]) == len(self._values[other_key]):
                    return self._find_names(key) is None
        return False

    def _decode_tag(self, key: str, value: Any) -> str:
        if _is_null(value):
            raise GraphNerError(f'"{key}" holds a null or NaN. Every token needs a tag, such as O')
        tag, tag_map = _format_tag(value), self._tag_maps.get(key)
        if tag_map is None:
            tag_map = self._tag_maps[key] = self._build_tag_map(key)
        if tag not in tag_map and (label_id := parse_integer(value)) is not None:
            return self._get_name(key, label_id) if _are_integers(self._values[key]) else tag
        return tag_map.get(tag, tag)

    def _build_tag_map(self, key: str) -> Mapping[str, str]:
        """Map each value under `key` to a tag with a prefix."""
        if not _are_integers(self._values[key]):
            return build_tag_map(self._values[key], self._source)
        names = self._find_names(key) or {}
        tags = build_tag_map(set(names.values()), self._source)
        return {str(label_id): tags[name] for label_id, name in names.items()}

    def _find_names(self, key: str) -> LabelNames | None:
        if key not in self._names:
            self._names[key] = find_label_names(self._source, key, self._features)
        return self._names[key]

    def _get_name(self, key: str, label_id: int) -> str:
        names = self._find_names(key)
        if names is None:
            cause = "no metadata file gives its name"
        elif label_id not in names:
            cause = f"the {len(names)} names are for ids {min(names)} to {max(names)}"
        else:
            return names[label_id]
        advice = TAG_NAMES_ADVICE
        if len(self._tag_keys) > 1:
            advice += f". --entity-key chooses among {', '.join(sorted(self._tag_keys))}"
        raise GraphNerError(f'"{key}" holds the label id {label_id}: {cause}. {advice}')


def _is_null(value: Any) -> bool:
    return value is None or value != value  # only NaN differs from itself


def _is_scalar_list(value: Any) -> bool:
    return type(value) is list and bool(value) and not isinstance(value[0], list | dict | bool)


def _concatenate_tags(records: Sequence[Record], key: str) -> list[str]:
    return [
        _format_tag(tag)
        for record in records
        if _is_scalar_list(record.get(key))
        for tag in record[key]
    ]


def _format_tag(value: Any) -> str:
    return str(value).strip().removesuffix(".0") if type(value) is float else str(value).strip()


def _are_integers(values: Collection[str]) -> bool:
    return all(value.removeprefix("-").isdecimal() for value in values)
