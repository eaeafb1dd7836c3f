"""Inference of a table's layout: its token, tag and sentence boundary columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from graph_ner.corpora.readers.columns.contents import (
    Column,
    has_repeats,
    is_contiguous,
    is_id_column,
    is_index_column,
    is_pos_column,
    is_tag_column,
    is_text_column,
)
from graph_ner.corpora.readers.columns.names import (
    DOCUMENT_NAME,
    SENTENCE_NAME,
    TAG_NAME,
    TOKEN_INDEX_NAME,
    TOKEN_NAME,
    find_columns,
    is_header,
    parse_declared_columns,
)
from graph_ner.corpora.readers.columns.selection import select_columns
from graph_ner.corpora.readers.columns.sentence_rows import is_tag_sequence_column
from graph_ner.corpora.readers.columns.table import Row
from graph_ner.corpora.readers.tag_notations import PLACEHOLDERS, get_entity_types, has_entity_tags
from graph_ner.corpora.readers.tags import parse_tag
from graph_ner.corpora.source import Source

MAX_TITLE_LINES = 10
END_OF_SENTENCE = "endofsentence"
"""HIPE's `EndOfSentence` flag, matched case-insensitively."""


@dataclass(frozen=True)
class Layout:
    """The roles of a table's columns. Column indices count from 0."""

    width: int
    token_column: int
    tag_column: int
    header: Row | None
    tag_values: frozenset[str]
    """The values of the tag column, outside lines that start with `#`."""
    has_sentence_rows: bool
    """Whether each row is a sentence, with sequences of tokens and tags in its cells."""
    ignores_blank_lines: bool
    """Whether the header names a sentence column, which replaces blank lines."""
    group_columns: tuple[int, ...]
    """A new non-empty value in one of these starts a sentence."""
    index_columns: tuple[int, ...]
    """A restart of the token index in one of these starts a sentence."""
    repeat_starts_sentence: bool
    """Whether the indices `1`, `1` are two sentences rather than two parts of a token."""
    document_column: int | None
    flag_column: int | None
    """The column in which `EndOfSentence` marks the last token of a sentence."""


def find_layout(rows: Sequence[Row], source: Source) -> Layout | None:
    """Infer the layout from the options, then the header, then the values.

    Args:
        rows: All rows of the file. Short rows under a header are padded in place, and
            attributes that only the rows of entities have are removed.
        source: The file and its options.

    Returns:
        The layout, or None if the file has no token.

    Raises:
        GraphNerError: The token column or the tag column is missing or ambiguous.
    """
    data_rows = [row for row in rows if row.cells and not row.is_comment] or [
        row for row in rows if row.text[:1] == "#" and row.cells[1:] and parse_tag(row.cells[-1])
    ]
    header = _find_header(data_rows, source)
    if header:
        data_rows = [
            row for row in data_rows if row.line > header.line and row.cells != header.cells
        ]
        for row in data_rows:
            row.cells.extend([""] * (len(header.cells) - len(row.cells)))
    if not data_rows:
        return None
    _remove_entity_attributes(data_rows)
    width = _find_width(data_rows, source)
    columns = list(zip(*(row.cells for row in data_rows if len(row.cells) == width), strict=True))
    names = header.cells if header else parse_declared_columns(rows[0].text)
    names = names if len(names) == width else []
    token_column, tag_column = select_columns(columns, names, source, data_rows[0].line)
    extra_columns = {
        index: columns[index] for index in range(width) if index not in (token_column, tag_column)
    }
    sentence_columns, document_columns, named_index_columns = (
        [index for index in find_columns(pattern, names) if index in extra_columns]
        for pattern in (SENTENCE_NAME, DOCUMENT_NAME, TOKEN_INDEX_NAME)
    )
    inferred_group_columns = [
        index
        for index, column in extra_columns.items()
        if _is_group_column(column, index < token_column, bool(names))
        and ((index == 0 and not names) or _agrees_with_blank_lines(index, data_rows, rows))
    ]
    boundary_columns = {*inferred_group_columns, *sentence_columns}
    index_columns = [
        index
        for index, column in extra_columns.items()
        if (index < token_column or index in named_index_columns) and index not in boundary_columns
        if is_index_column(column) or (index == 0 and all(map(str.isdecimal, column)))
    ]
    flag_columns = (
        index
        for index in extra_columns
        if END_OF_SENTENCE in "|".join(extra_columns[index]).lower()
    )
    return Layout(
        width=width,
        token_column=token_column,
        tag_column=tag_column,
        header=header,
        tag_values=frozenset(columns[tag_column]),
        has_sentence_rows=is_tag_sequence_column(columns[tag_column]),
        ignores_blank_lines=bool(sentence_columns),
        group_columns=(*document_columns, *(sentence_columns or inferred_group_columns)),
        index_columns=tuple(index_columns),
        repeat_starts_sentence=bool(index_columns)
        and all(row.cells for row in rows[data_rows[0].line : data_rows[-1].line])
        and all(_repeats_only_first_index(columns[index]) for index in index_columns),
        document_column=next(iter(document_columns), None),
        flag_column=next(flag_columns, None),
    )


def _find_header(data_rows: Sequence[Row], source: Source) -> Row | None:
    first_rows = data_rows[:MAX_TITLE_LINES]
    untagged_rows = list(takewhile(lambda row: not any(map(parse_tag, row.cells[1:])), first_rows))
    header = next((row for row in untagged_rows if is_header(row.cells)), None)
    if (
        header
        or not untagged_rows
        or len(data_rows) < 2
        or not _has_nonstandard_header(data_rows, source)
    ):
        return header
    source.diagnostics.add(
        "first rows without a tag, read as the header", source.format_location(data_rows[0].line)
    )
    return data_rows[0]


def _has_nonstandard_header(data_rows: Sequence[Row], source: Source) -> bool:
    """Return whether the first row is a header with names that `is_header` does not match."""
    names = data_rows[0].cells
    rows = [row.cells for row in data_rows[1:] if len(row.cells) == len(names)]
    if len(names) < 2 or not rows or any(map(parse_tag, names)):
        return False
    columns = list(zip(*rows, strict=True))
    tag_columns = [
        index for index, column in enumerate(columns) if has_entity_tags(Counter(column))
    ]
    if not tag_columns or any(names[index] in columns[index] for index in tag_columns):
        return False
    if any(TAG_NAME.fullmatch(names[index]) for index in tag_columns):
        return True
    # Without prefixes, any name could be the type of the first token.
    name, tags = names[tag_columns[0]], set(columns[tag_columns[0]])
    if not any(tag[:2] in ("B-", "I-", "S-") for tag in tags):
        return False
    if names[-2:] in (["0", "1"], ["1", "2"]):  # the default names of pandas
        return True
    is_malformed_tag = not name[:1].isalpha() or any(
        label in name for label in get_entity_types(tags)
    )
    return not is_malformed_tag and (
        bool(find_columns(TOKEN_NAME, names))
        or (is_id_column(columns[0]) and not any(map(str.isdecimal, names[0])))
        or source.path.suffix.lower() == ".csv"
        or source.options.token_column is not None
    )


def _remove_entity_attributes(data_rows: Sequence[Row]) -> None:
    """Remove the tab-separated cells that follow entity tags but never `O`, as in MultiNERD."""
    width = min(len(row.cells) for row in data_rows)
    long_rows = [row for row in data_rows if len(row.cells) > width]
    if (
        long_rows
        and width > 1
        and all(parse_tag(row.cells[-1]) for row in data_rows if len(row.cells) == width)
        and all(
            "\t" in row.text
            and row.cells[width - 1][:2] in ("B-", "I-", "E-", "S-")
            and not parse_tag(row.cells[width])
            for row in long_rows
        )
    ):
        for row in long_rows:
            del row.cells[width:]


def _find_width(data_rows: Sequence[Row], source: Source) -> int:
    widths = Counter(len(row.cells) for row in data_rows if len(row.cells) > 1)
    if not widths:
        raise source.create_error(
            data_rows[0].line, "only one column. Each row needs a token and its tag"
        )
    # On a tie, prefer the width of the rows that end in a tag: those are complete.
    tagged_widths = Counter(len(row.cells) for row in data_rows if parse_tag(row.cells[-1]))
    return max(widths, key=lambda width: (widths[width], tagged_widths[width], width))


def _repeats_only_first_index(column: Column) -> bool:
    """Return whether `column` counts up, and no value but its first follows itself."""
    repeated_values = {value for previous, value in pairwise(column) if value == previous}
    return len(set(column)) > 1 and repeated_values <= {column[0]}


def _is_group_column(column: Column, precedes_tokens: bool, has_name: bool) -> bool:
    """Return whether `column` identifies the sentence or document of each row."""
    is_sparse_note = column[0] in PLACEHOLDERS and column[-1] in PLACEHOLDERS
    if is_sparse_note or not has_repeats(column):
        return False
    if is_contiguous(column):
        values = set(column)
        if precedes_tokens:
            return not is_pos_column(column) and not is_tag_column(column)
        # Features follow the token, and may repeat too.
        is_identifier = is_id_column(column) or is_text_column(column)
        is_label = is_pos_column(column) or any(map(parse_tag, values)) or values & PLACEHOLDERS
        return 1 < len(values) < len(column) / 2 + 1 and (
            is_identifier or (has_name and not is_label)
        )
    if not precedes_tokens:
        return False
    repeat_count = sum(value in ("", previous) for previous, value in pairwise(column))
    return 2 * repeat_count > len(column) and (is_id_column(column) or is_text_column(column))


def _agrees_with_blank_lines(index: int, data_rows: Sequence[Row], rows: Sequence[Row]) -> bool:
    """Return False if blank lines end the sentences and column `index` is, e.g., a page number."""
    blank_lines = {row.line for row in rows if not row.cells}
    changes = [
        previous.cells[index : index + 1] != row.cells[index : index + 1]
        for previous, row in pairwise(data_rows)
        if previous.line + 1 in blank_lines
    ]
    value_count = len({row.cells[index] for row in data_rows if len(row.cells) > index})
    return len(changes) < value_count - 1 or 2 * sum(changes) > len(changes) or not changes
