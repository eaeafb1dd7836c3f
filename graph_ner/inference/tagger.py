"""The tagger: a loaded run, applied to text, tokens, trees or a corpus's sentences."""

import reprlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from graph_ner.config import ComputeOptions
from graph_ner.corpora.source import add_error_location, unescape_tokens
from graph_ner.document import Document
from graph_ner.errors import GraphNerError
from graph_ner.inference.label_schemes import check_label_scheme
from graph_ner.inference.predictor import predict_sentences
from graph_ner.inference.results import TaggedSentence, TaggedText
from graph_ner.inference.texts import (
    CHARACTERS_PER_CHUNK,
    TextInput,
    create_tokenized_input,
    get_chunk_size,
)
from graph_ner.inference.tree_resolver import TreeResolver
from graph_ner.models.compute import use_threads
from graph_ner.models.model import Model
from graph_ner.models.parser import Parser
from graph_ner.prediction import Prediction
from graph_ner.runs.loading import load_model, load_parser, load_run_vectors
from graph_ner.runs.run_directory import Run
from graph_ner.runs.tokenizer import load_tokenizer
from graph_ner.sentence import Sentence
from graph_ner.text.splitting import Splitter
from graph_ner.text.tokenization import TokenizerSpec
from graph_ner.trees.brackets import from_nltk
from graph_ner.vectors import Vectors

if TYPE_CHECKING:
    import nltk

Input: TypeAlias = "str | Sequence[str] | nltk.Tree"


def load(
    run: str | Path,
    *,
    model: str | None = None,
    vectors: str | Path | None = None,
    encoder: str | None = None,
    **compute: Any,
) -> "Tagger":
    """Load a trained run.

    Args:
        run: The run directory.
        model: `module:Class`. It permits a run of your own class to import that class.
        vectors: The location of the run's word vectors, if they have moved.
        encoder: The location of its Hugging Face encoder, if it has moved.
        **compute: `device`, `precision`, `schedule` and `threads`.

    Raises:
        GraphNerError: The run is damaged, or something that it needs is missing or differs.
    """
    saved_run = Run.open(run)
    options = ComputeOptions.parse(compute)
    run_vectors = load_run_vectors(saved_run, str(vectors) if vectors else None)
    return Tagger(
        saved_run, load_model(saved_run, run_vectors, options, model, encoder), run_vectors
    )


class Tagger:
    """Tags texts, token lists and trees with a trained run. Threads can share one.

    Args:
        run: The run.
        model: Its entity model.
        vectors: Its pretrained word vectors, if any.
        tokenizer: By default it is read from the run directory.
    """

    def __init__(
        self,
        run: Run,
        model: Model,
        vectors: Vectors | None,
        tokenizer: TokenizerSpec | None = None,
    ) -> None:
        self.run, self.model, self._vectors = run, model, vectors
        self.tokenizer = tokenizer or load_tokenizer(run)

    @property
    def types(self) -> list[str]:
        """The entity types that the model can predict."""
        return self.model.vocabulary.types

    def __repr__(self) -> str:
        return f"Tagger({str(self.run.directory)!r}, model={self.run.config.model!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Include the built-in parser, which is loaded lazily, and omit the spaCy pipelines."""
        self.preload_parser()
        return {k: v for k, v in vars(self).items() if k not in ("splitter", "tree_resolver")}

    def __call__(self, text: Input) -> TaggedText:
        """Tag `text`: a string, the tokens of one sentence, or an NLTK tree."""
        return self.tag([_parse_input(text, "input")])[0]

    def pipe(self, texts: Iterable[Input]) -> Iterator[TaggedText]:
        """Tag `texts` in order, a chunk at a time. It is much faster than a loop of calls."""
        if isinstance(texts, str) or _is_nltk_tree(texts):
            raise GraphNerError("pipe takes many texts. For one, call the tagger: tagger(text)")
        chunk, size = [], 0
        for index, value in enumerate(texts):
            chunk.append(_parse_input(value, f"texts[{index}]"))
            size += get_chunk_size(chunk[-1].text)
            if size >= CHARACTERS_PER_CHUNK:
                yield from self.tag(chunk)
                chunk, size = [], 0
        yield from self.tag(chunk)

    def tag(self, texts: Sequence[TextInput]) -> list[TaggedText]:
        """Tag one chunk of inputs. Each is a document, so that context stays inside it."""
        split_texts = [self._split_text(text, str(index)) for index, text in enumerate(texts)]
        predictions = iter(self.predict([s for document, _ in split_texts for s in document]))
        return [
            TaggedText(text.text, [next(predictions) for _ in starts], starts)
            for text, (_, starts) in zip(texts, split_texts, strict=True)
        ]

    def predict(
        self, sentences: Sequence[Sentence], *, cache: bool = False
    ) -> list[TaggedSentence]:
        """Return one prediction for each sentence, after parsing those that need a tree.

        Args:
            sentences: In document order.
            cache: Whether a frozen encoder's features are kept in the disk cache.
        """
        with use_threads(self.model.config.threads):
            parsed = self.provide_trees([sentence for sentence in sentences if sentence.tokens])
            predictions = iter(predict_sentences(self.model, parsed, cache=cache))
        labels = self.model.vocabulary.labels
        return [
            _to_tagged_sentence(next(predictions))
            if s.tokens
            else TaggedSentence(s, [], [], labels)
            for s in sentences
        ]

    @cached_property
    def parser(self) -> Parser:
        """The run's separate built-in parser."""
        if not self.run.config.parser:
            raise GraphNerError(
                f"{self.run.directory} has no built-in parser, so it needs sentences with trees. "
                "Train with --parser to get one."
            )
        return load_parser(self.run, self._vectors, self.model.config)

    def preload_parser(self) -> None:
        """Load `parser` now, if the run has one, so that the run directory is no longer needed."""
        if self.run.parser.weights.exists():
            _ = self.parser

    @cached_property
    def tree_resolver(self) -> TreeResolver:
        """The tree providers of this run."""
        run = self.run
        return TreeResolver(run.config.lang, self.model.parses, lambda: self.parser, run.metadata)

    @cached_property
    def splitter(self) -> Splitter:
        """Splits raw text into sentences and tokens, as the training data was."""
        return self.tokenizer.create_splitter()

    def provide_trees(self, sentences: list[Sentence]) -> list[Sentence]:
        """Return the non-empty `sentences` with the trees that the model needs as input."""
        if self.run.trees is None:
            return sentences
        training_provider = self.tree_resolver.resolve(self.run.trees)
        raw_provider = self.tree_resolver.select_for_raw_text()
        if training_provider.replaces_given_trees:
            return training_provider.apply(raw_provider.fill_missing(sentences))
        if parsed := [sentence for sentence in sentences if sentence.tree]:
            with add_error_location(parsed[0].origin):
                check_label_scheme(parsed, self.model.vocabulary, self.run.trees)
        return raw_provider.fill_missing(sentences)

    def _split_text(self, text: TextInput, document_id: str) -> tuple[Document, list[int]]:
        """Return the document of `text`, and the character offset of each of its sentences."""
        if text.sentence:
            return Document.from_sentences(document_id, [text.sentence]), [0]
        with add_error_location(text.origin):
            parts = self.splitter.split(text.text)
        document = Document.from_sentences(document_id, (sentence for _, sentence in parts))
        return document, [start for start, _ in parts]


def _to_tagged_sentence(prediction: Prediction) -> TaggedSentence:
    """Drop the entities of empty tokens, which have no character offsets."""
    if "" in (tokens := prediction.sentence.tokens):
        entities = [e for e in prediction.entities if any(tokens[e.start : e.end])]
        prediction = replace(prediction, entities=entities)
    return TaggedSentence(**vars(prediction))


def _is_nltk_tree(value: object) -> bool:
    """Check the type without importing NLTK."""
    return isinstance(value, list) and hasattr(value, "label")


def _parse_input(value: Input, origin: str) -> TextInput:
    if isinstance(value, str):
        return TextInput(value, origin)
    if _is_nltk_tree(value):
        with add_error_location(origin):
            tokens, tree = from_nltk(value)
        return create_tokenized_input(Sentence(tokens, tree=tree, origin=origin))
    if isinstance(value, Sequence) and all(isinstance(token, str) for token in value):
        if 2 * sum(len(token.split()) > 2 for token in value) > len(value):
            raise GraphNerError(
                f"{origin}: a list is one sentence's tokens, but this one holds texts, such as "
                f"{reprlib.repr(max(value, key=len))}. To tag each: tagger.pipe(texts)"
            )
        return create_tokenized_input(Sentence(unescape_tokens(value), origin=origin))
    raise GraphNerError(
        f"{origin}: expected a text, a list of tokens or an NLTK tree, "
        f"not the {type(value).__name__} {reprlib.repr(value)}"
    )
