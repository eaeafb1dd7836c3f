"""The interface of every model to the trainer and the tagger: a loss, and scored spans."""

from abc import abstractmethod
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from graph_ner.config import Config
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.example import Example, ExampleBuilder
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.component import Component
from graph_ner.models.embeddings.tokens import PretrainedOptions, TokenEncoder
from graph_ner.models.embeddings.words import WordEmbedding
from graph_ner.models.heads.soft_targets import compute_soft_loss
from graph_ner.models.products import use_precision
from graph_ner.scoring.calibration import Calibrator
from graph_ner.scoring.decoding import Decoding
from graph_ner.sentence import Sentence, TeacherSentence
from graph_ner.spans import Span
from graph_ner.vectors import Vectors


@dataclass
class SpanScores:
    """The candidate spans of a batch, with their probabilities.

    Attributes:
        batch: The scored sentences. A model that parses may replace their trees.
        starts: [spans], as tokens of `batch`.
        ends: [spans], exclusive.
        probabilities: [spans, classes] over `Vocabulary.classes`, or [spans, labels] over
            `Vocabulary.labels` for a model that gives a span one type. Column 0 is no entity.
        has_nodes: Whether the first spans are the nodes of `batch`, in order.
        extra_candidates: The candidate spans that are not nodes: see `Prediction.extra_candidates`.
    """

    batch: Batch
    starts: np.ndarray
    ends: np.ndarray
    probabilities: Tensor
    has_nodes: bool = False
    extra_candidates: Container[tuple[int, int]] = frozenset()


class Model(Component):
    """The base class of all networks. A subclass implements `forward` and `score`.

    Args:
        config: The options of the run.
        vocabulary: The result of `build_vocabulary`.
        vectors: Pretrained word vectors, if any, for the layers of a subclass.

    Attributes:
        parses: Whether it predicts a tree for a sentence that has none.
        reads_given_trees: Whether it reads a sentence's tree when tagging.
        calibrator: Fits `calibration` on dev after each epoch.
        batches_documents: Whether a batch holds whole documents, in training and in tagging.
        can_nest: Whether it can propose a span inside another.
        learns_partial_labels: Whether its loss respects `TeacherSentence.unannotated_types`.
    """

    parses = False
    reads_given_trees = True
    calibrator = Calibrator()
    batches_documents = False
    can_nest = True
    learns_partial_labels = True

    def __init__(self, *, config: Config, vocabulary: Vocabulary, vectors: Vectors | None) -> None:
        super().__init__()
        self.config, self.vocabulary = config, vocabulary
        self.example_builder = ExampleBuilder(
            vocabulary,
            with_nodes=self.reads_given_trees and self.needs_trees(config),
            binarize=config.binarize,
            folds_all_caps=config.case_augmentation > 0,
        )
        self.calibration = self.calibrator.initial_calibration

    @classmethod
    def resolve_options(cls, config: Config) -> Config:
        """Return `config` with the values that its other options imply for this model."""
        return config.replace(fine_tune=config.fine_tune and bool(config.encoder))

    @classmethod
    def needs_trees(cls, config: Config) -> bool:
        """Return whether, under `config`, each sentence needs a tree, if only for its tags."""
        return True

    @classmethod
    def build_vocabulary(
        cls, sentences: Sequence[Sentence], lexicons: dict[str, list[str]]
    ) -> Vocabulary:
        """Return the vocabulary of the training `sentences`, which includes `lexicons`."""
        return Vocabulary.build(sentences, lexicons)

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """Return the scalar loss, summed over `batch`."""

    @abstractmethod
    def score(self, batch: Batch) -> SpanScores:
        """Return the candidate spans of `batch` with their probabilities."""

    def get_word_encoder_arguments(self) -> dict[str, Any]:
        """Return the required arguments of a `WordEncoder`, except `vectors`."""
        return {
            "vocabulary": self.vocabulary,
            "use_words": self.config.words,
            "use_characters": self.config.characters,
            "word_dropout": self.config.word_dropout,
        }

    def get_token_encoder_arguments(self) -> dict[str, Any]:
        """Return the required arguments of a `TokenEncoder`, except `vectors` and `use_tags`."""
        config, pretrained = self.config, None
        if config.encoder:
            pretrained = PretrainedOptions(
                name=config.encoder,
                frozen=not config.fine_tune,
                revision=config.encoder_revision,
                preprocessing_version=config.preprocessing_version,
            )
        return self.get_word_encoder_arguments() | {
            "hidden": config.hidden,
            "layer_count": config.layers,
            "dropout": config.dropout,
            "pretrained": pretrained,
        }

    @property
    def device(self) -> torch.device:
        """The device of the parameters."""
        return next(self.parameters()).device

    @property
    def decoding(self) -> Decoding:
        """How conflicts between proposed spans are resolved."""
        mode = (self.config.decode or "flat") if self.can_nest else "flat"
        vocabulary = self.vocabulary
        return Decoding(mode, frozenset(vocabulary.inner_types), bool(vocabulary.type_sets))

    @property
    def output_classes(self) -> tuple[tuple[str, ...], ...]:
        """The members of `Vocabulary.classes` to which `score` can give a probability."""
        return self.vocabulary.classes

    @property
    def parameter_count(self) -> int:
        """The number of weights, excluding the word table, whose size depends on the corpus."""
        tables = [m.learned.weight for m in self.modules() if isinstance(m, WordEmbedding)]
        return sum(p.numel() for p in self.parameters()) - sum(table.numel() for table in tables)

    def use_precision(self) -> AbstractContextManager[None]:
        """Return a context in which matrix products use `config.precision`."""
        return use_precision(self.config.precision)

    @property
    def token_encoders(self) -> list[TokenEncoder]:
        """The direct submodules whose `prepare_examples` preprocessing must call."""
        return [module for module in self.children() if isinstance(module, TokenEncoder)]

    def describe_examples(self, examples: Sequence[Example]) -> str | None:
        """Return a line to print about the training `examples`, or None."""
        return None

    def get_extra_candidates(self, scores: SpanScores, length: int) -> Container[tuple[int, int]]:
        """Return the candidate spans that are not nodes, for a sentence of `length` tokens."""
        return scores.extra_candidates

    def get_gold_labels(self, batch: Batch, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return [spans]: the index in `Vocabulary.labels` of each span's first type, or 0."""
        entities = (example.sentence.entities for example in batch.examples)
        return _lookup_label_ids(batch, starts, ends, entities, self.vocabulary.type_ids)

    def get_gold_classes(self, batch: Batch, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Return [spans]: the index in `Vocabulary.classes` of each span's set of types."""
        entities = (self.vocabulary.merge_types(e.sentence.entities) for e in batch.examples)
        return _lookup_label_ids(batch, starts, ends, entities, self.vocabulary.class_ids)

    def compute_span_loss(
        self, batch: Batch, starts: np.ndarray, ends: np.ndarray, logits: Tensor, margin: float = 0
    ) -> Tensor:
        """Compute the cross-entropy, summed over the spans.

        Args:
            batch: The sentences, with gold entities or a teacher's.
            starts: [spans], as tokens of the batch.
            ends: [spans], exclusive.
            logits: [spans, classes], or [spans, labels] to learn only a span's first type.
            margin: Subtracted from an entity's gold logit, since few spans are entities.
        """
        has_type_sets = logits.shape[1] > len(self.vocabulary.labels)
        get_gold = self.get_gold_classes if has_type_sets else self.get_gold_labels
        gold_ids = get_gold(batch, starts, ends)
        if any(isinstance(example.sentence, TeacherSentence) for example in batch.examples):
            return compute_soft_loss(
                batch,
                starts,
                ends,
                logits,
                gold=gold_ids,
                margin=margin,
                vocabulary=self.vocabulary,
            )
        gold = batch.to_tensor(gold_ids)
        if margin:
            offsets = (-margin * (gold > 0)).to(logits)
            logits = logits.scatter_add(1, gold[:, None], offsets[:, None])
        return nn.functional.cross_entropy(logits, gold, reduction="sum")


def _lookup_label_ids(
    batch: Batch,
    starts: np.ndarray,
    ends: np.ndarray,
    entities: Iterable[Iterable[Span]],
    label_ids: Mapping[str, int],
) -> np.ndarray:
    """Return [spans]: the id of the first of each sentence's `entities` on the span, or 0."""
    entries = (
        [(start, end, label_ids.get(label, 0)) for start, end, label in spans] for spans in entities
    )
    return batch.lookup_span_values(starts, ends, entries)
