"""A spaCy component: `nlp.add_pipe("graph_ner", config={"run": "runs/sample-brnn-cnn"})`.

spaCy imports this file for every pipeline that it builds, so torch is imported on first use.
"""

import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from spacy.language import Language
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import minibatch, raise_error

from graph_ner.document import Document
from graph_ner.errors import GraphNerError
from graph_ner.limits import check_sentence_length
from graph_ner.sentence import Sentence
from graph_ner.spacy_annotations import add_entities, add_spans
from graph_ner.spans import ScoredSpan

if TYPE_CHECKING:
    from graph_ner.inference.snapshot import RunSnapshot
    from graph_ner.inference.tagger import Tagger

ErrorHandler = Callable[[str, "Component", list[Doc], Exception], Any]


class _Word(NamedTuple):
    """A token as the model reads it, and the half-open range of `Doc` tokens that it overlaps."""

    text: str
    start: int
    end: int


@Language.factory(
    "graph_ner",
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    retokenizes=True,
    default_config={
        "run": None,
        "spans_key": "sc",
        "overwrite_ents": False,
        "overwrite_spans": False,
        "options": {},
    },
)
def make_component(
    nlp: Language,
    name: str,
    run: str | None,
    spans_key: str,
    overwrite_ents: bool,
    overwrite_spans: bool,
    options: dict,
) -> "Component":
    """Create a `Component`, which documents the parameters. spaCy calls this factory."""
    return Component(nlp, name, run, spans_key, overwrite_ents, overwrite_spans, options)


class Component:
    """Adds the outermost entities to `doc.ents`, and all entities to `doc.spans[spans_key]`.

    Args:
        nlp: The pipeline that the component belongs to.
        name: Its name in the pipeline.
        run: The run directory, or None if `from_disk` or `from_bytes` supplies the model.
        spans_key: The key of the span group, whose `attrs["scores"]` holds the probabilities.
        overwrite_ents: Whether to discard the entities already in `doc.ents`.
        overwrite_spans: Whether to discard the spans already in the span group.
        options: Keywords of `graph_ner.load`.
    """

    def __init__(
        self,
        nlp: Language,
        name: str,
        run: str | None,
        spans_key: str,
        overwrite_ents: bool,
        overwrite_spans: bool,
        options: dict,
    ) -> None:
        self.name, self.lang, self.options, self.spans_key = name, str(nlp.lang), options, spans_key
        self.run = None if run is None else Path(run).absolute()
        self.overwrite_ents, self.overwrite_spans = overwrite_ents, overwrite_spans
        self.error_handler: ErrorHandler = raise_error
        self._pipeline_ref: weakref.ref[Language] | None = weakref.ref(nlp)
        self._snapshot: RunSnapshot | None = None

    @cached_property
    def tagger(self) -> "Tagger":
        """The tagger, loaded on first use, since `from_disk` or `from_bytes` may replace the run.

        Raises:
            GraphNerError: The run cannot be loaded, or its language is not the pipeline's.
        """
        tagger = self._get_snapshot().load_tagger(**self.options)
        lang = tagger.run.config.lang
        if lang != self.lang and "xx" not in (lang, self.lang):
            raise GraphNerError(
                f"{self.run or self.name} is for the language {lang!r}, "
                f"and this pipeline for {self.lang!r}"
            )
        return tagger

    @property
    def labels(self) -> tuple[str, ...]:
        """The entity types, or () without a readable run: `spacy.load` reads it before loading."""
        try:
            return tuple(self._get_snapshot().read_types())
        except GraphNerError:
            return ()

    def set_error_handler(self, error_handler: ErrorHandler) -> None:
        """Set `error_handler`, which receives `(name, component, docs, error)` if tagging fails."""
        self.error_handler = error_handler

    def get_error_handler(self) -> ErrorHandler:
        """Return the error handler, which by default raises the error."""
        return self.error_handler

    def __call__(self, doc: Doc) -> Doc:
        """Annotate `doc` in place. `Language.__call__` passes any error to the handler."""
        self._annotate(doc, self._predict([doc])[0])
        return doc

    def pipe(self, docs: Iterable[Doc], batch_size: int = 1000) -> Iterator[Doc]:
        """Annotate `docs` in order, in batches of `batch_size` documents.

        A document that fails goes to the error handler and is not yielded, as in spaCy's pipes.
        """
        for batch in minibatch(docs, batch_size):
            yield from self._process_batch(batch)

    def _process_batch(self, docs: list[Doc]) -> Iterator[Doc]:
        try:
            predictions = self._predict(docs)
        except Exception as error:
            if len(docs) == 1 or "tagger" not in vars(self):  # a load error concerns every doc
                self.error_handler(self.name, self, docs, error)
                return
        else:
            for doc, entities in zip(docs, predictions, strict=True):
                self._annotate(doc, entities)
                yield doc
            return
        # Bisect the batch, so that only the documents that fail are lost.
        yield from self._process_batch(docs[: len(docs) // 2])
        yield from self._process_batch(docs[len(docs) // 2 :])

    def _predict(self, docs: list[Doc]) -> list[list[ScoredSpan]]:
        """Return the entities of each of `docs`, in its token indices."""
        tagger = self.tagger  # before anything that can fail for a single document
        sentences_by_doc = [self._split_sentences(doc) for doc in docs]
        sentences = [
            sentence
            for doc_index, doc_sentences in enumerate(sentences_by_doc)
            for sentence in Document.from_sentences(
                str(doc_index),
                (Sentence(tuple(word.text for word in words)) for words in doc_sentences),
            )
        ]
        predictions = iter(tagger.predict(sentences))
        return [
            [
                entity._replace(start=words[entity.start].start, end=words[entity.end - 1].end)
                for words in doc_sentences
                for entity in next(predictions).entities
            ]
            for doc_sentences in sentences_by_doc
        ]

    def _split_sentences(self, doc: Doc) -> list[list[_Word]]:
        """Return the words of each sentence of `doc`, after splitting markup off its tokens.

        `Token.is_sent_start` takes precedence. Where it is None, the run's `Splitter` decides, as
        in `--mode predict`.
        """
        from graph_ner.corpora.offsets import is_blank
        from graph_ner.text.markup import find_markup, mask_spans
        from graph_ner.text.spacy_markup import split_markup_tokens

        text, splitter = doc.text, self.tagger.splitter
        needs_retokenizing = splitter.retokenize is not None and splitter.has_base_tokens(doc)
        prose = mask_spans(text, find_markup(text))
        if prose != text:
            split_markup_tokens(doc, prose, splitter)
        token_starts = [token.idx for token in doc]
        splitter_starts = set()
        if not doc.has_annotation("SENT_START", require_complete=True):
            splitter_starts = {
                bisect_right(token_starts, start) - 1 for start, _ in splitter.split(text)
            }
        sentences: list[list[_Word]] = [[]]
        for index, token in enumerate(doc):
            if token.is_sent_start or (index in splitter_starts and token.is_sent_start is None):
                sentences.append([])
            unmasked = prose[token.idx : token.idx + len(token)]
            if unmasked.isalnum() or not is_blank(unmasked):
                sentences[-1].append(_Word(token.text, index, index + 1))
        if needs_retokenizing:
            sentences = [
                self._retokenize(words, prose, token_starts) for words in sentences if words
            ]
        check_sentence_length(max(map(len, sentences), default=0), "the document")
        return [words for words in sentences if words]

    def _retokenize(self, words: list[_Word], prose: str, token_starts: list[int]) -> list[_Word]:
        """Return the sentence `words` with the run's learned token boundaries.

        Args:
            words: One word for each visible token of the sentence.
            prose: The text of the `Doc`, with spaces for its markup.
            token_starts: The character offset of each token of the `Doc`.
        """
        from graph_ner.text.line_breaks import WrappedText

        start = token_starts[words[0].start]
        end = token_starts[words[-1].start] + len(words[-1].text)
        return [
            _Word(
                token,
                bisect_right(token_starts, start + offset + left) - 1,
                bisect_left(token_starts, start + offset + right),
            )
            for offset, part in self.tagger.splitter.split(WrappedText(prose[start:end]))
            for token, (left, right) in zip(part.tokens, part.get_text_offsets()[1], strict=True)
        ]

    def _annotate(self, doc: Doc, entities: list[ScoredSpan]) -> None:
        add_entities(doc, entities, overwrite=self.overwrite_ents)
        add_spans(doc, entities, self.spans_key, overwrite=self.overwrite_spans)

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """Return the entity precision, recall and F1 of `examples`, for `nlp.evaluate`."""
        return get_ner_prf(examples)

    def to_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> None:
        """Write the run's files to the directory `path`."""
        self._get_snapshot().to_disk(Path(path))

    def from_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> Self:
        """Replace the model with the run in the directory `path`."""
        from graph_ner.inference.snapshot import RunSnapshot

        self._set_snapshot(RunSnapshot.from_disk(Path(path)))
        return self

    def to_bytes(self, exclude: Iterable[str] = ()) -> bytes:
        """Return the run's files as one byte string."""
        return self._get_snapshot().to_bytes()

    def from_bytes(self, bytes_data: bytes, exclude: Iterable[str] = ()) -> Self:
        """Replace the model with `bytes_data`, the output of `to_bytes`."""
        from graph_ner.inference.snapshot import RunSnapshot

        self._set_snapshot(RunSnapshot.from_bytes(bytes_data))
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the run's files, from which the copy loads its own tagger."""
        self._get_snapshot()
        state = vars(self) | {"run": None, "_pipeline_ref": None}
        state.pop("tagger", None)
        return state

    def _get_snapshot(self) -> "RunSnapshot":
        from graph_ner.inference.snapshot import RunSnapshot

        if self._snapshot is not None:
            return self._snapshot
        if self.run is None:
            raise GraphNerError(
                f'the component {self.name!r} has no model. Set config={{"run": DIRECTORY}}, '
                "or call from_disk or from_bytes"
            )
        return self._set_snapshot(RunSnapshot.from_disk(self.run))

    def _set_snapshot(self, snapshot: "RunSnapshot") -> "RunSnapshot":
        self._snapshot, self.run = snapshot, snapshot.source_directory
        vars(self).pop("tagger", None)
        # Keep an absolute `run` out of config.cfg. spaCy reads `labels`, and so gets here, before
        # it serializes the config.
        if self._pipeline_ref and (nlp := self._pipeline_ref()):
            for name, component in nlp.components:
                config = nlp.get_pipe_config(name)
                if component is self and Path(config.get("run") or "").is_absolute():
                    config["run"] = None
        return snapshot
