"""`brnn-plus`: a BRNN over a BiLSTM that it shares with its built-in parser."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from graph_ner.config import Config
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.cells import ReluCell
from graph_ner.models.component import INPUT_OPTIONS, TREE_OPTIONS
from graph_ner.models.embeddings.node_inputs import HEAD_SLOTS, TOKEN_SLOTS, NodeInputs
from graph_ner.models.embeddings.span_tokens import SpanTokenEncoder
from graph_ner.models.encoders import RecursiveEncoder
from graph_ner.models.heads.readout import SiblingReadout
from graph_ner.models.heads.span_scorer import ENTITY_MARGIN, SpanScorer, enumerate_spans
from graph_ner.models.heads.token_roles import TokenRoles
from graph_ner.models.layers import Term
from graph_ner.models.model import SpanScores
from graph_ner.models.parser import Parser
from graph_ner.prediction import ShortSpans
from graph_ner.scoring.calibration import ThresholdCalibrator
from graph_ner.sentence import Sentence
from graph_ner.trees.nodes import MISSING
from graph_ner.vectors import Vectors

PARSER_LOSS_WEIGHT = 0.3
# Brackets far outnumber entities, and would dominate a pretrained encoder's few updates.
FINE_TUNING_PARSER_LOSS_WEIGHT = 0.03
MIN_EXTRA_WIDTH, MAX_EXTRA_WIDTH = 4, 10
COVERED_PERCENTILE = 99


def infer_extra_width(sentences: Sequence[Sentence], decode: str) -> int:
    """Return the default of `--extra-width` for the training `sentences` and the `decode` mode.

    Nested mentions are phrases, which the tree provides. A long name often is not one.
    """
    widths = [end - start for sentence in sentences for start, end, _ in sentence.entities]
    if decode == "nested" or not widths:
        return MIN_EXTRA_WIDTH
    width = np.percentile(widths, COVERED_PERCENTILE, method="higher")
    return int(np.clip(width, MIN_EXTRA_WIDTH, MAX_EXTRA_WIDTH))


class BrnnPlus(Parser):
    """Classifies the tree's nodes and all spans of up to `config.extra_width` tokens.

    Each candidate is scored from its boundary tokens, and a node also from the
    self ‖ left ‖ right readout of the tree passes.
    """

    used_options = INPUT_OPTIONS | TREE_OPTIONS | {"tree_hidden", "extra_width", "own_trees"}
    calibrator = ThresholdCalibrator()
    tokens: SpanTokenEncoder

    def __init__(self, *, config: Config, vocabulary: Vocabulary, vectors: Vectors | None) -> None:
        direction_count = 2 if config.directions == "both" else 1
        self.head_slots = HEAD_SLOTS if config.head_words else ()
        # Word projections also feed the span scorer and the tree directly. In tagging they are
        # cached, so this costs no matrix product.
        self._shortcut_sizes = [
            2 * config.hidden,
            len(self.head_slots) * direction_count * config.tree_hidden,
        ]
        super().__init__(config=config, vocabulary=vocabulary, vectors=vectors)
        self.extra_width = MIN_EXTRA_WIDTH if config.extra_width is None else config.extra_width
        head_dropout = config.dropout / 2
        self.encoder = RecursiveEncoder(
            cell_class=ReluCell,
            hidden=config.tree_hidden,
            layer_count=1,
            directions=config.directions,
            dropout=head_dropout,
            schedule=config.schedule,
        )
        self.inputs = NodeInputs(
            vocabulary=vocabulary,
            slots=["head" if config.head_words else "own"],
            vector_size=self.tokens.size,
            output_size=self.encoder.input_size,
            use_tags=config.tags,
            tag_dropout=head_dropout,
            vector_dropout=0,
        )
        self.readout = SiblingReadout(
            hidden=config.tree_hidden,
            output_size=config.hidden,
            use_siblings=config.siblings,
            dropout=head_dropout,
        )
        self.spans = SpanScorer(
            token_size=self.tokens.size,
            hidden=config.hidden,
            class_count=len(vocabulary.classes),
            lexicon_count=len(vocabulary.lexicons),
            dropout=head_dropout,
        )
        self.roles = TokenRoles(type_ids=vocabulary.type_ids, token_size=self.tokens.size)
        # Added where the tree is predicted, so that the model can weight the two sources apart.
        self.own_tree_input = nn.Parameter(torch.zeros(1, self.encoder.input_size))
        self.own_tree_span = nn.Parameter(torch.zeros(1, config.hidden))

    def _create_token_encoder(self, vectors: Vectors | None) -> SpanTokenEncoder:
        return SpanTokenEncoder(
            **self.get_token_encoder_arguments(),
            vectors=vectors,
            use_tags=False,
            shortcut_size=sum(self._shortcut_sizes),
        )

    @classmethod
    def resolve_options(cls, config: Config) -> Config:
        config = super().resolve_options(config)
        return config.replace(own_trees=1.0) if config.trees == "builtin" else config

    def forward(self, batch: Batch) -> Tensor:
        tokens, shortcut = self.tokens.encode_with_shortcut(batch)
        parser_loss = self.compute_parser_loss(batch, tokens)
        is_predicted = np.full(len(batch.examples), torch.rand(()).item() < self.config.own_trees)
        batch = self._attach_predicted_trees(batch, tokens, is_predicted)
        starts, ends, logits = self._classify_spans(batch, tokens, shortcut, is_predicted)
        entity_loss = self.compute_span_loss(batch, starts, ends, logits, ENTITY_MARGIN)
        weight = FINE_TUNING_PARSER_LOSS_WEIGHT if self.config.fine_tune else PARSER_LOSS_WEIGHT
        return entity_loss + self.roles(batch, tokens) + weight * parser_loss

    def score(self, batch: Batch) -> SpanScores:
        tokens, shortcut = self.tokens.encode_with_shortcut(batch)
        # With `--trees builtin` it was trained on predicted trees only, so it reads no others.
        always_parses = self.config.trees == "builtin" and self.config.own_trees == 1
        is_predicted = np.array([always_parses or e.nodes is None for e in batch.examples])
        batch = self._attach_predicted_trees(batch, tokens, is_predicted)
        starts, ends, logits = self._classify_spans(batch, tokens, shortcut, is_predicted)
        extra = ShortSpans(self.extra_width)
        return SpanScores(
            batch, starts, ends, logits.softmax(dim=1), has_nodes=True, extra_candidates=extra
        )

    @torch.no_grad()
    def _attach_predicted_trees(
        self, batch: Batch, tokens: Tensor, is_predicted: np.ndarray
    ) -> Batch:
        """Return `batch` with the parser's trees where `is_predicted`, [sentences], is true."""
        if not is_predicted.any():
            return batch
        parsed = self.attach_trees(batch, self.chart.parse(batch, tokens))
        sentences = [
            parsed[index] if is_predicted[index] else example.sentence
            for index, example in enumerate(batch.examples)
        ]
        return Batch(self.example_builder(sentences), batch.device)

    def _enumerate_candidates(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Return the starts and ends of the nodes, then of the short spans that are not nodes."""
        nodes, max_width = batch.nodes, self.extra_width
        is_node = np.zeros((batch.token_count, max_width + 2), dtype=bool)
        is_node[nodes.start, np.minimum(nodes.end - nodes.start, max_width + 1)] = True
        starts, ends = enumerate_spans(batch, max_width)
        is_extra = ~is_node[starts, ends - starts]
        return (
            np.concatenate([nodes.start, starts[is_extra]]),
            np.concatenate([nodes.end, ends[is_extra]]),
        )

    def _classify_spans(
        self, batch: Batch, tokens: Tensor, shortcut: Tensor, is_predicted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, Tensor]:
        nodes = batch.nodes
        starts, ends = self._enumerate_candidates(batch)
        node_of_span = np.arange(len(starts))
        node_of_span[len(nodes) :] = MISSING

        span_shortcut, tree_shortcut = shortcut.split(self._shortcut_sizes, dim=1)
        head_tables = tree_shortcut.split(self.encoder.input_size, dim=1)
        node_terms = [
            Term(table, TOKEN_SLOTS[slot](nodes))
            for slot, table in zip(self.head_slots, head_tables, strict=False)
        ]
        source_rows = np.where(is_predicted, 0, MISSING)[batch.sentence_of_token]
        node_terms.append(Term(self.own_tree_input, source_rows[nodes.start]))
        inputs = self.inputs(batch, tokens, np.arange(batch.token_count), node_terms)
        span_terms = self.readout(batch, self.encoder(batch, inputs), node_of_span)
        span_terms.append(Term(self.own_tree_span, source_rows[starts]))
        return starts, ends, self.spans(batch, tokens, span_shortcut, starts, ends, span_terms)
