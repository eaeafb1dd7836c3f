"""Trees from spaCy's dependency parser, for text that is already split and tokenised."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graph_ner.corpora.sentence_cache import load_or_prepare_sentences
from graph_ner.corpora.spacy_models import SpacyModel, list_installed_models
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence
from graph_ner.trees import dependencies
from graph_ner.trees.tree import Tree
from graph_ner.utils.files import hash_files

if TYPE_CHECKING:
    from spacy.tokens import Doc

# The languages for which spaCy 3.8 publishes a parser.
WEB_LANGUAGES = {"en", "zh"}
NEWS_LANGUAGES = {"ca", "da", "de", "el", "es", "fi", "fr", "hr", "it", "ja", "ko", "lt", "mk"}
NEWS_LANGUAGES |= {"nb", "nl", "pl", "pt", "ro", "ru", "sl", "sv", "uk"}
MODEL_SIZES = ("lg", "md", "sm")
REQUIRED_FACTORIES = {
    "tok2vec",
    "transformer",
    "curated_transformer",
    "tagger",
    "morphologizer",
    "parser",
}
SENTENCES_PER_CALL = 5000
"""Bounds the memory of spaCy's documents, which hold a vector per token."""
TREELESS_OPTIONS = "--model span --no-tags"
"""Without a parser, this scores well above a tree model on trivial trees; see docs/results.md."""


class SpacyParser(SpacyModel):
    """A spaCy dependency parser whose output is projected to phrase trees. It loads on first use.

    Args:
        model: A package name or a directory. None selects the largest installed model for
            `lang` that has no transformer.
        lang: The language code, which must match the model's.

    Raises:
        GraphNerError: The model is missing, invalid or for another language.
    """

    flag = "--trees"
    alternative = f"\nOr train without a parser: {TREELESS_OPTIONS}"

    def __init__(self, model: str | None, lang: str) -> None:
        super().__init__(model or _select_default_model(lang), lang)

    def parse(self, tokens: Sequence[Sequence[str]]) -> list[Tree]:
        """Return one tree for each sentence in `tokens`, a nested list [sentences, tokens].

        Raises:
            GraphNerError: The model cannot be loaded, or has no dependency parser.
        """
        sentences = [sentence for sentence in tokens if sentence]
        trees = (
            _project_tree(doc)
            for start in range(0, len(sentences), SENTENCES_PER_CALL)
            for doc in self.process(sentences[start : start + SENTENCES_PER_CALL])
        )
        return [next(trees) if sentence else Tree((), ()) for sentence in tokens]

    def parse_corpus(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return `sentences` with this parser's trees, which are cached on disk."""
        tokens = [sentence.tokens for sentence in sentences]
        key = (self.identity, hash_files(Path(__file__), Path(dependencies.__file__)), tokens)
        parsed = load_or_prepare_sentences(
            key, lambda: [Sentence((), tree=tree) for tree in self.parse(tokens)]
        )
        return [replace(old, tree=new.tree) for old, new in zip(sentences, parsed, strict=True)]

    def _list_unused_components(self, factories: Mapping[str, Any]) -> list[str]:
        if "parser" not in factories.values():
            raise GraphNerError(f"{self.name} has no dependency parser")
        has_tagger = "tagger" in factories.values()
        required = REQUIRED_FACTORIES - {"morphologizer"} if has_tagger else REQUIRED_FACTORIES
        return [name for name, factory in factories.items() if factory not in required]


def _project_tree(doc: "Doc") -> Tree:
    strings, table = doc.vocab.strings, doc.to_array(["TAG", "POS", "DEP", "HEAD"])
    tags, coarse_tags, relations = table[:, :3].T.tolist()
    return dependencies.project_dependencies(
        [strings[tag or coarse_tag] for tag, coarse_tag in zip(tags, coarse_tags, strict=True)],
        [word + offset for word, offset in enumerate(table[:, 3].astype("int64").tolist())],
        [strings[relation] for relation in relations],
    )


def _select_default_model(lang: str) -> str:
    installed = sorted(list_installed_models())
    for size in MODEL_SIZES:
        for name in installed:
            if name.startswith(f"{lang}_core_") and name.endswith(f"_{size}"):
                return name
    if lang not in WEB_LANGUAGES | NEWS_LANGUAGES:
        raise GraphNerError(
            f"spaCy has no parser for the language {lang!r}. Train a model that reads no trees, "
            f"with {TREELESS_OPTIONS}, or select a custom parser with --trees spacy:DIRECTORY"
        )
    return f"{lang}_core_{'web' if lang in WEB_LANGUAGES else 'news'}_{MODEL_SIZES[0]}"
