"""Token spans with inclusive ends: GLiNER's JSON, and the documents of SciERC and DyGIE."""

import reprlib
from collections.abc import Iterator, Sequence
from typing import Any

from graph_ner.corpora.readers.records.annotation_schema import (
    SPAN_KEYS,
    NumberedRecord,
    Record,
    is_span_list,
    parse_integer,
)
from graph_ner.corpora.readers.records.keys import is_selected
from graph_ner.corpora.source import add_error_location, format_excerpt
from graph_ner.errors import GraphNerError


def convert_inclusive_spans(
    records: Sequence[NumberedRecord], entity_keys: Sequence[str]
) -> Iterator[NumberedRecord]:
    """Convert the records whose "ner" has inclusive ends to "tokens" and half-open spans.

    Args:
        records: All records of a file. Other records pass unchanged.
        entity_keys: The keys that `--entity-key` names, or an empty list.

    Raises:
        GraphNerError: A span is outside its sentence, or the end convention is ambiguous.
    """
    has_inclusive_ends = is_selected("ner", entity_keys) and _detect_inclusive_ends(records)
    for number, location, record in records:
        match record:
            case {"tokenized_text": tokens} if _is_gliner_record(record):
                converted = [_convert_sentence(record, tokens, 0, location, "GLiNER")]
            case {"sentences": [list(), *_], "ner": list(spans)} if not (
                "text" in record and is_span_list(spans)
            ):
                converted = list(_split_document(record, number, location))
            case {"tokens": tokens} if has_inclusive_ends and _has_triples(record):
                converted = [_convert_sentence(record, tokens, 0, location, "GLiNER")]
            case _:
                converted = [record]
        for sentence in converted:
            yield NumberedRecord(number, location, sentence)


def _is_gliner_record(record: Record) -> bool:
    """Return false if the entities index "tokens" or "text", and not "tokenized_text"."""
    match record:
        case {"tokenized_text": list(), "ner": [] | [list(), *_]}:
            return True
        case {"text": str()} if any(is_span_list(record.get(key)) for key in SPAN_KEYS):
            return False
    return "tokens" not in record


def _has_triples(record: Record) -> bool:
    match record:
        case {"tokens": [str(), *_], "ner": [[_, _, _], *_]} if "tokenized_text" not in record:
            return True
    return False


def _detect_inclusive_ends(records: Sequence[NumberedRecord]) -> bool:
    """Infer the convention of `[start, end, label]` under "ner" beside "tokens". Both occur."""
    triple_records = [(location, record) for _, location, record in records if _has_triples(record)]
    is_inclusive = is_half_open = False
    for _, record in triple_records:
        reference_offsets = _collect_half_open_offsets(record)
        offsets = _collect_offsets(record["ner"])
        is_inclusive |= any(start == end for start, end in offsets)
        is_half_open |= any(end == len(record["tokens"]) for _, end in offsets)
        if reference_offsets:  # a copy of the same entities under another key
            is_inclusive |= {(start, end + 1) for start, end in offsets} == reference_offsets
            is_half_open |= offsets == reference_offsets
    if triple_records and is_inclusive == is_half_open:
        raise _create_ambiguity_error(*triple_records[0])
    return is_inclusive


def _collect_half_open_offsets(record: Record) -> set[tuple[int, int]]:
    values = (record.get(key) for key in SPAN_KEYS if key != "ner")
    return {pair for spans in values if isinstance(spans, list) for pair in _collect_offsets(spans)}


def _collect_offsets(spans: list[Any]) -> set[tuple[int, int]]:
    """Collect each span's start and end. Malformed spans are reported when they are parsed."""
    offsets = set()
    for span in spans:
        match span:
            case [start, end, _] | {"start": start, "end": end}:
                start, end = parse_integer(start), parse_integer(end)
                if start is not None and end is not None:
                    offsets.add((start, end))
    return offsets


def _create_ambiguity_error(location: str, record: Record) -> GraphNerError:
    start, end = min(_collect_offsets(record["ner"]), default=(0, 1))
    tokens = list(map(str, record["tokens"]))
    unused_key = next((key for key in SPAN_KEYS if key not in record), SPAN_KEYS[0])
    return GraphNerError(
        f'{location}: the spans under "ner" do not show whether their ends are inclusive. '
        f"Rename one key in the file. If [{start}, {end}] is "
        f"{format_excerpt(tokens[start : end + 1])}, as in GLiNER: "
        """sed 's/"tokens":/"tokenized_text":/g' FILE > NEW_FILE. """
        f"If it is {format_excerpt(tokens[start:end])}: "
        f"""sed 's/"ner":/"{unused_key}":/g' FILE > NEW_FILE"""
    )


def _split_document(record: Record, number: int, location: str) -> Iterator[Record]:
    sentences, span_lists = record["sentences"], record["ner"]
    if len(sentences) != len(span_lists):
        raise GraphNerError(
            f'{location}: "ner" has {len(span_lists)} lists for {len(sentences)} "sentences". '
            "DyGIE has one list of spans for each sentence"
        )
    document = record.get("doc_key") or record.get("doc_id") or f"document {number}"
    offset = 0
    for tokens, spans in zip(sentences, span_lists, strict=True):
        sentence = {"document": document, "ner": spans}
        yield _convert_sentence(sentence, tokens, offset, location, "DyGIE")
        offset += len(tokens)


def _convert_sentence(
    record: Record, tokens: Any, offset: int, location: str, format_name: str
) -> Record:
    """Convert one sentence. `offset` is the index of its first token in the spans' numbering."""
    converted = {key: value for key, value in record.items() if key != "tokenized_text"}
    spans = record.get("ner")
    with add_error_location(location):
        if not isinstance(tokens, list):
            raise GraphNerError(f"expected a list of tokens, not {reprlib.repr(tokens)}")
        if not isinstance(spans, list | None):
            raise GraphNerError(f'"ner" must be a list of spans, not {reprlib.repr(spans)}')
        if spans is not None:
            indices = range(offset, offset + len(tokens))
            converted["ner"] = [_convert_span(span, indices, format_name) for span in spans]
    return {**converted, "tokens": tokens}


def _convert_span(span: Any, indices: range, format_name: str) -> list[Any]:
    if isinstance(span, list) and len(span) >= 3:
        first, last = parse_integer(span[0]), parse_integer(span[1])
        if first is not None and last is not None and indices.start <= first <= last < indices.stop:
            return [first - indices.start, last + 1 - indices.start, span[2]]
    raise GraphNerError(
        f"the span {reprlib.repr(span)} is not [first, last, label] within tokens "
        f"{indices.start} to {indices.stop - 1}. In {format_name}'s format the end is inclusive"
    )
