"""Input to be tagged, read as a stream: lines of text, JSON Lines or bracketed trees."""

import json
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from graph_ner.corpora.readers.formats import ARCHIVE_SUFFIXES, TABLE_SUFFIXES
from graph_ner.corpora.readers.records.annotation_schema import (
    REJECTED_ANSWERS,
    SPAN_KEYS,
    TAG_KEYS,
    Record,
    is_span_list,
)
from graph_ner.corpora.readers.records.json_values import describe_json_error
from graph_ner.corpora.readers.records.jsonl import is_tokenized, parse_sentence_record
from graph_ner.corpora.readers.tags import parse_tag
from graph_ner.corpora.readers.treebank import read_trees
from graph_ner.corpora.source import Diagnostics, Source, add_error_location
from graph_ner.errors import GraphNerError
from graph_ner.limits import check_sentence_length
from graph_ner.sentence import Sentence
from graph_ner.text.line_joining import LineJoiner
from graph_ner.trees.brackets import write_tree

Lines = Iterable[tuple[int, str]]

COLUMN_SUFFIXES = (".conll", ".bio", ".iob", ".tsv")
SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".ptb", ".trees", ".tree", ".mrg", ".parse"), "trees"),
}
OTHER_SUFFIXES = {*ARCHIVE_SUFFIXES, *TABLE_SUFFIXES, ".csv", ".conllu", ".spacy", ".pdf", ".docx"}
CHARACTERS_PER_CHUNK = 250_000
"""The input size per call of the model: enough to fill batches with sentences of equal length."""
INPUT_OVERHEAD_CHARACTERS = 20
PLAIN_TEXT_ADVICE = "To tag it as plain text: --input-format text"

_JSON = re.compile(r"""\s*(\[\s*)?(\{\s*(["'][^"']*["']\s*:|$)|(?<=\[)$)""")
_TREE = re.compile(
    r"\s*\((ROOT|TOP|S)\s*$|\s*\(\s*([A-Z][\w=-]*\s*)?\([A-Z][^\s()]*(\s*(\(|$)|\s+[^\s()]+\))"
)
_COLUMNS = re.compile(r"-DOCSTART-|# (newdoc|sent_id)\b|\S+(\t\S+)*\t(O|[BI]-\S+)$")


class TextInput(NamedTuple):
    """One input to tag.

    Attributes:
        text: The text as given, or the tokens joined by spaces.
        origin: Its file and line, for messages.
        sentence: Set where the input fixes the tokens. They occur in `text`, in order.
        extra_fields: The other fields of its record, which the output repeats.
    """

    text: str
    origin: str
    sentence: Sentence | None = None
    extra_fields: Record | None = None


def create_tokenized_input(sentence: Sentence, extra_fields: Record | None = None) -> TextInput:
    """Wrap `sentence` and the fields `extra_fields` as an input, after checking its length."""
    check_sentence_length(len(sentence.tokens), sentence.origin)
    text = " ".join(sentence.tokens) if sentence.text is None else sentence.text
    return TextInput(text, sentence.origin, sentence, extra_fields)


def get_chunk_size(text: str) -> int:
    """Return what `text` adds to `CHARACTERS_PER_CHUNK`. Even an empty text takes memory."""
    return len(text) + INPUT_OVERHEAD_CHARACTERS


@dataclass
class _StreamSource(Source):
    raw_lines: Iterator[tuple[int, str]] = field(kw_only=True)
    joiner: LineJoiner = field(kw_only=True)

    def read_lines(self) -> Iterator[tuple[int, str]]:
        return ((line_number, line.removesuffix("\r")) for line_number, line in self.raw_lines)


def infer_input_format(path: Path) -> str | None:
    """Return the key of `READERS` that the suffix of `path` implies, or None.

    Raises:
        GraphNerError: The suffix is that of a format without running text.
    """
    suffix = path.suffix.lower()
    if suffix in (*OTHER_SUFFIXES, *COLUMN_SUFFIXES):
        advice = "Unpack it first" if suffix in ARCHIVE_SUFFIXES else PLAIN_TEXT_ADVICE
        raise GraphNerError(
            f"{path}: predict reads plain text, JSON Lines and bracketed trees, not {suffix} "
            f"files (--mode evaluate scores a labelled file). {advice}"
        )
    return SUFFIXES.get(suffix)


def read_texts(
    lines: Lines,
    name: str,
    input_format: str | None,
    diagnostics: Diagnostics,
    joiner: LineJoiner | None = None,
) -> Iterator[TextInput]:
    """Read the inputs to be tagged.

    Args:
        lines: Each line with its number.
        name: The input's name, for messages.
        input_format: A key of `READERS`. If None, it is detected from the first non-blank line.
        diagnostics: Receives notes on the input.
        joiner: Buffers lines of plain text. Pass one to be able to call `flush_texts`.
    """
    source = _StreamSource(
        Path(name), diagnostics=diagnostics, raw_lines=iter(lines), joiner=joiner or LineJoiner()
    )
    if input_format:
        return READERS[input_format](source)
    return _detect_and_read(source)


def _detect_and_read(source: _StreamSource) -> Iterator[TextInput]:
    first_lines, line_number, line = [], 0, ""
    for line_number, line in source.raw_lines:
        first_lines.append((line_number, line))
        if line.strip():
            break
    source.raw_lines = chain(first_lines, source.raw_lines)
    line = line.removesuffix("\r")
    if _COLUMNS.match(line):
        raise source.create_error(
            line_number, f"this looks like columns, not running text. {PLAIN_TEXT_ADVICE}"
        )
    if _JSON.match(line) or _TREE.match(line):
        try:
            yield from (_read_records if _JSON.match(line) else _read_trees)(source)
        except GraphNerError as error:
            raise GraphNerError(f"{error}\n{PLAIN_TEXT_ADVICE}") from None
        return
    source.raw_lines = _report_json_lines(source.raw_lines, source)
    yield from _read_wrapped_lines(source)


def _report_json_lines(lines: Lines, source: Source) -> Iterator[tuple[int, str]]:
    for line_number, line in lines:
        if line.endswith(("}", "}\r")) and _JSON.match(line):
            kind = "lines of JSON among plain text, tagged as they stand"
            source.diagnostics.add(kind, source.format_location(line_number))
        yield line_number, line


def flush_texts(joiner: LineJoiner, name: str) -> Iterator[TextInput]:
    """Return the texts that `joiner` has buffered, as if the input called `name` ended here."""
    return _create_texts(joiner.flush(), name)


def _create_texts(lines: Lines, name: str) -> Iterator[TextInput]:
    return (TextInput(line, f"{name}:{line_number}") for line_number, line in lines)


def _read_lines(source: Source) -> Iterator[TextInput]:
    return _create_texts(source.read_lines(), str(source.path))


def _read_wrapped_lines(source: _StreamSource) -> Iterator[TextInput]:
    return _create_texts(source.joiner.join(source.raw_lines), str(source.path))


def _read_trees(source: Source) -> Iterator[TextInput]:
    for line_number, leaves, tree in read_trees(source):
        sentence = Sentence(leaves, tree=tree, origin=source.format_location(line_number))
        yield create_tokenized_input(sentence, {"tokens": leaves, "tree": write_tree(leaves, tree)})


def _read_records(source: Source) -> Iterator[TextInput]:
    for line_number, line in source.read_lines():
        if line := line.removeprefix("\ufeff").strip():  # files joined by `cat` keep their BOMs
            location = source.format_location(line_number)
            with add_error_location(location):
                text = _convert_record(_parse_json_object(line), location, source.diagnostics)
            yield text


def _parse_json_object(line: str) -> Record:
    advice = "Each line must be one JSON object; jq -c makes such lines from other JSON"
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise GraphNerError(f"{describe_json_error(error)}. {advice}") from None
    if not isinstance(record, dict):
        raise GraphNerError(f"found {reprlib.repr(record)}. {advice}")
    return record


def _convert_record(record: Record, location: str, diagnostics: Diagnostics) -> TextInput:
    annotation_keys = [key for key, value in record.items() if _is_annotation(key, value)]
    if annotation_keys and "relations" in record:  # they point at the old entities
        annotation_keys.append("relations")
    for key in annotation_keys:
        if record.pop(key):
            diagnostics.add(f'earlier annotation under "{key}", not copied to the output', location)
    text = record.get("text")
    if is_tokenized(record):
        sentence = parse_sentence_record(record, None, location, diagnostics)
        if len(record.get("tokens", ())) != len(sentence.tokens):
            record["tokens"] = sentence.tokens  # from the tree, or without its traces
        if text is not None and sentence.text is None:
            record["original_text"] = text
        return create_tokenized_input(sentence, record)
    if "text" not in record:
        keys = ", ".join(key[:20] for key in list(record)[:10]) or "none"
        raise GraphNerError(f'a record needs a "text" or "tokens". Its keys are: {keys}')
    if not isinstance(text, str):
        raise GraphNerError(f'"text" must be a string, not {reprlib.repr(text)}')
    return TextInput(text, location, extra_fields=record)


def _is_annotation(key: str, value: Any) -> bool:
    """Some keys have other uses too, as in `"label": "positive"` or `"tags": ["sport"]`."""
    if key in ("entities", "spans", "ents", "ner_tags", "unaligned"):
        return True
    if key == "answer":
        return value in ("accept", *REJECTED_ANSWERS)
    if key in SPAN_KEYS and is_span_list(value):
        return True
    is_list = key in TAG_KEYS and isinstance(value, list) and bool(value)
    return is_list and all(isinstance(tag, str) and parse_tag(tag) for tag in value)


READERS: dict[str, Callable[[_StreamSource], Iterator[TextInput]]] = {
    "text": _read_wrapped_lines,
    "lines": _read_lines,
    "jsonl": _read_records,
    "trees": _read_trees,
}
