"""Patterns for the column names in a header row."""

import re
from collections.abc import Sequence

from graph_ner.corpora.readers.tags import parse_tag

_ID = r"[ _.-]*(#|ids?|idx|index|ix|n[or]?\.?|num|number)"

TOKEN_NAME = re.compile(r"(word|tok(en)?|form)s?([ _-]?(text|form))?", re.IGNORECASE)
TEXT_NAME = re.compile(r"(text|sentence)s?|text_a", re.IGNORECASE)
TAG_NAME = re.compile(
    r"(ner?|bio(2|es)?|iob(2|es)?|bilou|entity|entities|gold|word|token)?[ _-]?(tag|label)s?"
    r"|ner?|bio(2|es)?|iob(2|es)?|bilou|entity|entities|ne-[\w-]+",
    re.IGNORECASE,
)
ENTITY_NAME = re.compile(r"(.*[ _:-])?(ner?|entity|entities)([ _:-].*)?", re.IGNORECASE)
ANNOTATION_NAME = re.compile(r"misc|nel?(-[\w-]+)?", re.IGNORECASE)
"""HIPE's flag, entity and entity-link columns, which never hold the tokens."""
SENTENCE_NAME = re.compile(rf"((id|n|num)[ _-])?sent(ence)?({_ID})?|s_?id", re.IGNORECASE)
DOCUMENT_NAME = re.compile(rf"(doc(ument)?|article|file)({_ID}|[ _-]?name)?", re.IGNORECASE)
TOKEN_INDEX_NAME = re.compile(rf"(word|tok(en)?){_ID}|id|idx|index|position", re.IGNORECASE)


def find_columns(pattern: re.Pattern[str], names: Sequence[str]) -> list[int]:
    """Return the indices of the `names` that match `pattern` in full."""
    return [index for index, name in enumerate(names) if pattern.fullmatch(name)]


def is_header(cells: Sequence[str]) -> bool:
    """Return whether `cells` name a token column and a tag column, and contain no tag."""
    return (
        bool(find_columns(TOKEN_NAME, cells) or find_columns(TEXT_NAME, cells))
        and bool(find_columns(TAG_NAME, cells))
        and not any(map(parse_tag, cells))
    )


def parse_declared_columns(line: str) -> list[str]:
    """Return the names in `line` if it is a CoNLL-U Plus `# global.columns` comment, else []."""
    key, _, value = line.partition("=")
    return value.split() if key.lstrip("\ufeff# ").rstrip() == "global.columns" else []
