"""CoNLL-U and CoNLL-U Plus, with their dependency trees projected to constituents."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from graph_ner.corpora.readers.columns.names import parse_declared_columns
from graph_ner.corpora.readers.columns.selection import get_column_option
from graph_ner.corpora.readers.conllu.entities import EntityLayers
from graph_ner.corpora.readers.conllu.layers import STANDARD_COLUMNS, WordRow
from graph_ner.corpora.readers.file_sample import FileSample
from graph_ner.corpora.readers.multiword import EMPTY_NODE_INDEX, INDEX_RANGE
from graph_ner.corpora.readers.tags import parse_tag
from graph_ner.corpora.source import Source, add_error_location, unescape_tokens
from graph_ner.errors import GraphNerError
from graph_ner.limits import check_sentence_length
from graph_ner.sentence import Sentence, find_token_offsets
from graph_ner.trees.dependencies import project_dependencies
from graph_ner.trees.tree import Tree

STANDARD_COLUMN_COUNT = len(STANDARD_COLUMNS)
EMPTY = "_"
SAMPLE_ROWS = 100

_HEAD = re.compile(r"[0-9]{1,9}")
_ENTITY_FIELD = re.compile(r"=([BISU]-|\()")


@dataclass
class _Block:
    rows: list[WordRow] = field(default_factory=list)
    """Words, multiword tokens and empty nodes."""
    words: list[WordRow] = field(default_factory=list)
    text: str | None = None
    document: str | None = None
    bracket_fields: list[str] | None = None


def read_conllu(source: Source) -> Iterator[Sentence]:
    """Read a CoNLL-U or CoNLL-U Plus file.

    Args:
        source: The file and its options.

    Yields:
        The sentences, with trees where HEAD is filled in.

    Raises:
        GraphNerError: The file is malformed, or its entity layer is ambiguous.
    """
    names, blocks = _read_blocks(source)
    if not blocks:
        return
    layers = EntityLayers([block.rows for block in blocks], names, source)
    token_column = get_column_option(source, "token", len(names))
    for index, block in enumerate(blocks):
        origin = source.format_location(block.words[0].line)
        values = list(zip(*[word.cells for word in block.words], strict=True))
        columns = dict(zip(names, values, strict=True))
        tokens = columns["FORM"] if token_column is None else values[token_column]
        # Contractions such as French "du" are split into words that do not occur in the text.
        matches_text = block.text is not None and find_token_offsets(block.text, tokens) is not None
        entities = layers.read_entities(index, len(tokens), block.bracket_fields)
        with add_error_location(origin):
            tree = _build_tree(columns)
        yield Sentence(
            tokens if matches_text else unescape_tokens(tokens),
            source.diagnostics.deduplicate(entities, origin),
            tree,
            block.document,
            text=block.text if matches_text else None,
            origin=origin,
        )


def _read_blocks(source: Source) -> tuple[list[str], list[_Block]]:
    """Return the column names and the rows of each sentence."""
    names: list[str] = []
    blocks, block = [], _Block()
    for line_number, line in source.read_lines_with_final_break():
        line = line.removeprefix("\ufeff")  # from concatenated files
        if line.startswith("#"):
            key, _, value = (part.strip() for part in line[1:].partition("="))
            if key in ("newdoc", "newdoc id", "newdoc_id"):
                block.document = value or f"{source.path.name}:{line_number}"
            elif key == "global.Entity":
                block.bracket_fields = value.split("-")
            elif key == "text":
                block.text = value
            elif key == "global.columns":
                declared_names = value.upper().split()
                if declared_names != (names or declared_names) or not {"ID", "FORM"} <= set(
                    declared_names
                ):
                    cause = "global.columns must include ID and FORM, and be the same throughout"
                    raise source.create_error(line_number, cause)
                names = declared_names
        elif line.strip():
            cells = _split_cells(line)
            if not names:
                extra_numbers = (
                    range(STANDARD_COLUMN_COUNT + 1, len(cells) + 1) if "\t" in line else ()
                )
                names = [*STANDARD_COLUMNS, *map(str, extra_numbers)]
            _add_row(block, line_number, cells, names, source)
        elif block.words:
            check_sentence_length(len(block.words), source.format_location(block.words[0].line))
            blocks.append(block)
            block = _Block(document=block.document, bracket_fields=block.bracket_fields)
    return names, blocks


def _split_cells(line: str) -> list[str]:
    line = line.strip()
    return line.split("\t" if "\t" in line else None)


def _add_row(block: _Block, line: int, cells: list[str], names: list[str], source: Source) -> None:
    if len(cells) != len(names):
        raise source.create_error(
            line, f"{len(cells)} columns, where this CoNLL-U file has {len(names)}"
        )
    index, word_count = cells[names.index("ID")], len(block.words)
    if index == str(word_count + 1):
        row = WordRow(word_count, word_count + 1, line, cells)
        block.words.append(row)
    elif match := INDEX_RANGE.fullmatch(index):
        row = WordRow(int(match[1]) - 1, int(match[2]), line, cells)
    elif EMPTY_NODE_INDEX.fullmatch(index):
        row = WordRow(word_count, word_count, line, cells)
    else:
        cause = f"word {index[:20]!r} is out of sequence: expected ID {word_count + 1}"
        raise source.create_error(line, f"{cause}. Is a row or a blank line missing?")
    block.rows.append(row)


def _build_tree(columns: Mapping[str, Sequence[str]]) -> Tree | None:
    heads = columns.get("HEAD", ())
    if all(head == EMPTY for head in heads):
        return None
    for index, head in enumerate(heads, 1):
        if not _HEAD.fullmatch(head) or int(head) == index:
            raise GraphNerError(
                f"the head of word {index}, {head[:20]!r}, is not the ID of another word"
            )
    empty_column = [EMPTY] * len(heads)
    tags = zip(columns.get("UPOS", empty_column), columns.get("XPOS", empty_column), strict=True)
    return project_dependencies(
        [upos if xpos == EMPTY else xpos for upos, xpos in tags],
        [int(head) - 1 for head in heads],
        list(columns.get("DEPREL", empty_column)),
    )


def is_conllu(sample: FileSample) -> bool:
    """Return whether `sample` is CoNLL-U or CoNLL-U Plus, rather than another column file."""
    if not sample.rows:
        return False
    rows = [_split_cells(line) for line in sample.rows[:SAMPLE_ROWS]]
    cells, options = rows[0], sample.source.options
    ends_in_tag = parse_tag(cells[-1]) is not None
    if ends_in_tag and options.preprocessing_version == 1:
        return False  # version 1 runs were trained without the file's trees
    comments = takewhile(lambda line: line.startswith("#"), sample.lines)
    if declared_names := next(filter(None, map(parse_declared_columns, comments)), None):
        return {"ID", "FORM"} <= {name.upper() for name in declared_names}
    if any(
        len(row) >= STANDARD_COLUMN_COUNT and parse_tag(row[STANDARD_COLUMNS.index("HEAD")])
        for row in rows
    ):
        return False
    starts_with_word_id = (
        len(cells) >= STANDARD_COLUMN_COUNT and re.fullmatch(r"1|1-\d+|0\.1", cells[0]) is not None
    )
    has_explicit_column = (
        options.tag_column not in (None, STANDARD_COLUMN_COUNT) or options.token_column
    )
    if sample.suffix == ".conllu":
        is_table = len(cells) < STANDARD_COLUMN_COUNT and any(parse_tag(cell) for cell in cells[2:])
        return starts_with_word_id or not (ends_in_tag or is_table or has_explicit_column)
    if len(cells) == STANDARD_COLUMN_COUNT:
        has_misc = cells[-1] == EMPTY or any("=" in row[-1] for row in rows)
    else:
        has_misc = any(
            _ENTITY_FIELD.search(cell) for row in rows for cell in row[STANDARD_COLUMN_COUNT - 1 :]
        )
    return starts_with_word_id and has_misc and not has_explicit_column
