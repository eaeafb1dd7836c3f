"""Tree providers: one class for each source of parse trees."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from graph_ner.corpora.spacy_trees import SpacyParser
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence
from graph_ner.trees.tree import UNTAGGED
from graph_ner.trees.trivial import build_trivial_tree

if TYPE_CHECKING:
    from graph_ner.models.model import Model

BUILTIN = "builtin"


class TreeProvider(ABC):
    """Gives sentences their trees."""

    needs_training = False
    """Whether it works only once the run's parser is trained."""
    replaces_given_trees = False
    """Whether a model trained on these trees needs them even for input that has its own."""

    @property
    @abstractmethod
    def name(self) -> str | None:
        """The source, as runs and reports record it."""

    @property
    def fingerprints(self) -> dict[str, str]:
        """The versions of what it needs from outside the run."""
        return {}

    @abstractmethod
    def apply(self, sentences: Sequence[Sentence], *, cache: bool = False) -> list[Sentence]:
        """Return `sentences` with this source's trees. With `cache`, slow parses are stored."""

    def fill_missing(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return `sentences`, with `apply` used on those that have no tree."""
        missing = [sentence for sentence in sentences if sentence.tree is None]
        parsed = iter(self.apply(missing) if missing else ())
        return [next(parsed) if sentence.tree is None else sentence for sentence in sentences]


class GivenTreeProvider(TreeProvider):
    """Keeps the trees that the sentences have, such as a corpus's own."""

    def __init__(self, name: str | None) -> None:
        self._name = name

    @property
    def name(self) -> str | None:
        return self._name

    def apply(self, sentences: Sequence[Sentence], *, cache: bool = False) -> list[Sentence]:
        return list(sentences)


class TrivialTreeProvider(TreeProvider):
    """Builds trees of a fixed `shape`. Existing tags stay, so that only the shape differs."""

    replaces_given_trees = True

    def __init__(self, shape: str) -> None:
        self._shape = shape

    @property
    def name(self) -> str:
        return self._shape

    def apply(self, sentences: Sequence[Sentence], *, cache: bool = False) -> list[Sentence]:
        tags = (s.tree.tags if s.tree else (UNTAGGED,) * len(s.tokens) for s in sentences)
        return [
            replace(sentence, tree=build_trivial_tree(self._shape, sentence_tags))
            for sentence, sentence_tags in zip(sentences, tags, strict=True)
        ]


class SpacyTreeProvider(TreeProvider):
    """Projects spaCy's dependency parses. The spaCy model is looked up on first use.

    Args:
        model: A package or directory; None for the default model of `lang`.
        lang: The language code.
        expected_identity: The `SpacyParser.identity` that a run was trained with, if any.
    """

    def __init__(self, model: str | None, lang: str, expected_identity: str | None = None) -> None:
        self._model, self._lang, self._expected_identity = model, lang, expected_identity

    @cached_property
    def _parser(self) -> SpacyParser:
        parser = SpacyParser(self._model, self._lang)
        if self._expected_identity not in (None, parser.identity):
            raise GraphNerError(
                f"the run was trained on the trees of {self._expected_identity}, and this machine "
                f"has {parser.identity}. Install the same version, or train again."
            )
        return parser

    @property
    def name(self) -> str:
        return self._parser.name

    @property
    def fingerprints(self) -> dict[str, str]:
        return {"spacy": self._parser.identity}

    def apply(self, sentences: Sequence[Sentence], *, cache: bool = False) -> list[Sentence]:
        if cache:
            return self._parser.parse_corpus(sentences)
        trees = self._parser.parse([sentence.tokens for sentence in sentences])
        return [replace(s, tree=tree) for s, tree in zip(sentences, trees, strict=True)]


class ModelTreeProvider(TreeProvider):
    """For a model that parses while it tags: it removes the trees, so that the model's are used."""

    needs_training = True

    @property
    def name(self) -> str:
        return BUILTIN

    def apply(self, sentences: Sequence[Sentence], *, cache: bool = False) -> list[Sentence]:
        return [s if s.tree is None else replace(s, tree=None) for s in sentences]


class ParserTreeProvider(ModelTreeProvider):
    """Parses with the run's separate built-in parser, which `get_parser` returns."""

    def __init__(self, get_parser: Callable[[], "Model"]) -> None:
        self._get_parser = get_parser

    def apply(self, sentences: Sequence[Sentence], *, cache: bool = False) -> list[Sentence]:
        parser = self._get_parser()
        from graph_ner.inference.predictor import predict_sentences  # `stats` needs no torch

        predictions = predict_sentences(parser, super().apply(sentences))
        return [prediction.sentence for prediction in predictions]
