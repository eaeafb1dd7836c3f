"""The built-in constituency parser and part-of-speech tagger."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from graph_ner.config import Config
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.example import Example
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.component import WORD_OPTIONS
from graph_ner.models.embeddings.tokens import TokenEncoder
from graph_ner.models.heads.chart import Chart, ChartParser
from graph_ner.models.model import Model, SpanScores
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from graph_ner.trees.chains import collapse_unary_chains, expand_unary_chains
from graph_ner.vectors import Vectors


class Parser(Model):
    """A chart parser over a BiLSTM. Only its subclasses propose entities."""

    used_options = WORD_OPTIONS
    parses = True

    def __init__(self, *, config: Config, vocabulary: Vocabulary, vectors: Vectors | None) -> None:
        super().__init__(config=config, vocabulary=vocabulary, vectors=vectors)
        self.tokens = self._create_token_encoder(vectors)
        self.chart = ChartParser(
            token_size=self.tokens.size, tags=vocabulary.tags, labels=vocabulary.chains
        )

    def _create_token_encoder(self, vectors: Vectors | None) -> TokenEncoder:
        return TokenEncoder(**self.get_token_encoder_arguments(), vectors=vectors, use_tags=False)

    def get_gold_spans(self, sentence: Sentence) -> list[Span]:
        """Return the training targets of `sentence`, labelled with `Vocabulary.chains`."""
        return collapse_unary_chains(sentence.tree) if sentence.tree else []

    def compute_parser_loss(self, batch: Batch, tokens: Tensor) -> Tensor:
        """Return the chart's loss summed over `batch`, from `tokens`, [tokens, size]."""
        gold_spans = [self.get_gold_spans(example.sentence) for example in batch.examples]
        return self.chart.compute_loss(batch, tokens, gold_spans)

    def forward(self, batch: Batch) -> Tensor:
        return self.compute_parser_loss(batch, self.tokens(batch))

    def score(self, batch: Batch) -> SpanScores:
        parsed = self.attach_trees(batch, self.chart.parse(batch, self.tokens(batch)))
        no_spans = np.empty(0, dtype=np.int64)
        return SpanScores(Batch([*map(Example, parsed)]), no_spans, no_spans, torch.empty(0, 1))

    def attach_trees(self, batch: Batch, chart: Chart) -> list[Sentence]:
        """Return copies of the sentences of `batch` with the trees of `chart`."""
        tag_names, label_names = self.chart.tags, self.chart.labels or [""]
        tags = [tag_names[tag] for tag in chart.tags.tolist()]
        label_ids = chart.label_logits.detach().cpu().numpy().argmax(axis=1)
        sentence_starts = batch.token_offsets[batch.sentence_of_token[chart.starts]]
        spans = list(
            zip(
                (chart.starts - sentence_starts).tolist(),
                (chart.ends - sentence_starts).tolist(),
                [label_names[label_id] for label_id in label_ids.tolist()],
                strict=True,
            )
        )
        token_offsets = batch.token_offsets.tolist()
        span_offsets = np.searchsorted(chart.starts, batch.token_offsets).tolist()
        return [
            replace(
                example.sentence,
                tree=expand_unary_chains(
                    tuple(tags[token_offsets[index] : token_offsets[index + 1]]),
                    spans[span_offsets[index] : span_offsets[index + 1]],
                ),
            )
            for index, example in enumerate(batch.examples)
        ]
