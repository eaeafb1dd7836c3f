"""OntoNotes: the words of the LDC's `.parse` files, filled into the CoNLL-2012 skeletons."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from rich.progress import track

from data_prep.recipe import write_credit
from graph_ner.corpora.readers.conll2012 import (
    WORD_PLACEHOLDER,
    SentenceColumns,
    read_sentence_columns,
)
from graph_ner.corpora.readers.ontonotes import find_documents, get_document_name
from graph_ner.corpora.readers.treebank import read_trees
from graph_ner.corpora.source import Diagnostics, Source
from graph_ner.errors import GraphNerError
from graph_ner.trees.brackets import escape_token
from graph_ner.trees.tree import UNTAGGED
from graph_ner.utils.files import write_text
from graph_ner.utils.terminal import create_console

NAME = "ontonotes"
SUMMARY = "fill the CoNLL-2012 skeletons with the words of your licensed OntoNotes 5.0"
CREDIT = (
    "OntoNotes 5.0 is licensed by the Linguistic Data Consortium: do not pass these files on. "
    "The skeletons are by the organisers of the CoNLL-2012 shared task."
)
# The shared task drops disfluencies, and writes this word for a sentence that becomes empty.
DISFLUENCY_LABEL, EMPTY_SENTENCE_WORD = "EDITED", "nullp"

Leaves = list[tuple[str, str]]


def convert_corpus(
    ldc: Path, skeletons: Path, output_directory: Path, diagnostics: Diagnostics
) -> dict[str, int]:
    """Write each skeleton as a `_conll` file, after all skeletons have been validated.

    Args:
        ldc: The unpacked LDC release, or a directory in it at or above `english/annotations`.
        skeletons: The directory with the `_skel` files.
        output_directory: The directory to write to.
        diagnostics: Receives the skipped files.

    Returns:
        The number of documents in each split.

    Raises:
        GraphNerError: An input is missing, or a skeleton does not match its `.parse` file.
    """
    annotations = _find_annotations_directory(ldc)
    splits = find_documents(skeletons, diagnostics)
    if not splits:
        raise GraphNerError(f"--skeletons {skeletons}: no English files such as x.v4_gold_skel")
    documents = [
        (split, document)
        for split, split_documents in splits.items()
        for document in split_documents
    ]
    outputs = []
    for split, (gold, auto) in track(documents, "Checking", console=create_console(stderr=True)):
        name = get_document_name(gold)
        parse = Source(annotations / f"{name}.parse")
        sentences = list(_read_leaves(parse))
        words = [escape_token(word) for _, leaves in sentences for word, _ in leaves]
        directory = output_directory / split / "data/english/annotations" / Path(name).parent
        for path in filter(None, (gold, auto)):
            # The tags of an auto file are a tagger's, so there only the lengths can be checked.
            _check_skeleton(Source(path), sentences, parse, check_tags=path == gold)
            outputs.append((path, directory / re.sub("_skel$", "_conll", path.name), words))
    write_credit(output_directory, NAME, CREDIT)
    for skeleton, target, words in track(outputs, "Writing", console=create_console(stderr=True)):
        write_text(target, _fill_skeleton(Source(skeleton), words))
    return {split: len(split_documents) for split, split_documents in splits.items()}


def _find_annotations_directory(ldc: Path) -> Path:
    """Find `data/files/data/english/annotations`. `ldc` may be any level of that path."""
    direct = [ldc] if ldc.resolve().name == "annotations" else []
    nested = chain(ldc.glob("annotations"), ldc.glob("**/english/annotations"))
    for directory in chain(direct, nested):
        if any(directory.glob("**/*.parse")):
            return directory
    raise GraphNerError(f"--ldc {ldc}: no english/annotations directory with .parse files")


def _read_leaves(parse: Source) -> Iterator[tuple[int, Leaves]]:
    """Yield each tree's line number, and its words and tags outside disfluencies."""
    for line, words, tree in read_trees(parse):
        edited = {
            i
            for start, end, label in tree.phrases
            if label == DISFLUENCY_LABEL
            for i in range(start, end)
        }
        leaves = [
            leaf for i, leaf in enumerate(zip(words, tree.tags, strict=True)) if i not in edited
        ]
        yield line, leaves or [(EMPTY_SENTENCE_WORD, UNTAGGED)]


def _check_skeleton(
    skeleton: Source, sentences: Sequence[tuple[int, Leaves]], parse: Source, *, check_tags: bool
) -> None:
    blocks: list[SentenceColumns] = list(read_sentence_columns(skeleton))
    advice = "Is it release 5.0 of OntoNotes?"
    if len(blocks) != len(sentences):
        cause = f"{len(blocks)} sentences, but {parse.path} has {len(sentences)}"
        raise GraphNerError(f"{skeleton.path}: {cause}. {advice}")
    for rows, (line, leaves) in zip(blocks, sentences, strict=True):
        tree_location = parse.format_location(line)
        if len(rows.tags) != len(leaves):
            cause = f"{len(rows.tags)} tokens, but the tree at {tree_location} has {len(leaves)}"
            raise skeleton.create_error(rows.line, f"{cause}. {advice}")
        for index, (expected, (word, tag)) in enumerate(zip(rows.tags, leaves, strict=True)):
            if check_tags and tag != expected:
                cause = f"the tag is {expected}, but {word!r} at {tree_location} has {tag}"
                raise skeleton.create_error(rows.line + index, f"{cause}. {advice}")


def _fill_skeleton(skeleton: Source, words: Sequence[str]) -> str:
    remaining_words = iter(words)
    return "".join(
        line.replace(WORD_PLACEHOLDER, next(remaining_words), 1) + "\n"
        if line.strip() and line[0] != "#"
        else line + "\n"
        for _, line in skeleton.read_lines()
    )
