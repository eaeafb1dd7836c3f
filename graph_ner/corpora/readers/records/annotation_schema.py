"""The record schema of annotation tools: Prodigy, doccano, Label Studio and spaCy."""

import reprlib
from collections.abc import Iterator, Sequence
from sys import intern
from typing import Any, NamedTuple, TypeGuard

from graph_ner.corpora.readers.annotated import RawSpan
from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError

Record = dict[str, Any]

SPAN_KEYS = ("entities", "spans", "ents", "label", "labels", "ner", "annotations")
TAG_KEYS = ("ner_tags", "tags", "labels", "ner")
OFFSET_KEYS = (("start", "end"), ("start_char", "end_char"), ("start_offset", "end_offset"))
REJECTED_ANSWERS = ("reject", "ignore")


class NumberedRecord(NamedTuple):
    """A record with its number in the file, from 1, and its location for messages."""

    number: int
    location: str
    record: Record


def normalize_record(value: Any, location: str, diagnostics: Diagnostics) -> Record | None:
    """Convert a JSON value to a flat object.

    Args:
        value: One top-level value of the file.
        location: Its location, for `diagnostics`.
        diagnostics: Receives the rejected records.

    Returns:
        The record, or None if its "answer" is in `REJECTED_ANSWERS`.

    Raises:
        GraphNerError: `value` is neither an object nor a spaCy training pair.
    """
    match value:
        case [str(text), dict(rest)]:  # spaCy's training pairs
            return {**rest, "text": text}
        case {"answer": answer} if answer in REJECTED_ANSWERS:
            diagnostics.add(f'records with "answer": "{answer}", skipped', location)
            return None
        case {"data": str(text)} if "text" not in value:  # doccano before 1.6
            return {**value, "text": text}
        case dict():
            return value
    raise GraphNerError(f"expected a JSON object, but found {reprlib.repr(value)}")


def select_last_annotator(
    records: Sequence[NumberedRecord], diagnostics: Diagnostics
) -> Iterator[NumberedRecord]:
    """Yield `records`, but for each Prodigy `_input_hash` only those of the last annotator.

    The other records are reported to `diagnostics`.
    """

    def get_input(record: Record) -> tuple[str, str]:
        return str(record["_input_hash"]), str(record.get("text"))

    def get_annotator(record: Record) -> Any:
        return record.get("_annotator_id") or record.get("_session_id")

    hashed_records = (numbered.record for numbered in records if "_input_hash" in numbered.record)
    last_annotators = {get_input(record): get_annotator(record) for record in hashed_records}
    for numbered in records:
        if "_input_hash" not in numbered.record or (
            get_annotator(numbered.record) == last_annotators[get_input(numbered.record)]
        ):
            yield numbered
        else:
            diagnostics.add(
                "records of a text that a later annotator labelled, skipped", numbered.location
            )


def merge_annotation_passes(records: Sequence[NumberedRecord]) -> list[NumberedRecord]:
    """Merge the "spans" of the `records` that share a text and Prodigy's `_input_hash`.

    Annotating one type per pass gives such records, each without the other passes' entities.
    """
    merged: dict[object, NumberedRecord] = {}
    for numbered in records:
        record = numbered.record
        key: object = numbered.number
        if "_input_hash" in record and isinstance(record.get("spans", []), list):
            key = str(record["_input_hash"]), str(record.get("text"))
        if key in merged:
            spans = merged[key].record.get("spans", [])
            spans = spans + [span for span in record.get("spans", []) if span not in spans]
            numbered = merged[key]._replace(record={**merged[key].record, "spans": spans})
        merged[key] = numbered
    return list(merged.values())


def is_token_list(value: Any) -> TypeGuard[list[str]]:
    """Return whether `value` is a list of strings."""
    return isinstance(value, list) and all(isinstance(token, str) for token in value)


def is_span_list(value: Any) -> bool:
    """Return whether `value` is a non-empty list whose first item has the shape of a span."""
    match value:
        case [[int(), int(), str(), *_], *_]:
            return True
        case [{"span": [int(), int()]}, *_]:
            return True
        case [dict(first), *_]:
            return "start" in first or any(key.startswith(("start", "begin")) for key in first)
    return False


def parse_raw_spans(
    spans: Any, key: str, location: str, diagnostics: Diagnostics
) -> Iterator[tuple[RawSpan, bool]]:
    """Parse a list of spans.

    Args:
        spans: The JSON value.
        key: The key of that value, for error messages.
        location: The record's location, for `diagnostics`.
        diagnostics: Counts the rejected spans.

    Yields:
        Each span, once per label, and whether its keys imply character offsets.

    Raises:
        GraphNerError: The value is not a list of labelled spans.
    """
    if not isinstance(spans, list):
        raise GraphNerError(f'"{key}" must be a list of spans, not {reprlib.repr(spans)}')
    for span in spans:
        match span:
            case dict() if span.get("answer") in REJECTED_ANSWERS:
                diagnostics.add(f'spans with "answer": "{span["answer"]}", skipped', location)
            case dict():
                if (
                    "start" not in span
                    and type(pair := span.get("span")) is list
                    and len(pair) == 2
                ):
                    span = {**span, "start": pair[0], "end": pair[1]}
                start, end = _find_offset_keys(span)
                labels = span.get("label") or span.get("labels") or span.get("type")
                for label in labels if isinstance(labels, list) and labels else [labels]:
                    raw_span = _create_raw_span(
                        span, span.get(start), span.get(end), label, span.get("text")
                    )
                    yield raw_span, start != "start" or "token_start" in span
            case [start, end, label]:
                yield _create_raw_span(span, start, end, label, None), False
            case _:
                raise GraphNerError(
                    f'"{key}" holds {reprlib.repr(span)}, which is not a span. '
                    'Expected {"start": 0, "end": 2, "label": "PERSON"} or [0, 2, "PERSON"]'
                )


def _find_offset_keys(span: Record) -> tuple[str, str]:
    for keys in OFFSET_KEYS:
        if span.get(keys[0]) is not None:  # Parquet and Arrow fill absent fields with null
            return keys
    return OFFSET_KEYS[0]


def _create_raw_span(span: Any, start: Any, end: Any, label: Any, quote: Any) -> RawSpan:
    if not (type(start) is type(end) is int):
        start, end = parse_integer(start), parse_integer(end)
    if start is None or end is None:
        cause = 'needs integers for "start" and "end"'
    elif not 0 <= start < end:
        cause = "must start at 0 or later and end after its start; the end is one past the last"
    elif not (isinstance(label, str) and label.strip()):
        cause = 'needs the name of a type as its "label"'
    else:
        return RawSpan(start, end, intern(label.strip()), quote if isinstance(quote, str) else None)
    raise GraphNerError(f"the span {reprlib.repr(span)} {cause}")


def parse_integer(value: Any) -> int | None:
    """Parse `value` as 3, or as the 3.0 or "3" of a table export. Return None otherwise."""
    if type(value) is int:
        return value
    digits = str(value).removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 20 else None


def format_keys(record: Record) -> str:
    """List the first keys of `record`, for an error message."""
    return ", ".join(key[:20] for key in list(record)[:10]) or "none"
