"""`span`: a span classifier that uses no tree."""

import numpy as np
from torch import Tensor

from graph_ner.config import Config
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.component import INPUT_OPTIONS
from graph_ner.models.embeddings.span_tokens import SpanTokenEncoder
from graph_ner.models.heads.span_scorer import ENTITY_MARGIN, SpanScorer, enumerate_spans
from graph_ner.models.heads.token_roles import TokenRoles
from graph_ner.models.model import Model, SpanScores
from graph_ner.prediction import ShortSpans
from graph_ner.scoring.calibration import ThresholdCalibrator
from graph_ner.vectors import Vectors

MAX_SPAN_WIDTH = 60


class SpanClassifier(Model):
    """A BiLSTM over words and tags, and a class for each span up to the longest training entity."""

    used_options = INPUT_OPTIONS
    calibrator = ThresholdCalibrator()

    def __init__(self, *, config: Config, vocabulary: Vocabulary, vectors: Vectors | None) -> None:
        super().__init__(config=config, vocabulary=vocabulary, vectors=vectors)
        self.max_width = min(vocabulary.longest_entity, MAX_SPAN_WIDTH)
        self.tokens = SpanTokenEncoder(
            **self.get_token_encoder_arguments(),
            vectors=vectors,
            use_tags=config.tags,
            shortcut_size=2 * config.hidden,
        )
        self.spans = SpanScorer(
            token_size=self.tokens.size,
            hidden=config.hidden,
            class_count=len(vocabulary.classes),
            lexicon_count=len(vocabulary.lexicons),
            dropout=config.dropout / 2,
        )
        self.roles = TokenRoles(type_ids=vocabulary.type_ids, token_size=self.tokens.size)

    @classmethod
    def needs_trees(cls, config: Config) -> bool:
        return config.tags

    def forward(self, batch: Batch) -> Tensor:
        tokens, starts, ends, logits = self._classify_spans(batch)
        entity_loss = self.compute_span_loss(batch, starts, ends, logits, ENTITY_MARGIN)
        return entity_loss + self.roles(batch, tokens)

    def score(self, batch: Batch) -> SpanScores:
        _, starts, ends, logits = self._classify_spans(batch)
        extra = ShortSpans(self.max_width)
        return SpanScores(batch, starts, ends, logits.softmax(dim=1), extra_candidates=extra)

    def _classify_spans(self, batch: Batch) -> tuple[Tensor, np.ndarray, np.ndarray, Tensor]:
        starts, ends = enumerate_spans(batch, self.max_width)
        tokens, shortcut = self.tokens.encode_with_shortcut(batch)
        return tokens, starts, ends, self.spans(batch, tokens, shortcut, starts, ends)
