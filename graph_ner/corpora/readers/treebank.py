"""Files of bracketed trees, as treebanks and parsers write them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import NoReturn

from graph_ner.corpora.readers.file_sample import FileSample
from graph_ner.corpora.readers.tags import parse_tag
from graph_ner.corpora.source import Source, add_error_location, format_excerpt
from graph_ner.errors import GraphNerError
from graph_ner.limits import MAX_LINE_CHARACTERS
from graph_ner.sentence import Sentence
from graph_ner.trees.brackets import escape_token, read_tree
from graph_ner.trees.tree import Tree

_TREE_START = re.compile(r"\s*\(\s*[^\s()]*\s*\([^\s()]")


def is_treebank(sample: FileSample) -> bool:
    """Return whether `sample` starts with a bracketed tree, and not with a tagged `(` token."""
    starts_with_tree = _TREE_START.match(" ".join(sample.rows[:2])) is not None
    return starts_with_tree and parse_tag(sample.rows[0].split()[-1]) is None


def reject_treebank(source: Source) -> NoReturn:
    """Raise `GraphNerError` for `source`, a tree file that was passed as a corpus."""
    raise GraphNerError(
        f"{source.path}: trees hold no entities. Pass the entity file, and give the tree file "
        "the same directory and stem, such as train.trees for train.conll"
    )


def _split_trees(source: Source) -> Iterator[tuple[int, str]]:
    """Yield the first line number and the text of each tree, which may span several lines."""
    lines: list[str] = []
    first_line = depth = character_count = 0
    for line_number, line in source.read_lines():
        if not lines:
            if not line.strip() or line.startswith("#"):
                continue
            first_line, character_count = line_number, 0
        lines.append(line)
        depth += line.count("(") - line.count(")")
        character_count += len(line)
        if depth <= 0 or character_count > MAX_LINE_CHARACTERS:
            yield first_line, " ".join(lines)
            lines, depth = [], 0
    if lines:
        raise source.create_error(first_line, "the tree that starts here has an unclosed bracket")


def read_trees(source: Source) -> Iterator[tuple[int, tuple[str, ...], Tree]]:
    """Yield the first line number, the leaves and the normalised tree of each tree in `source`.

    Raises:
        GraphNerError: A tree is malformed.
    """
    for line_number, text in _split_trees(source):
        with add_error_location(source.format_location(line_number)):
            leaves, tree = read_tree(text)
        yield line_number, leaves, tree


def check_leaf_count(leaves: Sequence[str], tokens: Sequence[str]) -> None:
    """Raise `GraphNerError` unless `leaves` and `tokens` have the same length."""
    if len(leaves) != len(tokens):
        raise GraphNerError(
            f"the tree has {len(leaves)} leaves, but the sentence {format_excerpt(tokens)} "
            f"has {len(tokens)} tokens. Run the parser on the corpus's tokenisation"
        )


def attach_trees(sentences: Sequence[Sentence], source: Source) -> list[Sentence]:
    """Return `sentences` with the trees of the file `source`, paired in order.

    Raises:
        GraphNerError: The tree count, a leaf count, or most leaves of a tree do not match.
    """
    paired_sentences: list[Sentence] = []
    for sentence, parsed_tree in zip_longest(sentences, read_trees(source)):
        if parsed_tree is None:
            raise GraphNerError(
                f"{source.path}: only {len(paired_sentences):,} trees for "
                f"{len(sentences):,} sentences; {sentence.origin} has none"
            )
        line_number, leaves, tree = parsed_tree
        if sentence is None:
            raise source.create_error(
                line_number, f"more trees than the {len(sentences):,} sentences"
            )
        with add_error_location(f"{source.format_location(line_number)} (for {sentence.origin})"):
            check_leaf_count(leaves, sentence.tokens)
            _check_leaves_match(leaves, sentence.tokens)
        paired_sentences.append(replace(sentence, tree=tree))
    return paired_sentences


def _check_leaves_match(leaves: Sequence[str], tokens: Sequence[str]) -> None:
    """Raise if most alphanumeric tokens differ. Parsers normalise quotes and a few words."""
    token_matches = [
        escape_token(leaf).casefold() == escape_token(token).casefold()
        for leaf, token in zip(leaves, tokens, strict=True)
        if token.isalnum()
    ]
    if 2 * sum(token_matches) < len(token_matches):
        raise GraphNerError(
            f"the tree is of {format_excerpt(leaves)}, "
            f"but the sentence is {format_excerpt(tokens)}. "
            "The trees must be in the order of the sentences"
        )
