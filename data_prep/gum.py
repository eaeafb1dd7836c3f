"""GUM: entities from its CoNLL-U files, joined by order with its bracketed trees."""

from pathlib import Path

from data_prep.recipe import Recipe
from graph_ner.corpora.corpus import SPLITS
from graph_ner.corpora.readers.conllu.reader import read_conllu
from graph_ner.corpora.readers.treebank import attach_trees
from graph_ner.corpora.source import Diagnostics, Source
from graph_ner.sentence import Sentence
from graph_ner.utils.files import read_lines

REDDIT_PREFIX = "GUM_reddit_"


def _read_split_lists(source: Path) -> dict[str, list[str]]:
    """Return the document names under each heading of `splits.md`."""
    headings: dict[str, list[str]] = {}
    documents: list[str] = []
    for _, line in read_lines(source / "splits.md"):
        match line.split():
            case ["##", heading]:
                documents = headings.setdefault(heading, [])
            case ["*", document]:
                documents.append(document)
    return headings


def convert_corpus(source: Path, diagnostics: Diagnostics) -> dict[str, list[Sentence]]:
    """Read the splits from `source`, a GUM checkout. Skipped documents go to `diagnostics`."""
    splits: dict[str, list[Sentence]] = {split: [] for split in SPLITS}
    for split, documents in _read_split_lists(source).items():
        for document in documents:
            if split not in SPLITS:
                diagnostics.add(f"documents of the extra split {split}, skipped", document)
            elif document.startswith(REDDIT_PREFIX):
                diagnostics.add("Reddit documents, which have no words, skipped", document)
            else:
                conllu = Source(source / "dep" / f"{document}.conllu", diagnostics=diagnostics)
                trees = Source(source / "const" / f"{document}.ptb")
                splits[split] += attach_trees(list(read_conllu(conllu)), trees)
    return splits


RECIPE = Recipe(
    name="gum",
    summary="many genres; nested mentions of ten types, named or not; a parser's trees",
    repository="amir-zeldes/gum",
    commit="72ce5ac14978a324c2fd18d49484e65292cbe316",
    credit="GUM is by Amir Zeldes and the annotators named in its LICENSE.txt. The annotations are "
    "under CC BY 4.0, and the texts under various CC licences, some of them non-commercial.",
    convert_corpus=convert_corpus,
)
