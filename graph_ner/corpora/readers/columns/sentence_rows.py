"""Tables with one sentence per row, whose cells hold sequences of tokens and tags."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

from graph_ner.corpora.readers.columns.table import Row
from graph_ner.corpora.readers.tags import parse_tag
from graph_ner.corpora.source import Source

SAMPLE_ROWS = 200

_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(rf"{_STRING}|[0-9]++")
_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM.pattern})[,\s]*+)*+\]")


def split_tags(cell: str) -> list[str]:
    """Split `cell`: a list literal, or tags separated by spaces or commas."""
    return _parse_list(cell) if _LIST.fullmatch(cell) else cell.replace(",", " ").split()


def is_tag_sequence_column(column: Sequence[str]) -> bool:
    """Return whether most cells of `column` hold a list of tags, or several tags."""
    sample = column[:SAMPLE_ROWS]
    return 2 * sum(map(_is_tag_sequence, sample)) > len(sample)


def split_sentence_row(
    row: Row, token_column: int, tag_column: int, source: Source
) -> list[tuple[str, str]]:
    """Pair the tokens of a row with its tags.

    Args:
        row: The row of one sentence.
        token_column: The index of the token column: a list literal or space-separated tokens.
        tag_column: The index of the tag column.
        source: The file, for errors.

    Raises:
        GraphNerError: The token count differs from the tag count.
    """
    cell, tags = row.cells[token_column], split_tags(row.cells[tag_column])
    tokens = _parse_list(cell) if _LIST.fullmatch(cell) else list(filter(None, cell.split(" ")))
    if len(tokens) != len(tags):
        raise source.create_error(
            row.line,
            f"{len(tokens)} tokens in column {token_column + 1}, "
            f"but {len(tags)} tags in column {tag_column + 1}. "
            "If another column holds the tokens, choose it with --token-column",
        )
    return list(zip(tokens, tags, strict=True))


def _is_tag_sequence(cell: str) -> bool:
    tags = split_tags(cell)
    if len(tags) < 2 and not _LIST.fullmatch(cell):
        return False
    if all(map(str.isdecimal, tags)):
        return cell[0] == "[" or " " in cell
    return 2 * sum(parse_tag(tag) is not None and tag[0].isupper() for tag in tags) > len(tags)


def _parse_list(cell: str) -> list[str]:
    """Parse item by item: NumPy writes no commas, and Python would concatenate its strings."""
    return [_parse_string(item) if item[0] in "'\"" else item for item in _ITEM.findall(cell)]


def _parse_string(literal: str) -> str:
    if "\\" not in literal:
        return literal[1:-1]
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        return str(json.loads(literal) if literal[0] == '"' else ast.literal_eval(literal))
    return literal[1:-1]
