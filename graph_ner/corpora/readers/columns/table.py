"""Splitting of a column file into rows and cells."""

import csv
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graph_ner.corpora.readers.columns.names import is_header
from graph_ner.corpora.readers.tags import parse_tag
from graph_ner.corpora.source import Source

DOCUMENT_START = "-DOCSTART-"
LABEL_STUDIO_FILLER = " -X- _ "

_ARRAY_CONTINUATION = re.compile(r" +['\"\d]")
_QUOTED_CELL = re.compile(r'"([^"]|"")++"')


class Row(NamedTuple):
    """One line of the file: its number from 1, its text and its cells."""

    line: int
    text: str
    cells: list[str]
    """Empty for a blank line."""

    @property
    def is_comment(self) -> bool:
        """Whether the line starts like a comment. It may still be a token, as `#Oslo B-LOC` is."""
        return self.text.lstrip(' "').startswith(("#", DOCUMENT_START))


def read_table(source: Source) -> list[Row]:
    """Return every line of `source` as a row, split at the detected separator.

    Raises:
        GraphNerError: A line of a comma- or semicolon-separated file is not valid CSV.
    """
    rows = [
        Row(line_number, line.replace("\ufeff", ""), [])
        for line_number, line in source.read_lines()
    ]
    if any("\x02O" in row.text for row in rows):  # PaddleNLP's separator of tokens and of tags
        rows = [row._replace(text=row.text.replace("\x02", " ")) for row in rows]
    if any('"[' in row.text for row in rows):
        rows = list(_join_wrapped_arrays(rows))
    non_blank_rows = [row for row in rows if row.text.strip(" \t")]
    lines = [row.text.strip(" \t") for row in non_blank_rows if not row.is_comment] or [
        row.text for row in non_blank_rows
    ]
    separator = _detect_separator(lines)
    # If the tab count varies between rows, consecutive tabs are alignment, not empty cells.
    is_aligned = (
        len({row.text.count("\t") for row in non_blank_rows if not row.is_comment} - {0}) > 1
    )
    for row in non_blank_rows:
        line = re.sub("\t+", "\t", row.text) if is_aligned and "\t\t" in row.text else row.text
        try:
            row.cells.extend(_split_cells(line, separator))
        except csv.Error as error:
            raise source.create_error(row.line, f"not valid CSV: {error}") from None
    if separator not in ",;":
        _unquote_cells(non_blank_rows)
    return rows


def _join_wrapped_arrays(rows: Sequence[Row]) -> Iterator[Row]:
    """Join the lines of a quoted cell that holds a NumPy array, which wraps with an indent."""
    index = 0
    while index < len(rows):
        row = rows[index]
        parts, quote_count = [row.text], row.text.count('"') if '"[' in row.text else 0
        index += 1
        while quote_count % 2 and index < len(rows) and _ARRAY_CONTINUATION.match(rows[index].text):
            parts.append(rows[index].text)
            quote_count += parts[-1].count('"')
            index += 1
        yield Row(row.line, "".join(parts), [])


def _detect_separator(lines: Sequence[str]) -> str:
    """Return a tab if half of `lines` have one, else the CSV delimiter, else a space."""
    if 2 * sum("\t" in line for line in lines) >= len(lines):
        return "\t"
    for delimiter in ",;":
        if (
            is_header([cell.strip(' "') for cell in lines[0].split(delimiter)])
            and delimiter in lines[-1]
        ):
            return delimiter
    counts = {delimiter: sum(delimiter in line for line in lines) for delimiter in ";,"}
    delimiter = max(counts, key=counts.__getitem__)
    tagged_count = sum(" " in line and bool(parse_tag(line.rpartition(" ")[2])) for line in lines)
    spaced_count = sum(f"{delimiter} " in line[1:] for line in lines)
    is_csv = 2 * counts[delimiter] > len(lines) and (
        2 * tagged_count <= len(lines) or spaced_count == len(lines)
    )
    return delimiter if is_csv else " "


def _split_cells(line: str, separator: str) -> list[str]:
    if separator in ",;":
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    elif separator == "\t" and "\t" in line.rstrip(" \t"):
        cells = line.split("\t")
    elif LABEL_STUDIO_FILLER in line:  # the token and the type may contain spaces
        token, _, tag = line.rpartition(LABEL_STUDIO_FILLER)
        cells = [token, *LABEL_STUDIO_FILLER.split(), tag.strip("\t")]
    else:  # split at spaces and tabs only: other whitespace, such as U+00A0, may be a token
        cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
        if len(cells) == 1 and line[0] == " " and parse_tag(cells[0]):
            cells.insert(0, "")
    cells = [cell.strip(" ") for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unquote_cells(rows: Sequence[Row]) -> None:
    """Undo a spreadsheet's quoting, if every quotation mark in the file is part of it."""
    quoted_cells = [
        (row, index)
        for row in rows
        if '"' in row.text
        for index, cell in enumerate(row.cells)
        if '"' in cell
    ]
    if all(_QUOTED_CELL.fullmatch(row.cells[index]) for row, index in quoted_cells) and any(
        '""' in row.cells[index] or index == len(row.cells) - 1 for row, index in quoted_cells
    ):
        for row, index in quoted_cells:
            row.cells[index] = row.cells[index][1:-1].replace('""', '"')
