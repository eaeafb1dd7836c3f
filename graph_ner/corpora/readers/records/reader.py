"""The reader for JSON records: tokenised sentences, and texts with character spans."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from graph_ner.corpora.readers.annotated import (
    AnnotatedText,
    get_splitter,
    resolve_character_spans,
    score_utf16_offsets,
    split_annotated_text,
)
from graph_ner.corpora.readers.records import keys as record_keys
from graph_ner.corpora.readers.records import label_studio
from graph_ner.corpora.readers.records.annotation_schema import (
    NumberedRecord,
    Record,
    merge_annotation_passes,
    normalize_record,
    select_last_annotator,
)
from graph_ner.corpora.readers.records.flat_records import ParsedRecord, convert_flat_records
from graph_ner.corpora.readers.records.gliner import convert_inclusive_spans
from graph_ner.corpora.readers.records.json_values import read_json_records
from graph_ner.corpora.readers.records.label_studio_texts import pair_controls_with_texts
from graph_ner.corpora.readers.records.token_objects import (
    extract_token_tags,
    split_at_token_objects,
)
from graph_ner.corpora.readers.records.unsupported import check_supported_format
from graph_ner.corpora.source import Source, add_error_location
from graph_ner.sentence import Sentence


def read_records(source: Source) -> Iterator[Sentence]:
    """Yield the sentences of `source`: JSON Lines, or a JSON array of records."""
    return convert_records(read_json_records(source), source)


def convert_records(
    values: Iterable[tuple[str, Any]], source: Source, features: Any = None
) -> Iterator[Sentence]:
    """Convert the records of one file to sentences.

    Args:
        values: Each record with its location.
        source: The file.
        features: The Hugging Face `features` object of the file's schema metadata, if any.

    Raises:
        GraphNerError: A record is malformed or ambiguous, or no record has entities.
    """
    records, task_records = [], []
    for number, (location, value) in enumerate(values, 1):
        with add_error_location(location):
            record = normalize_record(value, location, source.diagnostics)
            if record is None:
                continue
            if "tokens" not in record and not source.options.entity_key:
                check_supported_format(record)
            if label_studio.is_task(record):
                task_records.append(NumberedRecord(number, location, record))
            else:
                record = record_keys.select_text(record, source.options.text_key)
                record = extract_token_tags(record_keys.flatten_spans(record))
                records.append(NumberedRecord(number, location, record))
    tasks = label_studio.parse_tasks(task_records, source)
    if source.options.entity_key and (tasks or records):
        keys = dict.fromkeys(control.name for task in tasks for control in task.controls)
        keys |= dict.fromkeys(key for numbered in records for key in numbered.record)
        record_keys.check_entity_keys(source, keys)
    records = merge_annotation_passes(list(select_last_annotator(records, source.diagnostics)))
    records = list(convert_inclusive_spans(records, record_keys.parse_entity_keys(source)))
    parsed_records = list(convert_flat_records(records, source, features, requires_key=not tasks))
    parsed_records += [
        ParsedRecord(number, text) for number, text in pair_controls_with_texts(tasks, source)
    ]
    yield from _build_sentences(sorted(parsed_records, key=lambda parsed: parsed.number), source)


def _build_sentences(parsed_records: Sequence[ParsedRecord], source: Source) -> Iterator[Sentence]:
    utf16_scores = [
        score_utf16_offsets(content) if isinstance(content, AnnotatedText) else None
        for _, content, _ in parsed_records
    ]
    file_score = sum(filter(None, utf16_scores))
    for (_, content, tokenized_record), record_score in zip(
        parsed_records, utf16_scores, strict=True
    ):
        if isinstance(content, Sentence):
            sentences = [content] if content.tokens else []
        else:
            with add_error_location(content.origin):
                utf16 = record_score is not None and (record_score or file_score) > 0
                spans = resolve_character_spans(content, utf16=utf16)
                pieces = _split_text(content, tokenized_record, source)
                sentences = list(split_annotated_text(content, pieces, spans, source.diagnostics))
            if utf16:
                source.diagnostics.add(
                    "texts whose offsets count UTF-16 units, converted", content.origin
                )
            elif record_score == 0 == file_score:
                kind = "texts whose offsets may count UTF-16 units, but were read as characters"
                source.diagnostics.add(kind, content.origin)
        if not sentences:
            source.diagnostics.add("records without a token, skipped", content.origin)
        yield from sentences


def _split_text(
    annotated: AnnotatedText, tokenized_record: Record | None, source: Source
) -> list[tuple[int, Sentence]]:
    pieces = get_splitter(source.options.lang).split(annotated.text, keep_markup=True)
    if tokenized_record is None:
        return pieces
    record_pieces = split_at_token_objects(tokenized_record, [start for start, _ in pieces])
    if record_pieces is None:
        kind = 'records whose "tokens" do not cover their text; the text was tokenised again'
        source.diagnostics.add(kind, annotated.origin)
    return pieces if record_pieces is None else record_pieces
