"""Label Studio's JSON and JSON-MIN exports."""

import reprlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from graph_ner.corpora.readers.annotated import RawSpan
from graph_ner.corpora.readers.records.annotation_schema import (
    SPAN_KEYS,
    NumberedRecord,
    Record,
    is_span_list,
    parse_raw_spans,
)
from graph_ner.corpora.readers.records.jsonl import get_document_id
from graph_ner.corpora.readers.records.keys import NON_ENTITY_KEYS, create_key_error
from graph_ner.corpora.source import Source, add_error_location
from graph_ner.errors import GraphNerError

METADATA_KEYS = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
UNANNOTATED_NOTE = "tasks that were skipped or never annotated, not read"
DUPLICATE_NOTE = "tasks with several annotations; the ground truth or last was read"


class Control(NamedTuple):
    """The regions that one `<Labels>` tag produced in one task.

    Attributes:
        name: The tag's `name`.
        to_name: The tag's `toName`, or None in JSON-MIN, which omits it.
        raw_spans: The regions.
    """

    name: str
    to_name: str | None
    raw_spans: list[RawSpan]


class Task(NamedTuple):
    """A task with its selected annotation.

    Attributes:
        number: The record's number in the file, from 1.
        texts: The task's string fields by key.
        controls: The regions of the annotation, by control.
        document: The document id for its sentences.
        location: The record's location, for messages.
    """

    number: int
    texts: dict[str, str]
    controls: list[Control]
    document: str
    location: str


def is_task(record: Record) -> bool:
    """Return whether `record` is a task of a JSON export or a row of a JSON-MIN export."""
    if _is_full_task(record):
        return True
    match record:
        case {"tokens": [str(), *_]} | {"ner_tags": list()} | {"tokenized_text": _}:
            return False
        case {"annotation_id": _, "annotator": _} | {"annotation_id": _, "lead_time": _}:
            return True
    span_lists = [value for value in record.values() if is_span_list(value)]
    return bool(span_lists) and all(map(_is_control, span_lists))


def _is_full_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and "text" not in record


def _is_control(spans: list[Any]) -> bool:
    return isinstance(spans[0], dict) and "labels" in spans[0]


def parse_tasks(records: Sequence[NumberedRecord], source: Source) -> list[Task]:
    """Select one annotation for each task, and omit the tasks that have none.

    Args:
        records: The records that pass `is_task`.
        source: The file.

    Raises:
        GraphNerError: An annotation is malformed, or its regions do not index a plain text.
    """
    tasks: dict[int, Task] = {}
    numbers_by_task: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number, location, record in records:
        is_full = _is_full_task(record)
        with add_error_location(location):
            controls = (_parse_annotations if is_full else _parse_row)(record, location, source)
        if controls is None:
            source.diagnostics.add(UNANNOTATED_NOTE, location)
            continue
        fields = record["data"] if is_full else record
        texts = {key: value for key, value in fields.items() if isinstance(value, str)}
        if not is_full:
            texts = {key: value for key, value in texts.items() if key not in METADATA_KEYS}
            if record.get("id") is not None:  # JSON-MIN has one row per annotation
                longest = max(texts.values(), key=len, default="")
                text = texts.get(source.options.text_key or "text", longest)
                numbers_by_task[str(record["id"]), text].append(number)
        document = (None if is_full else get_document_id(record)) or f"{source.path.name}:{number}"
        tasks[number] = Task(number, texts, controls, document, location)
    if tasks and not any(
        task.controls or _has_annotation_key(record)
        for number, _, record in records
        if (task := tasks.get(number))
    ):
        cause = f"{records[0].location}: no record has a key for its entities"
        raise create_key_error(cause, "A JSON-MIN export needs a <Labels> control")
    for *earlier, last in numbers_by_task.values():
        if earlier:
            source.diagnostics.add(DUPLICATE_NOTE, tasks[last].location)
        for number in earlier:
            del tasks[number]
    return list(tasks.values())


def _has_annotation_key(record: Record) -> bool:
    return _is_full_task(record) or any(record.get(key) == [] for key in SPAN_KEYS)


def _parse_row(row: Record, location: str, source: Source) -> list[Control] | None:
    keys = [key for key, value in row.items() if is_span_list(value)]
    control_keys = [key for key in keys if _is_control(row[key])]
    if _is_skipped(row) or (not control_keys and row.get("annotation_id") in (None, "")):
        return None
    if not source.options.entity_key:
        keys = [key for key in keys if key not in NON_ENTITY_KEYS and key != "predictions"]
        imported_keys = [key for key in keys if key not in control_keys]
        if imported_keys and control_keys:
            raise GraphNerError(
                f'"{imported_keys[0]}" holds spans, but is not the output of a control. '
                f"Choose what to read with --entity-key {','.join(control_keys)}"
            )
    return [
        Control(
            key,
            None,
            [
                raw_span
                for raw_span, _ in parse_raw_spans(row[key], key, location, source.diagnostics)
            ],
        )
        for key in keys
    ]


def _is_skipped(annotation: Record) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _parse_annotations(task: Record, location: str, source: Source) -> list[Control] | None:
    key = "annotations" if task.get("annotations") else "completions"
    annotations = [
        annotation for annotation in _get_objects(task, key) if not _is_skipped(annotation)
    ]
    if not annotations:
        return None
    if len(annotations) > 1:
        source.diagnostics.add(DUPLICATE_NOTE, location)
    selected = (
        [annotation for annotation in annotations if annotation.get("ground_truth")] or annotations
    )[-1]
    results = _get_objects(selected, "result")
    labeled_ids = {str(result.get("id")) for result in results if result.get("type") == "labels"}
    regions: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for result in results:
        names = str(result.get("from_name", "label")), str(result.get("to_name"))
        match result:
            case {"value": {"labels": _}} | {"type": "labels"}:
                regions[names].append(result.get("value"))
            case {"value": {"start": _, "taxonomy": list(paths)} as value} if (
                str(result.get("id")) not in labeled_ids  # otherwise an attribute of a region
            ):
                leaves = [path[-1] if isinstance(path, list) and path else path for path in paths]
                regions[names].append({**value, "labels": leaves})
            case {"type": "hypertextlabels" | "paragraphlabels" as result_type}:
                raise GraphNerError(
                    f'Label Studio results of type "{result_type}" are not supported: their '
                    "offsets do not index a plain text. Use the <Text> and <Labels> tags"
                )
            case _:
                note = f"results of type {reprlib.repr(result.get('type'))}, not read"
                source.diagnostics.add(note, location)
    return [
        Control(
            *names,
            [
                raw_span
                for raw_span, _ in parse_raw_spans(values, "result", location, source.diagnostics)
            ],
        )
        for names, values in regions.items()
    ]


def _get_objects(record: Record, key: str) -> list[Record]:
    value = record.get(key) or []
    if not (isinstance(value, list) and all(isinstance(item, dict) for item in value)):
        raise GraphNerError(f'"{key}" must be a list of objects, not {reprlib.repr(value)}')
    return value
