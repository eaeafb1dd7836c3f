"""Selection of the keys that hold a record's text, tokens and entity spans."""

from collections.abc import Collection, Sequence
from typing import Any

from graph_ner.corpora.readers.records.annotation_schema import (
    SPAN_KEYS,
    TAG_KEYS,
    Record,
    format_keys,
    is_span_list,
    is_token_list,
)
from graph_ner.corpora.readers.tags import parse_tag
from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError

TOKEN_KEYS = ("words", "token", "text", "sentence")
"""Read as the tokens where they hold a list of strings and there is no "tokens"."""
# Lists of objects with offsets that tools write beside the entities.
NON_ENTITY_KEYS = {"tokens", "sents", "sentences", "relations", "Comments", "comments", "options"}
NON_ENTITY_KEYS |= {"unaligned"}
UNLABELED_GROUP_NOTE = "documents with the span group {!r}, which has no labels and was not read"


def parse_entity_keys(source: Source) -> list[str]:
    """Split the `--entity-key` of `source` at commas. Return an empty list if it is not set."""
    return [key.strip() for key in (source.options.entity_key or "").split(",") if key.strip()]


def check_entity_keys(source: Source, available_keys: Collection[str]) -> None:
    """Raise `GraphNerError` if `--entity-key` names a key that is not in `available_keys`."""
    aliases = {alias for key in available_keys for alias in _list_aliases(key)}
    for key in parse_entity_keys(source):
        if key not in aliases:
            raise GraphNerError(
                f'{source.path}: --entity-key {key}: the file has no "{key}". '
                f"It has: {format_keys(dict.fromkeys(available_keys))}"
            )


def select_text(record: Record, text_key: str | None) -> Record:
    """Return the record with its text under "text" and its list of tokens under "tokens".

    Args:
        record: A flat record.
        text_key: The value of `--text-key`: the key of a string or of a list of tokens.

    Raises:
        GraphNerError: `text_key` is set and the record has no text under it.
    """
    if text_key is None:
        text_key = _detect_token_key(record)
        if text_key is None:
            return _split_tagged_text(record)
    value = record.get(text_key)
    fields = {key: item for key, item in record.items() if key != text_key}
    if is_token_list(value):
        return {**fields, "tokens": value}
    if not isinstance(value, str):
        raise GraphNerError(
            f"--text-key {text_key}: the record has no string or list of tokens under this key. "
            f"Its keys are: {format_keys(record)}"
        )
    if record.get("text") not in (None, value):  # these describe the other text
        fields = {key: item for key, item in fields.items() if key not in ("tokens", "tree")}
    return _split_tagged_text({**fields, "text": value})


def _split_tagged_text(record: Record) -> Record:
    """Add "tokens" to a `record` that has only a text and one tag per word or per character."""
    text = record.get("text", record.get("sentence"))
    if "tokens" in record or "tree" in record or not isinstance(text, str):
        return record
    for tags in map(record.get, TAG_KEYS):
        if is_token_list(tags) and tags and all(map(parse_tag, tags)):
            for tokens in (text.split(), list(text)):
                if len(tokens) == len(tags) and not any(map(is_span_list, record.values())):
                    return {**record, "tokens": tokens}
    return record


def _detect_token_key(record: Record) -> str | None:
    if "tokens" in record or "tree" in record or "tokenized_text" in record:
        return None
    for key in TOKEN_KEYS:
        tokens = record.get(key)
        if not is_token_list(tokens) or any(token.count(" ") > 1 for token in tokens):
            continue  # absent, or a list of sentences
        tag_lists = [record[name] for name in TAG_KEYS if isinstance(record.get(name), list)]
        has_tags = any(len(tags) == len(tokens) and not is_span_list(tags) for tags in tag_lists)
        if has_tags or not isinstance(record.get("text"), str):  # spans index the text
            return key
    return None


def flatten_spans(record: Record) -> Record:
    """Return `record` with each collection of spans as a top-level list.

    Each group in spaCy's `"spans": {name: [...]}` moves to the key `spans.NAME`. Hugging Face's
    object of lists, `{"start": [...], "end": [...], ...}`, becomes a list of objects.
    """
    flattened = record
    for key, value in record.items():
        if not isinstance(value, dict) or not all(type(item) is list for item in value.values()):
            continue
        if is_span_list([value]) and len({len(column) for column in value.values()}) == 1:
            rows = zip(*value.values(), strict=True)
            flattened = {**flattened, key: [dict(zip(value, row, strict=True)) for row in rows]}
        elif key == "spans":
            groups = {f"spans.{name}": spans for name, spans in value.items()}
            flattened = {**flattened, "spans": [], **groups}
    return flattened


def select_span_keys(record: Record, entity_keys: Sequence[str]) -> list[str]:
    """List every key of the record that holds entity spans.

    Args:
        record: A record from `flatten_spans`.
        entity_keys: The keys that `--entity-key` names. Where there are any, no other is read.

    Raises:
        GraphNerError: `entity_keys` is empty and an unknown key holds spans.
    """
    keys = [key for key, value in record.items() if type(value) is list and _has_spans(key, value)]
    if entity_keys:
        return [key for key in keys if is_selected(key, entity_keys)]
    keys = [key for key in keys if key not in NON_ENTITY_KEYS]
    if "predictions" in keys and any(record.get(key) is not None for key in SPAN_KEYS + TAG_KEYS):
        keys.remove("predictions")
    for key in keys:
        if key not in SPAN_KEYS and not key.startswith("spans."):
            advice = f"To read it, give --entity-key {','.join(keys)}"
            raise create_key_error(f'"{key[:40]}" is not a known key for entities', advice)
    return keys


def is_selected(key: str, entity_keys: Sequence[str]) -> bool:
    """Return whether `entity_keys`, the parsed `--entity-key`, is empty or names `key`."""
    return not entity_keys or any(alias in entity_keys for alias in _list_aliases(key))


def _list_aliases(key: str) -> list[str]:
    """List the values of `--entity-key` that select `key`: `spans.sc`, `spans` or `sc`."""
    return [key, "spans", key.removeprefix("spans.")] if key.startswith("spans.") else [key]


def _has_spans(key: str, value: list[Any]) -> bool:
    if key in SPAN_KEYS and value and isinstance(value[0], list):
        return True  # offsets may be strings or floats
    return is_span_list(value)


def create_key_error(cause: str, advice: str) -> GraphNerError:
    """Return an error with `cause`, `advice` and the list of supported entity keys."""
    known_keys = ", ".join([*SPAN_KEYS, "ner_tags", "tags"])
    return GraphNerError(f"{cause}. {advice}. The known keys are: {known_keys}")
