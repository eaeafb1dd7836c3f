"""The meaning of `--trees`: which provider serves training, evaluation and raw text.

No other module interprets the names of tree sources.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from graph_ner.config import Config
from graph_ner.corpora.corpus import Corpus
from graph_ner.errors import GraphNerError, create_unknown_name_error
from graph_ner.inference.tree_providers import (
    BUILTIN,
    GivenTreeProvider,
    ModelTreeProvider,
    ParserTreeProvider,
    SpacyTreeProvider,
    TreeProvider,
    TrivialTreeProvider,
)
from graph_ner.runs.run_directory import RunMetadata
from graph_ner.trees.trivial import TRIVIAL_SHAPES

if TYPE_CHECKING:
    from graph_ner.models.model import Model

SPACY = "spacy"
CORPUS_SOURCES = ("corpus", "gold", "auto", "dependencies")


def check_tree_source(source: str | None) -> None:
    """Raise `GraphNerError` unless `source` is None or a value of `--trees`."""
    choices = [*CORPUS_SOURCES, SPACY, BUILTIN, *TRIVIAL_SHAPES]
    if source is not None and not is_spacy_source(source) and source not in choices:
        raise create_unknown_name_error("--trees", source, choices)


def is_spacy_source(source: str | None) -> bool:
    """Whether `source` is `spacy` or `spacy:MODEL`."""
    return source is not None and source.partition(":")[0] == SPACY


def describe_ontonotes_overlap(source: str | None, corpus: Corpus) -> list[str]:
    """Return a note if spaCy parses OntoNotes, on which its English models were trained."""
    if is_spacy_source(source) and corpus.trees in ("gold", "auto"):
        return ["spaCy's English models were trained on OntoNotes: a score here is not a fair one."]
    return []


def _reject_builtin() -> "Model":
    raise GraphNerError(
        "--trees builtin needs a trained parser. For the coverage of its trees, see the "
        "recall ceiling in: --mode evaluate --run RUN --trees builtin"
    )


@dataclass(frozen=True)
class TrainingTrees:
    """The tree sources of one training run, as arguments of `TreeResolver.resolve`.

    Attributes:
        name: What the run records as its training trees.
        supervision: Applied to the corpus first. A parser learns from these trees.
        train: Then applied to the entity model's training sentences.
        dev: Then applied to its dev sentences.
        raw: For input without trees; None if the run cannot tag such input.
        has_parser: Whether the run gets a built-in parser beside the entity model.
    """

    name: str | None = None
    supervision: str | None = None
    train: str | None = None
    dev: str | None = None
    raw: str | None = None
    has_parser: bool = False


@dataclass
class TreeResolver:
    """Creates tree providers, and chooses the source for each purpose.

    Attributes:
        lang: The language code.
        model_parses: Whether the entity model parses for itself.
        get_parser: Returns the separate built-in parser.
        run: The trained run, if there is one. It pins the spaCy model.
    """

    lang: str
    model_parses: bool = False
    get_parser: Callable[[], "Model"] = _reject_builtin
    run: RunMetadata | None = None
    _providers: dict[str | None, TreeProvider] = field(default_factory=dict, init=False)

    def resolve(self, source: str | None, corpus: Corpus | None = None) -> TreeProvider:
        """Return the provider of `source`; for None, one that changes nothing.

        Raises:
            GraphNerError: `source` is unknown, or names the trees of a `corpus` that has none.
        """
        if corpus and source in CORPUS_SOURCES:
            if corpus.trees is None:
                raise GraphNerError(f"--trees {source}: {corpus.name} has no trees of its own")
            return GivenTreeProvider(corpus.trees)
        if source not in self._providers:
            self._providers[source] = self._create_provider(source)
        return self._providers[source]

    def _create_provider(self, source: str | None) -> TreeProvider:
        check_tree_source(source)
        if source is None or source in CORPUS_SOURCES:
            return GivenTreeProvider(source)
        if source in TRIVIAL_SHAPES:
            return TrivialTreeProvider(source)
        if source == BUILTIN:
            return ModelTreeProvider() if self.model_parses else ParserTreeProvider(self.get_parser)
        identity = None
        if self.run and is_spacy_source(self.run.trees) and source in (SPACY, self.run.trees):
            source, identity = str(self.run.trees), self.run.fingerprints["spacy"]
        return SpacyTreeProvider(source.partition(":")[2] or None, self.lang, identity)

    def uses_spacy(self, config: Config, corpus: Corpus, model_class: type["Model"]) -> bool:
        """Whether `select_for_training` has spaCy parse `corpus`. It looks up no spaCy model."""
        source = config.trees if config.trees not in (None, BUILTIN) else corpus.trees or SPACY
        return model_class.needs_trees(config) and is_spacy_source(source)

    def select_for_training(
        self, config: Config, corpus: Corpus, model_class: type["Model"]
    ) -> TrainingTrees:
        """Choose the sources with which `model_class` trains on `corpus`."""
        if not model_class.needs_trees(config):
            return TrainingTrees()
        default = corpus.trees or SPACY
        source = config.trees or default
        if source == BUILTIN and not model_class.reads_given_trees:  # trees are only its targets
            source = default if config.preprocessing_version > 1 else source
        name = self.resolve(source, corpus).name
        is_trivial = name in TRIVIAL_SHAPES
        supervision = source if is_spacy_source(source) else default if name == BUILTIN else None
        if self.model_parses:
            if is_trivial:
                return TrainingTrees(name, train=name, dev=name, raw=name)
            dev = None if name in CORPUS_SOURCES else BUILTIN
            return TrainingTrees(name, supervision, dev=dev, raw=BUILTIN)
        if is_trivial and corpus.trees is None:  # there are no tags for a parser to supply
            return TrainingTrees(name, train=name, dev=name, raw=name)
        if name == BUILTIN and config.parser is False:
            raise GraphNerError("--trees builtin needs the parser that --no-parser leaves out")
        has_parser = config.parser
        if has_parser is None:
            has_parser = bool(config.parser_from) or not is_spacy_source(name)
        raw = BUILTIN if has_parser else name if is_spacy_source(name) else None
        final = name if is_trivial or name == BUILTIN else None
        return TrainingTrees(name, supervision, final, final, raw, has_parser)

    def select_for_evaluation(
        self, requested: str | None, corpus: Corpus, model: "Model", *, is_own_corpus: bool
    ) -> TreeProvider:
        """Return the provider with which `model` is scored on `corpus`.

        Args:
            requested: The value of `--trees`. By default, trees like those of training.
            corpus: The evaluation data.
            model: The entity model of `run`.
            is_own_corpus: Whether `corpus` is the one that `run` was trained on.
        """
        assert self.run is not None
        trained, source = self.run.trees, requested
        provider = self.resolve(requested, corpus)
        if trained is None:
            return GivenTreeProvider(None)
        if source is None:
            if trained not in CORPUS_SOURCES and (is_own_corpus or trained in TRIVIAL_SHAPES):
                source = BUILTIN if is_spacy_source(trained) and self.model_parses else trained
            elif corpus.trees is None or is_spacy_source(trained):
                source = self.run.raw_trees or BUILTIN
            provider = self.resolve(source or corpus.trees)
        if trained in TRIVIAL_SHAPES and source not in (trained, BUILTIN):
            raise GraphNerError(f"--trees {source}: this run reads {trained} trees only")
        if not model.reads_given_trees:
            return self.resolve(BUILTIN)
        if source == trained and provider.replaces_given_trees:
            return GivenTreeProvider(trained)  # the tagger builds them, after supplying any tags
        return provider

    def select_for_raw_text(self) -> TreeProvider:
        """Return the provider for input of `run` that has no tree."""
        assert self.run is not None
        return self.resolve(self.run.trees and (self.run.raw_trees or BUILTIN))
