"""Column files: one token and its tag per line, and a blank line after each sentence."""

import re
from collections.abc import Iterator, Mapping, Sequence

from graph_ner.corpora.readers.columns.blocks import Block, split_blocks
from graph_ner.corpora.readers.columns.layout import Layout, find_layout
from graph_ner.corpora.readers.columns.table import Row, read_table
from graph_ner.corpora.readers.multiword import apply_multiword_tags
from graph_ner.corpora.readers.tag_notations import (
    PLACEHOLDERS,
    build_tag_map,
    describe_invalid_tag,
)
from graph_ner.corpora.readers.tags import OUTSIDE, parse_tag, spans_to_tags, tags_to_spans
from graph_ner.corpora.source import Source, unescape_tokens
from graph_ner.limits import check_sentence_length
from graph_ner.sentence import Sentence
from graph_ner.spans import Span

SAMPLE_SENTENCES = 200

_LANGUAGE_PREFIX = re.compile(r"^([a-z]{2,3}(-[a-z]{1,9}){0,2}|simple):(?!//)")
_POSITION_SUFFIX = re.compile(r"(?<=^.)[0-9]{1,2}$")
_UNSAFE_CHARACTERS = re.compile(r"[\t\n\r\0\ud800-\udfff]")


def read_columns(source: Source) -> Iterator[Sentence]:
    """Read a column file.

    Args:
        source: The file and its options.

    Yields:
        The sentences, without trees.

    Raises:
        GraphNerError: A row or tag is invalid, or the layout is ambiguous.
    """
    rows = read_table(source)
    layout = find_layout(rows, source)
    if layout is None:
        return
    blocks = list(split_blocks(rows, layout, source))
    tag_map = _build_checked_tag_map(blocks, layout, source)
    if blocks and layout.header is None and source.options.tag_column is None:
        _check_first_row(rows, blocks, tag_map, layout, source)
    has_language_prefix = _has_language_prefix(blocks)
    if has_language_prefix:
        note = "files with a language prefix such as en: on the tokens, read without it"
        source.diagnostics.add(note, str(source.path))
    has_positions = _has_position_suffix(blocks)
    if has_positions:
        note = "files with a position digit after each character, read without it"
        source.diagnostics.add(note, str(source.path))
    for block in blocks:
        origin = source.format_location(block.lines[0])
        check_sentence_length(len(block.tokens), origin)
        raw_tokens = block.tokens
        if has_language_prefix:
            raw_tokens = [_LANGUAGE_PREFIX.sub("", token) for token in raw_tokens]
        if has_positions:
            raw_tokens = [_POSITION_SUFFIX.sub("", token) for token in raw_tokens]
        for line, token in zip(block.lines, raw_tokens, strict=True):
            if not token.strip():
                source.diagnostics.add(
                    "rows with a tag but a blank token, read as a space",
                    source.format_location(line),
                )
        tags = [tag_map[tag] for tag in block.tags]
        multiword_tags = [
            (start, end, line, tag_map[tag])
            for start, end, line, tag in block.multiword_tags
            if tag not in PLACEHOLDERS
        ]
        apply_multiword_tags(tags, multiword_tags, source)
        tokens = unescape_tokens([token or " " for token in raw_tokens])
        yield Sentence(tokens, tuple(tags_to_spans(tags)), document=block.document, origin=origin)


def _build_checked_tag_map(
    blocks: Sequence[Block], layout: Layout, source: Source
) -> Mapping[str, str]:
    """Map each value of the tag column to a valid tag, or raise at the first invalid one."""
    first_lines: dict[str, int] = {}
    for block in reversed(blocks):
        first_lines.update(
            (tag, line) for *_, line, tag in block.multiword_tags if tag not in PLACEHOLDERS
        )
        first_lines.update(zip(reversed(block.tags), reversed(block.lines), strict=True))
    tag_map = build_tag_map(first_lines, source)
    has_types = any(len(tag) > 1 and parse_tag(tag) for tag in tag_map.values())
    invalid_tags = [
        (first_lines[value], tag)
        for value, tag in tag_map.items()
        if parse_tag(tag) is None or (has_types and len(tag) == 1 and tag not in "Oo")
    ]
    if invalid_tags:
        line, tag = min(invalid_tags)
        cause = describe_invalid_tag(tag, source)
        if layout.width > 2 and tag:
            cause += f". If column {layout.tag_column + 1} is not the tag column, give --tag-column"
        raise source.create_error(line, cause)
    return tag_map


def _check_first_row(
    rows: Sequence[Row],
    blocks: Sequence[Block],
    tag_map: Mapping[str, str],
    layout: Layout,
    source: Source,
) -> None:
    """Raise if the first row may be a title: without tag prefixes, any word is a valid type."""
    line, value = blocks[0].lines[0], blocks[0].tags[0]
    if tag_map[value] != f"I-{value}" or sum(block.tags.count(value) for block in blocks) > 1:
        return
    text = next(row.text for row in rows if row.line == line).strip()
    types = [tag for tag in tag_map if tag not in (value, OUTSIDE)]
    is_isolated = len(blocks[0].lines) == 1
    lacks_tab = "\t" not in text and 2 * sum("\t" in row.text for row in rows) > len(rows)
    differs_in_case = bool(types) and any(
        all(map(has_case, types)) and not has_case(value) for has_case in (str.isupper, str.islower)
    )
    if is_isolated or lacks_tab or differs_in_case:
        raise source.create_error(
            line,
            f"{text[:60]!r} may be a title or a header: no other row has the type {value[:40]!r}. "
            f"Delete the line, or give --tag-column {layout.tag_column + 1} to read it as a token",
        )


def _has_language_prefix(blocks: Sequence[Block]) -> bool:
    """Return whether the tokens have WikiANN's notation, `en:Ada`."""
    raw_tokens = [token for block in blocks for token in block.tokens]
    prefixed_count = sum(
        bool(_LANGUAGE_PREFIX.match(token)) for token in raw_tokens if ":" in token
    )
    return prefixed_count > max(1, 0.8 * len(raw_tokens))


def _has_position_suffix(blocks: Sequence[Block]) -> bool:
    """Return whether each token is a character and its index in the word, as in Weibo NER."""
    raw_tokens = [token for block in blocks[:SAMPLE_SENTENCES] for token in block.tokens]
    matches = list(filter(_POSITION_SUFFIX.search, raw_tokens))
    return len(matches) > max(1, 0.8 * len(raw_tokens)) and not all(map(str.isascii, matches))


def format_columns(tokens: Sequence[str], spans: Sequence[Span]) -> str:
    """Return one sentence as tab-separated BIO2 rows, followed by a blank line.

    Args:
        tokens: The tokens. Tabs, line breaks, NULs and surrogates are replaced by spaces.
        spans: The entities. Of nested spans, only the outermost is written.
    """
    rows = zip(tokens, spans_to_tags(len(tokens), spans), strict=True)
    return (
        "".join("\t".join(_UNSAFE_CHARACTERS.sub(" ", cell) for cell in row) + "\n" for row in rows)
        + "\n"
    )
