"""WebAnno TSV 3, the export of WebAnno and INCEpTION. The file's tokenisation is preserved."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from graph_ner.corpora.readers.annotated import AnnotatedText, split_annotated_text
from graph_ner.corpora.readers.file_sample import FileSample
from graph_ner.corpora.readers.webanno.layers import (
    Column,
    count_link_cells,
    parse_span_layers,
    select_columns,
)
from graph_ner.corpora.source import Source
from graph_ner.sentence import Sentence, find_token_offsets
from graph_ner.spans import Span

_FORMAT_LINE = re.compile(r"\ufeff?#FORMAT=WebAnno TSV 3")

_ROW = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,12})-(\d{1,12})\t([^\t]*)(?:\t(.*))?")
_STACKED_VALUE = re.compile(r"(?:\\.|[^|])+")
_DISAMBIGUATION_ID = re.compile(r"\[(\d+)\]$")
_VALUE_ESCAPE = re.compile(r"\\(->|[\\\[\]|_;*tnr])")
_TEXT_ESCAPE = re.compile(r"\\([\\tnrfb])")
_CONTROL_CHARACTERS = dict(zip("tnrfb", "\t\n\r\f\b", strict=True))


class _Token(NamedTuple):
    text: str
    line: int
    sentence_id: str
    sentence_text: str
    utf16_start: int


class _Row(NamedTuple):
    """A token or a sub-token. `start` and `end` count characters from the start of the token."""

    line: int
    token_index: int
    start: int
    end: int
    cells: list[str]


@dataclass
class _Document:
    span_declarations: list[str] = field(default_factory=list)
    """The span layers."""
    link_declarations: list[str] = field(default_factory=list)
    """The chain and relation layers, whose cells follow those of the span layers."""
    tokens: list[_Token] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)


def is_webanno(sample: FileSample) -> bool:
    """Return whether `sample` starts with the `#FORMAT` line of version 3."""
    return bool(sample.lines and _FORMAT_LINE.match(sample.lines[0]))


def read_webanno(source: Source) -> Iterator[Sentence]:
    """Yield the sentences of `source`. Each `#FORMAT` line starts a document.

    Raises:
        GraphNerError: A row is malformed, or the layer that holds the entities is ambiguous.
    """
    for number, document in enumerate(_parse_documents(source), 1):
        sentences, offsets = _build_sentences(document.tokens)
        spans = list(_build_spans(document, offsets, source))
        text = " ".join(sentence.text or "" for _, sentence in sentences)
        annotated_text = AnnotatedText(text, (), f"{source.path.name}:{number}", str(source.path))
        token_index = 0
        for sentence in split_annotated_text(annotated_text, sentences, spans, source.diagnostics):
            yield replace(
                sentence, origin=source.format_location(document.tokens[token_index].line)
            )
            token_index += len(sentence.tokens)


def _parse_documents(source: Source) -> list[_Document]:
    documents = [_Document()]
    text_lines: list[str] = []
    sentence_text = ""
    for number, line in source.read_lines():
        if _FORMAT_LINE.match(line):
            documents.append(_Document())
        elif line.startswith("#T_SP=") and line[6:].strip("| \t"):
            documents[-1].span_declarations.append(line.removeprefix("#T_SP="))
        elif line.startswith(("#T_CH=", "#T_RL=")):
            documents[-1].link_declarations.append(line.partition("=")[2])
        elif line.startswith("#Text="):
            text_lines.append(_unescape(line.removeprefix("#Text="), _TEXT_ESCAPE))
        elif line.strip() and not line.startswith("#"):
            if text_lines:
                sentence_text, text_lines = "\n".join(text_lines).strip(), []
            _add_row(documents[-1], line, number, sentence_text, source)
    return [document for document in documents if document.tokens]


def _add_row(document: _Document, line: str, number: int, text: str, source: Source) -> None:
    match = _ROW.fullmatch(line)
    if not match:
        raise source.create_error(
            number, f"expected a WebAnno row such as '1-1\\t0-3\\tAda\\tPER', not {line[:60]!r}"
        )
    sentence_id, sub_token_id, start, end, token, cells = match.groups("")
    if not sub_token_id:
        token = _unescape(token, _VALUE_ESCAPE)
        if len(token) > int(end) - int(start):  # padding, which the offsets do not cover
            token = token.strip(" ")
        if not token and int(start) < int(end):
            raise source.create_error(number, f"the token at {start}-{end} is empty")
        document.tokens.append(_Token(token, number, sentence_id, text, int(start)))
        boundaries = [0, len(token)]
    elif document.tokens and document.tokens[-1].utf16_start <= int(start) <= int(end):
        parent = document.tokens[-1]
        encoded = parent.text.encode("utf-16-le")
        prefixes = (
            encoded[: 2 * (int(boundary) - parent.utf16_start)] for boundary in (start, end)
        )
        boundaries = [len(prefix.decode("utf-16-le", "ignore")) for prefix in prefixes]
    else:
        raise source.create_error(
            number, f"the sub-token at {start}-{end} does not follow its token"
        )
    values = cells.rstrip().split("\t") if cells.strip() else []
    document.rows.append(
        _Row(number, len(document.tokens) - 1, boundaries[0], boundaries[1], values)
    )


def _unescape(text: str, pattern: re.Pattern[str]) -> str:
    return pattern.sub(lambda match: _CONTROL_CHARACTERS.get(match[1], match[1]), text)


def _build_sentences(tokens: Sequence[_Token]) -> tuple[list[tuple[int, Sentence]], list[int]]:
    """Return the sentences and each token's start, with offsets into the space-joined sentences."""
    sentences, starts, offset = [], [], 0
    for _, group in groupby(tokens, key=lambda token: token.sentence_id):
        members = list(group)
        words, text = tuple(token.text for token in members), members[0].sentence_text
        if find_token_offsets(text, words) is None:
            text = " ".join(words)
        sentence = Sentence(words, text=text)
        sentences.append((offset, sentence))
        starts += [offset + start for start, _ in sentence.get_text_offsets()[1]]
        offset += len(text) + 1
    return sentences, starts


def _build_spans(
    document: _Document, token_starts: Sequence[int], source: Source
) -> Iterator[Span]:
    columns, cell_count = parse_span_layers(document.span_declarations)
    _check_cells(document.rows, cell_count + count_link_cells(document.link_declarations), source)
    annotations = {column: _collect_annotations(document.rows, column) for column in columns}
    populated_columns = {
        column for column in columns if any(label for label, _ in annotations[column])
    }
    for column in select_columns(columns, populated_columns, source):
        for label, rows in annotations[column]:
            first_row, last_row = rows[0], rows[-1]
            start = token_starts[first_row.token_index] + first_row.start
            if label:
                yield Span(start, token_starts[last_row.token_index] + last_row.end, label)
            else:
                source.diagnostics.add(
                    "spans without a type, skipped", source.format_location(first_row.line)
                )


def _check_cells(rows: Sequence[_Row], cell_count: int, source: Source) -> None:
    """Raise unless each row has `cell_count` cells: an extra tab would shift the layers."""
    for row in rows:
        if not all(row.cells):
            raise source.create_error(
                row.line, "a cell is empty; WebAnno writes _ for no annotation"
            )
        is_placeholder = cell_count == 0 and row.cells == ["_"]
        if len(row.cells) != cell_count and not is_placeholder:
            raise source.create_error(
                row.line,
                f"the row has {len(row.cells) + 3} columns, but the header declares "
                f"{cell_count + 3}. Check for an extra or missing tab",
            )


def _collect_annotations(rows: Sequence[_Row], column: Column) -> list[tuple[str, list[_Row]]]:
    """Return each annotation's label, which is empty if it is unset, and its rows."""
    annotations: dict[tuple[str, Hashable], dict[int, _Row]] = defaultdict(dict)
    for row in rows:
        for value in _STACKED_VALUE.findall(row.cells[column.cell_index].strip()):
            if value == "_":
                continue
            identifier = _DISAMBIGUATION_ID.search(value)
            value = value[: identifier.start()] if identifier else value
            label = "" if value == "*" else _unescape(value, _VALUE_ESCAPE)
            key = (
                label if column.feature else column.layer_name,
                identifier[1] if identifier else row.line,
            )
            # A sub-token row follows its token's row, and narrows the annotation if both have it.
            annotations[key][row.token_index] = row
    return [(label, list(members.values())) for (label, _), members in annotations.items()]
