"""The column format of CoNLL-2012. `ontonotes.py` selects the files of a directory."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from sys import intern
from typing import NamedTuple

from graph_ner.corpora.readers.file_sample import FileSample
from graph_ner.corpora.readers.tags import parse_tag
from graph_ner.corpora.source import Source, add_error_location, unescape_tokens
from graph_ner.errors import GraphNerError
from graph_ner.limits import check_sentence_length
from graph_ner.sentence import Sentence
from graph_ner.spans import Span, sort_spans
from graph_ner.trees.brackets import read_tree
from graph_ner.trees.tree import Tree

MIN_COLUMN_COUNT = 12
WORD_PLACEHOLDER = "[WORD]"
FILE_NAME = re.compile(r"(?P<stem>[^.].*)\.(v\d+_)?(?P<kind>gold|auto)_(conll|skel)")

_ENTITY_BIT = re.compile(r"((?:\([^()*]+)*+)\*?(\)*)")


class SentenceColumns(NamedTuple):
    """The columns of one sentence, which starts at `line`. Each tuple has one item per word."""

    line: int
    document: str
    words: tuple[str, ...]
    tags: tuple[str, ...]
    """Part-of-speech tags."""
    parse_bits: tuple[str, ...]
    """Column 6: the tree's brackets, with `*` for the word."""
    entity_bits: tuple[str, ...]
    """Column 11: the entities' brackets."""


def is_conll2012(sample: FileSample) -> bool:
    """Return whether `sample` has the file name or the first line of a CoNLL-2012 file.

    A `--tag-column` that selects a column of entity tags overrides both.
    """
    if not sample.rows:
        return False
    cells, tag_column = sample.rows[0].split(), sample.source.options.tag_column
    if tag_column and any(map(parse_tag, cells[tag_column - 1 : tag_column])):
        return False
    has_header = sample.lines[0].startswith("#begin document") and len(cells) >= MIN_COLUMN_COUNT
    return has_header or FILE_NAME.fullmatch(sample.source.path.name) is not None


def read_sentence_columns(source: Source) -> Iterator[SentenceColumns]:
    """Yield the unparsed columns of each sentence in `source`.

    Raises:
        GraphNerError: A row has fewer than `MIN_COLUMN_COUNT` columns, or a sentence is too long.
    """
    rows: list[list[str]] = []
    first_line = 0
    for line_number, line in source.read_lines_with_final_break():
        row = line.split(None, MIN_COLUMN_COUNT - 1)
        if row and line[0] != "#":
            if len(row) < MIN_COLUMN_COUNT:
                cause = f"{len(row)} columns, where CoNLL-2012 has at least {MIN_COLUMN_COUNT}"
                raise source.create_error(line_number, cause)
            first_line = first_line if rows else line_number
            rows.append(row)
        elif rows:
            check_sentence_length(len(rows), source.format_location(first_line))
            document_names, part_numbers, _, words, tags, parse_bits, *_, entity_bits, _ = zip(
                *rows, strict=True
            )
            yield SentenceColumns(
                first_line,
                f"{document_names[0]}#{part_numbers[0]}",
                words,
                tags,
                parse_bits,
                entity_bits,
            )
            rows = []


def read_conll2012(gold: Source, auto: Source | None = None) -> Iterator[Sentence]:
    """Yield the sentences of one CoNLL-2012 file.

    Args:
        gold: The gold file, which supplies the entities.
        auto: The matching auto file, which then supplies the trees and part-of-speech tags. Its
            entities are a tagger's predictions, and are never read.

    Raises:
        GraphNerError: A file is malformed, or the two differ in sentence or token count.
    """
    if auto is None:
        yield from (
            _build_sentence(rows, gold, _parse_tree(rows, gold))
            for rows in read_sentence_columns(gold)
        )
        return
    for rows, auto_rows in zip_longest(read_sentence_columns(gold), read_sentence_columns(auto)):
        if rows is None or auto_rows is None:
            raise GraphNerError(f"{auto.path} and {gold.path} differ in their number of sentences")
        if len(auto_rows.words) != len(rows.words):
            gold_location = gold.format_location(rows.line)
            cause = f"{len(auto_rows.words)} tokens, but {gold_location} has {len(rows.words)}"
            raise auto.create_error(auto_rows.line, cause)
        sentence = _build_sentence(rows, gold, _parse_tree(auto_rows, auto))
        if rows.words[0] == WORD_PLACEHOLDER != auto_rows.words[0]:
            sentence = replace(sentence, tokens=unescape_tokens(auto_rows.words))
        yield sentence


def _build_sentence(rows: SentenceColumns, source: Source, tree: Tree) -> Sentence:
    entities, origin = _parse_entities(rows, source), source.format_location(rows.line)
    return Sentence(
        unescape_tokens(rows.words), entities, tree, intern(rows.document), origin=origin
    )


def _parse_tree(rows: SentenceColumns, source: Source) -> Tree:
    with add_error_location(source.format_location(rows.line)):
        if not all(bit.count("*") == 1 for bit in set(rows.parse_bits)):
            raise GraphNerError("each parse bit (column 6) of a sentence must hold one *")
        leaves, tree = read_tree("".join(rows.parse_bits).replace("*", "(T w)"))
        if len(leaves) != len(rows.words):
            raise GraphNerError("the parse bits (column 6) do not give one leaf to each word")
    return Tree(tuple(map(intern, rows.tags)), tree.phrases)


def _parse_entities(rows: SentenceColumns, source: Source) -> tuple[Span, ...]:
    entities, open_entities = [], []
    for index, bit in enumerate(rows.entity_bits):
        if bit in ("*", "-"):
            continue
        match = _ENTITY_BIT.fullmatch(bit)
        if not match:
            raise source.create_error(
                rows.line + index, f"{bit[:40]!r} in column 11 is not an entity bracket"
            )
        open_entities += [(index, intern(label)) for label in match[1].split("(")[1:]]
        for _ in match[2]:
            if not open_entities:
                raise source.create_error(
                    rows.line + index, "an entity is closed, but none is open"
                )
            start, label = open_entities.pop()
            entities.append(Span(start, index + 1, label))
    if open_entities:
        raise source.create_error(
            rows.line + open_entities[0][0], "this entity is not closed in its sentence"
        )
    return tuple(sort_spans(dict.fromkeys(entities)))
