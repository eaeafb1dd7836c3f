"""Conversion of flat JSON records: a text or tokens, and entities, under top-level keys."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graph_ner.corpora.readers.annotated import AnnotatedText, RawSpan
from graph_ner.corpora.readers.records.annotation_schema import (
    SPAN_KEYS,
    TAG_KEYS,
    NumberedRecord,
    Record,
    format_keys,
    parse_raw_spans,
)
from graph_ner.corpora.readers.records.jsonl import (
    RecordEntities,
    get_document_id,
    is_tokenized,
    parse_sentence_record,
)
from graph_ner.corpora.readers.records.keys import (
    UNLABELED_GROUP_NOTE,
    create_key_error,
    parse_entity_keys,
    select_span_keys,
)
from graph_ner.corpora.readers.records.labels import LabelDecoder
from graph_ner.corpora.readers.records.offset_units import check_exclusive_ends, find_character_keys
from graph_ner.corpora.readers.records.token_objects import has_token_objects
from graph_ner.corpora.source import Source, add_error_location
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence


class ParsedRecord(NamedTuple):
    """The content of one record.

    Attributes:
        number: The record's number in the file, from 1.
        content: The sentence, or the text that is still to be split.
        tokenized_record: The record itself if it lists its tokens as objects, otherwise None.
    """

    number: int
    content: Sentence | AnnotatedText
    tokenized_record: Record | None = None


def convert_flat_records(
    records: Sequence[NumberedRecord], source: Source, features: Any, *, requires_key: bool
) -> Iterator[ParsedRecord]:
    """Read the entities under every annotation key of each record.

    Args:
        records: The records, with their text under "text" and their tokens under "tokens".
        source: The file.
        features: The Hugging Face `features` object of the file's schema metadata, or None.
        requires_key: Whether it is an error that no record has an annotation key.

    Raises:
        GraphNerError: A record is malformed or ambiguous.
    """
    decoder = LabelDecoder([numbered.record for numbered in records], source, features)
    entity_keys = parse_entity_keys(source)
    character_keys = find_character_keys(records)
    check_exclusive_ends(records, character_keys)
    without_key = []
    for numbered in records:
        number, location, record = numbered
        with add_error_location(location):
            is_sentence = is_tokenized(record)
            if not is_sentence and not isinstance(record.get("text"), str):
                raise GraphNerError(
                    f'a record needs "tokens" or a "text". Its keys are: {format_keys(record)}. '
                    "Name the key of its text or tokens with --text-key KEY"
                )
            span_keys, tag_keys = _select_keys(record, decoder, entity_keys)
            if not span_keys and not tag_keys:
                without_key.append(numbered)
            spans = _read_spans(numbered, span_keys, character_keys, decoder, source)
            if is_sentence:
                entities = RecordEntities(spans, tag_keys, decoder.decode_tags(record, tag_keys))
                parsed_record = ParsedRecord(
                    number, parse_sentence_record(record, entities, location, source.diagnostics)
                )
            elif tag_keys:
                raise GraphNerError(
                    f'"{tag_keys[0]}" holds tags, but the record has no list of "tokens". Name '
                    "that list with --text-key KEY, or the key of the spans with --entity-key KEY"
                )
            else:
                document = get_document_id(record) or f"{source.path.name}:{number}"
                text = AnnotatedText(
                    record["text"], [raw_span for raw_span, _ in spans], document, location
                )
                parsed_record = ParsedRecord(
                    number, text, record if has_token_objects(record) else None
                )
        yield parsed_record
    if requires_key and records and len(without_key) == len(records):
        _, location, record = records[0]
        advice = f"Name it with --entity-key KEY; this record has: {format_keys(record)}"
        raise create_key_error(f"{location}: no record has a key for its entities", advice)
    for _, location, record in without_key:
        if record.get("answer") is None:  # Prodigy omits an empty list
            source.diagnostics.add(
                "records without a key for entities, read as having none", location
            )


def _select_keys(
    record: Record, decoder: LabelDecoder, entity_keys: Sequence[str]
) -> tuple[list[str], list[str]]:
    """List the keys that hold spans, and those that hold tags."""
    span_keys, tag_keys = select_span_keys(record, entity_keys), decoder.select_tag_keys(record)
    if span_keys or tag_keys:
        return span_keys, tag_keys
    present_keys = [
        key for key in entity_keys or (*SPAN_KEYS, *TAG_KEYS) if record.get(key) is not None
    ]
    if not present_keys:
        return [], []
    # What remains is empty, malformed, or a document's category beside an empty list of spans.
    key = min(present_keys, key=lambda key: _rank_value(key, record[key]))
    is_tag_key = key in TAG_KEYS and (key not in SPAN_KEYS or record[key] != [])
    return ([], [key]) if is_tag_key and is_tokenized(record) else ([key], [])


def _rank_value(key: str, value: Any) -> int:
    """Return 0 for a malformed annotation, which must be reported, 1 for an empty one, else 2."""
    if value == []:
        return 1
    has_objects = isinstance(value, list) and isinstance(value[0], dict)
    is_entity_key = key in ("ner_tags", "entities", "ents")
    return 0 if is_entity_key or (has_objects and key != "annotations") else 2


def _read_spans(
    numbered: NumberedRecord,
    keys: Sequence[str],
    character_keys: set[str],
    decoder: LabelDecoder,
    source: Source,
) -> list[tuple[RawSpan, bool]]:
    """Merge the spans of several keys. A span that two keys share is read once."""
    _, location, record = numbered
    merged: list[tuple[RawSpan, bool]] = []
    seen: set[tuple[int, int, str]] = set()
    for key in keys:
        spans = decoder.decode_span_labels(key, record[key])
        if key.startswith("spans.") and _is_unlabeled(spans):
            source.diagnostics.add(
                UNLABELED_GROUP_NOTE.format(key.removeprefix("spans.")), location
            )
            continue
        parsed = list(parse_raw_spans(spans, key, location, source.diagnostics))
        if key in character_keys:
            parsed = [(raw_span, True) for raw_span, _ in parsed]
        if len(keys) == 1:
            return parsed
        merged += [span for span in parsed if span[0][:3] not in seen]
        seen.update(raw_span[:3] for raw_span, _ in parsed)
    return merged


def _is_unlabeled(group: list[Any]) -> bool:
    return all(isinstance(span, dict) and span.get("label") == "" for span in group)
