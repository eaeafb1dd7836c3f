"""Detection of what a record's "start" and "end" count, where the key names do not tell."""

from collections.abc import Iterator, Sequence

from graph_ner.corpora.readers.annotated import RawSpan
from graph_ner.corpora.readers.records.annotation_schema import (
    NumberedRecord,
    Record,
    is_span_list,
    is_token_list,
)
from graph_ner.corpora.readers.records.keys import NON_ENTITY_KEYS
from graph_ner.errors import GraphNerError
from graph_ner.sentence import find_token_offsets

SAMPLE_RECORDS = 500

QUOTE_KEYS = ("entity", "name", "value", "word", "mention", "surface", "span_text", "entity_text")
"""Keys of a span that hold its text in some exports, and its type or a normal form in others."""


def find_character_keys(records: Sequence[NumberedRecord]) -> set[str]:
    """Return the keys of `records` whose spans count characters although "tokens" is present.

    A key qualifies if one of its spans is invalid as token indices, and all its spans start and
    end at token boundaries in "text".
    """
    invalid_keys, misaligned_keys = set(), set()
    for _, _, record in records:
        text, tokens = record.get("text"), record.get("tokens")
        if not isinstance(text, str) or not isinstance(tokens, list):
            continue
        undecided = {key: value for key, value in record.items() if key not in misaligned_keys}
        spans = list(_iterate_spans(undecided, ("text",)))
        if not spans or not is_token_list(tokens):
            continue
        offsets = find_token_offsets(text, tokens) or []
        starts, ends = {start for start, _ in offsets}, {end for _, end in offsets}
        for key, span in spans:
            if span.start not in starts or span.end not in ends:
                misaligned_keys.add(key)
            elif span.end > len(tokens) or not span.matches_quote(
                "".join(tokens[span.start : span.end])
            ):
                invalid_keys.add(key)
    return invalid_keys - misaligned_keys


def check_exclusive_ends(records: Sequence[NumberedRecord], character_keys: set[str]) -> None:
    """Raise `GraphNerError` if the values under `QUOTE_KEYS` mostly match inclusive ends.

    Args:
        records: The records of a file.
        character_keys: The result of `find_character_keys`.
    """
    errors, exclusive_count = [], 0
    for _, location, record in records[:SAMPLE_RECORDS]:
        for key, span in _iterate_spans(record, QUOTE_KEYS):
            if span.quote is None:
                continue
            counts_tokens = is_token_list(record.get("tokens")) and key not in character_keys
            units = record["tokens"] if counts_tokens else str(record.get("text"))
            if span.matches_quote("".join(units[span.start : span.end])):
                exclusive_count += 1
            elif span.matches_quote("".join(units[span.start : span.end + 1])):
                errors.append(f"{location}: the span {span.start}–{span.end} of {span.quote!r}")
    if len(errors) > exclusive_count:
        raise GraphNerError(
            f'{errors[0]} has an inclusive end. Add 1 to every "end": it must be one past the last'
        )


def _iterate_spans(record: Record, quote_keys: Sequence[str]) -> Iterator[tuple[str, RawSpan]]:
    """Yield each span's key and offsets, with the first string under `quote_keys` as its quote."""
    for key, value in record.items():
        if type(value) is not list or key in NON_ENTITY_KEYS or not is_span_list(value):
            continue
        for span in value:
            match span:
                case {"start": int(start), "end": int(end)}:
                    quotes = (span[name] for name in quote_keys if type(span.get(name)) is str)
                    yield key, RawSpan(start, end, "", next(quotes, None))
                case [int(start), int(end), _]:
                    yield key, RawSpan(start, end, "")
