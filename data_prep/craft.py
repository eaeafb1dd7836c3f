"""CRAFT: gold trees, and concept mentions as offsets into each article's text."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from data_prep.recipe import Recipe
from graph_ner.corpora.corpus import SPLITS
from graph_ner.corpora.offsets import align_character_spans, trim_span
from graph_ner.corpora.readers.treebank import read_trees
from graph_ner.corpora.source import Diagnostics, Source
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.utils.files import read_text

ONTOLOGIES = ("CHEBI", "CL", "GO_BP", "GO_CC", "GO_MF", "MOP", "NCBITaxon", "PR", "SO", "UBERON")
# The characters of an article that the treebank normalises to each of these leaves.
LEAF_VARIANTS = {"``": '"“', "''": '"”', "`": "'‘", "(": "[{", ")": "]}"}
MAX_GAP_CHARACTERS = 200


def convert_corpus(source: Path, diagnostics: Diagnostics) -> dict[str, list[Sentence]]:
    """Read the splits from `source`, a CRAFT checkout. Skipped mentions go to `diagnostics`.

    Raises:
        GraphNerError: A file is malformed, or a tree or a mention does not match its article.
    """
    return {
        split: [
            sentence
            for article in read_text(source / f"articles/ids/craft-ids-{split}.txt").split()
            for sentence in _read_article(source, article, diagnostics)
        ]
        for split in SPLITS
    }


def _read_article(source: Path, article: str, diagnostics: Diagnostics) -> list[Sentence]:
    text = read_text(source / f"articles/txt/{article}.txt")
    trees = Source(source / f"structural-annotation/treebank/penn/{article}.tree")
    pieces = list(_align_trees(text, trees, article))
    if not pieces:
        raise GraphNerError(f"{trees.path}: no trees")
    starts = [start for start, _ in pieces]
    spans: list[list[Span]] = [[] for _ in pieces]
    for ontology in ONTOLOGIES:
        directory = source / "concept-annotation" / ontology / ontology / "knowtator"
        for start, end in _read_mentions(
            directory / f"{article}.txt.knowtator.xml", text, diagnostics
        ):
            index = max(bisect_right(starts, start) - 1, 0)
            offset, sentence = pieces[index]
            if end - offset > len(sentence.text or ""):
                # Extend the text beyond the last token, so that the mention counts in recall.
                diagnostics.add(
                    "mentions that cross a sentence break, and so count as missed", article
                )
                pieces[index] = offset, replace(sentence, text=text[offset:end])
            spans[index].append(Span(start - offset, end - offset, ontology))
    return [
        align_character_spans(sentence, sentence_spans, diagnostics)
        for (_, sentence), sentence_spans in zip(pieces, spans, strict=True)
    ]


def _align_trees(text: str, trees: Source, article: str) -> Iterator[tuple[int, Sentence]]:
    """Yield each tree as a sentence with the article's spelling, and its character offset."""
    end = 0
    for line, leaves, tree in read_trees(trees):
        offsets = []
        for leaf in leaves:
            leaf_offsets = _find_leaf(leaf, text, end)
            if leaf_offsets is None:
                raise trees.create_error(
                    line, f"the article has {text[end : end + 20]!r}, not {leaf!r}"
                )
            offsets.append(leaf_offsets)
            end = leaf_offsets[1]
        if offsets:
            first, tokens = offsets[0][0], tuple(text[left:right] for left, right in offsets)
            origin = trees.format_location(line)
            yield first, Sentence(tokens, (), tree, article, text=text[first:end], origin=origin)


def _find_leaf(leaf: str, text: str, end: int) -> tuple[int, int] | None:
    """Return the offsets of `leaf`, if only whitespace lies between `end` and it.

    Some leaves contain thin spaces, which are stripped.
    """
    for word in (leaf.strip() or leaf, *LEAF_VARIANTS.get(leaf, "")):
        start = text.find(word, end, end + len(word) + MAX_GAP_CHARACTERS)
        if start >= 0 and not text[end:start].strip():
            return start, start + len(word)
    return None


def _read_mentions(path: Path, text: str, diagnostics: Diagnostics) -> Iterator[tuple[int, int]]:
    try:
        for annotation in ElementTree.parse(path).iter("annotation"):
            parts = [
                (int(span.attrib["start"]), int(span.attrib["end"]))
                for span in annotation.iter("span")
            ]
            if len(parts) != 1:
                diagnostics.add("discontinuous mentions, skipped", path.name)
                continue
            [(start, end)] = parts
            if text[start:end].split() != annotation.findtext("spannedText", "").split():
                raise GraphNerError(f"{path}: spannedText differs from the text at {start}–{end}")
            yield trim_span(text, start, end)
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise GraphNerError(f"{path}: not Knowtator XML: {error}") from None


RECIPE = Recipe(
    name="craft",
    summary="biomedical articles; mentions from ten ontologies; gold trees",
    repository="UCDenver-ccp/CRAFT",
    commit="2abe82b8bb8089448b84937d5f61d8c218011322",
    credit="The Colorado Richly Annotated Full-Text corpus is by its authors and annotators at the "
    "University of Colorado. The annotations are under CC BY 3.0, and each article has its own "
    "copyright file in the repository.",
    convert_corpus=convert_corpus,
)
