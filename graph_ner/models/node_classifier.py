"""The paper's model around any encoder: inputs, node states, readout, and a class for each node."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from graph_ner.config import Config
from graph_ner.errors import GraphNerError
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.example import Example
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.cells import Cell
from graph_ner.models.component import INPUT_OPTIONS, TREE_OPTIONS
from graph_ner.models.embeddings.node_inputs import HEAD_SLOTS, SENTENCE_MEAN, NodeInputs
from graph_ner.models.embeddings.word_cache import WordCache
from graph_ner.models.embeddings.words import WordEncoder
from graph_ner.models.encoders import Encoder, RecursiveEncoder
from graph_ner.models.heads.readout import SiblingReadout
from graph_ner.models.layers import sum_rows
from graph_ner.models.model import Model, SpanScores
from graph_ner.scoring.coverage import compute_node_coverage
from graph_ner.vectors import Vectors


class NodeClassifier(Model):
    """Classifies each tree node from its state and those of its siblings.

    Args:
        config: The options of the run.
        vocabulary: Built from the training sentences.
        vectors: Pretrained word vectors, if any.
        component: The encoder class, or the cell class of a `RecursiveEncoder`.

    Raises:
        GraphNerError: `config.encoder` is set.
    """

    used_options = INPUT_OPTIONS | TREE_OPTIONS | {"sentence_mean"}

    def __init__(
        self,
        *,
        config: Config,
        vocabulary: Vocabulary,
        vectors: Vectors | None,
        component: type[Cell] | type[Encoder],
    ) -> None:
        if config.encoder:
            raise GraphNerError(
                f"--model {config.model} does not support --encoder. Use --model brnn-plus."
            )
        super().__init__(config=config, vocabulary=vocabulary, vectors=vectors)
        encoder = self._create_encoder(component)
        self.words = WordEncoder(**self.get_word_encoder_arguments(), vectors=vectors)
        slots = ["own"]
        slots += HEAD_SLOTS if config.head_words else []
        slots += [SENTENCE_MEAN] if config.sentence_mean else []
        self.inputs = NodeInputs(
            vocabulary=vocabulary,
            slots=slots if self.words.size else [],
            vector_size=self.words.size,
            output_size=encoder.input_size,
            use_tags=config.tags,
            tag_dropout=config.dropout,
            vector_dropout=config.dropout,
        )
        self.word_cache = WordCache()
        self.encoder = encoder
        self.readout = SiblingReadout(
            hidden=encoder.output_size,
            output_size=len(vocabulary.classes),
            use_siblings=config.siblings,
            dropout=config.dropout,
        )

    def _create_encoder(self, component: type[Cell] | type[Encoder]) -> Encoder | RecursiveEncoder:
        config = self.config
        if issubclass(component, Encoder):
            return component(config=config)
        return RecursiveEncoder(
            cell_class=component,
            hidden=config.hidden,
            layer_count=config.layers,
            directions=config.directions,
            dropout=config.dropout,
            schedule=config.schedule,
        )

    def compute_logits(self, batch: Batch) -> Tensor:
        """Return the logits of the nodes of `batch`, [nodes, classes]."""
        words, word_of_token = batch.words
        size, products = self.words.size, None
        if not size:
            vectors = torch.empty(0, 0)
        elif self.word_cache.is_enabled:
            rows = self.word_cache(words, lambda new: self.inputs.append_products(self.words(new)))
            vectors, products = rows[:, :size], rows[:, size:]
        else:
            vectors = self.words(words)
        states = self.encoder(batch, self.inputs(batch, vectors, word_of_token, products=products))
        return sum_rows(self.readout(batch, states, np.arange(len(states))))

    def forward(self, batch: Batch) -> Tensor:
        logits = self.compute_logits(batch)
        return self.compute_span_loss(batch, batch.nodes.start, batch.nodes.end, logits)

    def score(self, batch: Batch) -> SpanScores:
        probabilities = self.compute_logits(batch).softmax(dim=1)
        return SpanScores(batch, batch.nodes.start, batch.nodes.end, probabilities, has_nodes=True)

    def describe_examples(self, examples: Sequence[Example]) -> str:
        coverage = compute_node_coverage(
            (example.sentence, example.nodes) for example in examples if example.nodes is not None
        )
        return f"{coverage:.1f}% of the training entities are nodes; only those can be found."
