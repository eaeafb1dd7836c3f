"""Grouping of a table's rows into sentences and documents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from graph_ner.corpora.readers.columns.contents import split_index
from graph_ner.corpora.readers.columns.layout import END_OF_SENTENCE, Layout
from graph_ner.corpora.readers.columns.sentence_rows import (
    is_tag_sequence_column,
    split_sentence_row,
)
from graph_ner.corpora.readers.columns.table import DOCUMENT_START, Row
from graph_ner.corpora.readers.multiword import EMPTY_NODE_INDEX, INDEX_RANGE
from graph_ner.corpora.readers.tag_notations import PLACEHOLDERS
from graph_ner.corpora.readers.tags import OUTSIDE, parse_tag
from graph_ner.corpora.source import Source

_METADATA = re.compile(r"#\s*+(\w[\w.: -]*+)=(.*)")
_DOCUMENT_KEY = re.compile(r"newdoc.*|(.*:)?document_id")


@dataclass
class Block:
    """One sentence. `lines`, `tokens` and `tags` have one unconverted item per token."""

    document: str | None
    lines: list[int]
    tokens: list[str]
    tags: list[str]
    multiword_tags: list[tuple[int, int, int, str]] = field(default_factory=list)
    """The half-open word range, line number and tag of each multiword token."""


def split_blocks(rows: Sequence[Row], layout: Layout, source: Source) -> Iterator[Block]:
    """Split the rows of a file into sentences.

    Args:
        rows: All rows of the file.
        layout: The result of `find_layout`.
        source: The file, for errors and diagnostics.

    Raises:
        GraphNerError: A row does not have the column count `layout.width`.
    """
    for document, group in _group_rows(rows, layout, source):
        if layout.has_sentence_rows:
            for row in group:
                if pairs := split_sentence_row(row, layout.token_column, layout.tag_column, source):
                    tokens, tags = map(list, zip(*pairs, strict=True))
                    yield Block(document, [row.line] * len(pairs), tokens, tags)
                else:
                    source.diagnostics.add(
                        "rows without tokens, skipped", source.format_location(row.line)
                    )
        else:
            yield _build_block(document, group, layout, source)


def _group_rows(
    rows: Sequence[Row], layout: Layout, source: Source
) -> Iterator[tuple[str | None, list[Row]]]:
    """Yield the document id and the token rows of each sentence, without comments."""
    group: list[Row] = []
    document = None
    header = layout.header.cells if layout.header else None
    if layout.header:
        for row in rows[: layout.header.line - 1]:
            if row.cells:
                source.diagnostics.add(
                    "lines above the header, skipped", source.format_location(row.line)
                )
        rows = [
            row for row in rows[layout.header.line :] if row.cells or not layout.ignores_blank_lines
        ]
    has_boundary_columns = (
        layout.group_columns or layout.index_columns or layout.flag_column is not None
    )
    for row in [*rows, Row(0, "", [])]:
        is_break = not row.cells or row.cells == header  # concatenated files repeat the header
        next_document = None
        if not is_break and row.is_comment:
            if row.cells[0].startswith(DOCUMENT_START):
                next_document = f"{source.path.name}:{row.line}"
            elif not _is_token_row(row, layout):
                metadata = _METADATA.match(row.text)
                if metadata and _DOCUMENT_KEY.fullmatch(metadata[1].strip()):
                    next_document = metadata[2].strip() or f"{source.path.name}:{row.line}"
                elif metadata or not group:
                    if not metadata:
                        source.diagnostics.add(
                            "lines read as comments", source.format_location(row.line)
                        )
                    continue
        if is_break or next_document:
            if group:
                yield document, group
            group, document = [], next_document or document
            continue
        _check_width(row, layout, source)
        if group and has_boundary_columns and _is_sentence_start(row, group, layout):
            yield document, group
            group = []
        if layout.document_column is not None:
            document = row.cells[layout.document_column] or document
        group.append(row)


def _check_width(row: Row, layout: Layout, source: Source) -> None:
    if len(row.cells) != layout.width:
        cause = "a column is missing" if len(row.cells) < layout.width else "too many columns"
        hint = (
            ""
            if len(row.cells) < layout.width
            else ". A token that contains a space needs tabs as separators"
        )
        raise source.create_error(
            row.line,
            f"{cause} in {row.text[:60]!r}: {len(row.cells)}, "
            f"where the other rows have {layout.width}{hint}",
        )


def _is_token_row(row: Row, layout: Layout) -> bool:
    """Return whether `row`, which starts with `#`, is a token rather than a comment."""
    if len(row.cells) != layout.width:
        return False
    metadata, tag = _METADATA.match(row.text), row.cells[layout.tag_column]
    if layout.has_sentence_rows and is_tag_sequence_column([tag]):
        return True
    if metadata and metadata[1].endswith(" "):
        return False
    if parse_tag(tag) or tag in layout.tag_values:
        return True
    return layout.token_column == 0 and not metadata and not row.text.lstrip("#").startswith(" ")


def _is_sentence_start(row: Row, group: Sequence[Row], layout: Layout) -> bool:
    """Return whether an id changes at `row`, an index restarts, or the previous row is flagged."""
    first_cells, previous_cells, cells = group[0].cells, group[-1].cells, row.cells
    for index in layout.group_columns:
        # An id that is filled in only where it changes is empty in later sentences.
        if cells[index] not in ("", first_cells[index]):
            return True
    for index in layout.index_columns:
        value = cells[index]
        is_new_token = value != previous_cells[index] or layout.repeat_starts_sentence
        if value[-1:] in ("0", "1") and is_new_token:
            number = split_index(value)[1]
            is_range_start = previous_cells[index].startswith(f"{value}-")
            is_empty_node = EMPTY_NODE_INDEX.fullmatch(value) and "." not in first_cells[index]
            is_restart = number in (0, 1) and number == split_index(first_cells[index])[1]
            if is_restart and not is_range_start and not is_empty_node:
                return True
    if (
        layout.flag_column is None
        or END_OF_SENTENCE not in previous_cells[layout.flag_column].lower()
    ):
        return False
    # The flags come from a sentence splitter, which may split an entity at an abbreviation.
    return not cells[layout.tag_column].startswith(("I-", "E-"))


def _build_block(
    document: str | None, rows: Sequence[Row], layout: Layout, source: Source
) -> Block:
    multiword_tags: list[tuple[int, int, int, str]] = []
    if layout.token_column > 0 and not all(row.cells[0].isdecimal() for row in rows):
        rows, multiword_tags = _extract_multiword_rows(rows, layout, source)
    tokens = [row.cells[layout.token_column] for row in rows]
    tags = [row.cells[layout.tag_column] for row in rows]
    for start, end, _, _ in multiword_tags:
        tags[start:end] = [OUTSIDE if tag in PLACEHOLDERS else tag for tag in tags[start:end]]
    return Block(document, [row.line for row in rows], tokens, tags, multiword_tags)


def _extract_multiword_rows(
    rows: Sequence[Row], layout: Layout, source: Source
) -> tuple[Sequence[Row], list[tuple[int, int, int, str]]]:
    """Separate the rows with CoNLL-U's indices `3-4` and `3.1` from those of the words."""
    word_rows = [row for row in rows if row.cells[0].isdecimal()]
    if not word_rows or any(row.cells[0] != str(index) for index, row in enumerate(word_rows, 1)):
        return rows, []
    multiword_tags = []
    for row in rows:
        index, tag = row.cells[0], row.cells[layout.tag_column]
        if match := INDEX_RANGE.fullmatch(index):
            multiword_tags.append((int(match[1]) - 1, int(match[2]), row.line, tag))
        elif EMPTY_NODE_INDEX.fullmatch(index):
            if tag != OUTSIDE and tag not in PLACEHOLDERS:
                source.diagnostics.add(
                    "entity tags on empty nodes, skipped", source.format_location(row.line)
                )
        elif not index.isdecimal():
            return rows, []
    return word_rows, multiword_tags
