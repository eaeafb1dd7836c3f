"""Selection of the text field that the regions of a Label Studio task index."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from graph_ner.corpora.readers.annotated import AnnotatedText, RawSpan, resolve_character_spans
from graph_ner.corpora.readers.records.keys import parse_entity_keys
from graph_ner.corpora.readers.records.label_studio import Control, Task
from graph_ner.corpora.source import Source, add_error_location
from graph_ner.errors import GraphNerError


def pair_controls_with_texts(
    tasks: Sequence[Task], source: Source
) -> Iterator[tuple[int, AnnotatedText]]:
    """Pair each control's regions with the text field that they index.

    Args:
        tasks: The result of `parse_tasks`.
        source: The file. `--entity-key` selects controls by name, and `--text-key` a field.

    Yields:
        Each annotated text of each task, with the task's record number.

    Raises:
        GraphNerError: A task's text field is missing or ambiguous.
    """
    entity_keys, text_key = parse_entity_keys(source), source.options.text_key
    matches = {
        task.number: [
            (control, _match_texts(task, control))
            for control in task.controls
            if not entity_keys or control.name in entity_keys
        ]
        for task in tasks
    }
    matched_keys = [keys for controls in matches.values() for _, keys in controls]
    annotated_keys = list(dict.fromkeys(keys[0] for keys in matched_keys if len(keys) == 1))
    for task in tasks:
        spans_by_key: dict[str, list[RawSpan]] = defaultdict(list)
        with add_error_location(task.location):
            for control, keys in matches[task.number]:
                if text_key in annotated_keys and keys and text_key not in keys:
                    note = f"controls on another text than --text-key {text_key}, not read"
                    source.diagnostics.add(note, task.location)
                    continue
                preferences = [[control.to_name or ""], annotated_keys]
                spans_by_key[_select_text_key(task, keys, preferences, text_key)] += (
                    control.raw_spans
                )
            if not spans_by_key:
                keys = [] if text_key else [key for key in annotated_keys if key in task.texts]
                spans_by_key = {
                    key: [] for key in keys or [_select_text_key(task, [], [], text_key)]
                }
        for key, raw_spans in spans_by_key.items():
            yield (
                task.number,
                AnnotatedText(task.texts[key], raw_spans, task.document, task.location),
            )


def _match_texts(task: Task, control: Control) -> list[str]:
    """List the keys of the texts that hold the control's quotes at its offsets."""
    if all(raw_span.quote is None for raw_span in control.raw_spans):
        return []
    return [key for key, text in task.texts.items() if _has_quotes(text, control.raw_spans)]


def _has_quotes(text: str, raw_spans: Sequence[RawSpan]) -> bool:
    for utf16 in (False, True):
        try:
            resolve_character_spans(AnnotatedText(text, raw_spans, "", ""), utf16=utf16)
        except GraphNerError:
            continue
        return True
    return False


def _select_text_key(
    task: Task, matched_keys: list[str], preferences: list[list[str]], text_key: str | None
) -> str:
    candidates = matched_keys or list(task.texts)
    if text_key is None:
        for preferred in (candidates, *preferences, ["text"]):
            if len(keys := [key for key in preferred if key in candidates]) == 1:
                return keys[0]
    elif text_key in task.texts:
        return text_key
    cause = "does not have exactly one string that holds its regions' quotes at their offsets"
    if text_key:
        cause = f'has no text under "{text_key}"'
    raise GraphNerError(
        f"the task {cause}. Its strings are: {', '.join(task.texts) or 'none'}. "
        "Name one with --text-key KEY"
    )
