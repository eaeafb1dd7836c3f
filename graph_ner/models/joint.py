"""One parser for phrases and entities, in the style of Finkel and Manning (2009)."""

from collections.abc import Container, Sequence
from dataclasses import replace

import torch

from graph_ner.config import Config
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.example import Example
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.heads.chart import MAX_WINDOW_TOKENS, compute_window_size
from graph_ner.models.model import SpanScores
from graph_ner.models.parser import Parser
from graph_ner.prediction import WindowSpans
from graph_ner.sentence import Sentence
from graph_ner.spans import Span, sort_spans, spans_cross
from graph_ner.trees.chains import collapse_unary_chains
from graph_ner.vectors import Vectors

ENTITY_SEPARATOR = "\t"


def build_joint_spans(sentence: Sentence) -> list[Span]:
    """Return the phrases of `sentence` merged with its entities, without those that cross one."""
    entities: dict[tuple[int, int], Span] = {}
    for entity in sort_spans(sentence.entities):
        if not any(spans_cross(entity, selected) for selected in entities.values()):
            entities.setdefault(entity[:2], entity)
    labels = {
        phrase[:2]: phrase.label
        for phrase in (collapse_unary_chains(sentence.tree) if sentence.tree else ())
        if not any(spans_cross(phrase, entity) for entity in entities.values())
    }
    for extent, entity in entities.items():
        labels[extent] = labels.get(extent, "") + ENTITY_SEPARATOR + entity.label
    return [Span(*extent, label) for extent, label in labels.items()]


def _build_targets(sentence: Sentence, vocabulary: Vocabulary) -> list[Span]:
    return build_joint_spans(replace(sentence, entities=vocabulary.merge_types(sentence.entities)))


class JointParser(Parser):
    """A label is a phrase, an entity class, or both. The model reads no tree at tagging time."""

    reads_given_trees = learns_partial_labels = False

    def __init__(self, *, config: Config, vocabulary: Vocabulary, vectors: Vectors | None) -> None:
        super().__init__(config=config, vocabulary=vocabulary, vectors=vectors)
        parts = [label.partition(ENTITY_SEPARATOR) for label in vocabulary.chains]
        self.chart.labels = [phrase for phrase, _, _ in parts]
        class_ids = [vocabulary.class_ids.get(label, 0) for _, _, label in parts]
        self.class_of_label = torch.eye(len(vocabulary.classes))[torch.tensor(class_ids)]
        self._output_classes = tuple(vocabulary.classes[index] for index in sorted(set(class_ids)))

    @property
    def output_classes(self) -> tuple[tuple[str, ...], ...]:
        return self._output_classes

    @classmethod
    def build_vocabulary(
        cls, sentences: Sequence[Sentence], lexicons: dict[str, list[str]]
    ) -> Vocabulary:
        vocabulary = super().build_vocabulary(sentences, lexicons)
        labels = {
            span.label for sentence in sentences for span in _build_targets(sentence, vocabulary)
        }
        return vocabulary.model_copy(update={"chains": sorted(labels)})

    def get_gold_spans(self, sentence: Sentence) -> list[Span]:
        return _build_targets(sentence, self.vocabulary)

    def score(self, batch: Batch) -> SpanScores:
        chart = self.chart.parse(batch, self.tokens(batch))
        label_probabilities = chart.label_logits.softmax(dim=1).cpu()
        probabilities = (
            label_probabilities @ self.class_of_label * chart.span_logits.cpu().sigmoid()[:, None]
        )
        probabilities[:, 0] = 1 - probabilities[:, 1:].sum(dim=1)
        parsed = Batch([*map(Example, self.attach_trees(batch, chart))])
        return SpanScores(parsed, chart.starts, chart.ends, probabilities)

    def get_extra_candidates(self, scores: SpanScores, length: int) -> Container[tuple[int, int]]:
        if length <= MAX_WINDOW_TOKENS:
            return scores.extra_candidates
        return WindowSpans(compute_window_size(length))
