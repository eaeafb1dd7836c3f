"""The token encoder of `span` and `brnn-plus`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from graph_ner.graphs.batch import Batch
from graph_ner.graphs.example import Example
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.embeddings.tokens import TokenEncoder
from graph_ner.models.embeddings.topics import WINDOWS, add_topics
from graph_ner.models.products import Linear
from graph_ner.vectors import Vectors

WORD_LAYER_FACTOR = 4
# These simulate the words without a vector and the sentences without a document of tagging.
PRETRAINED_DROPOUT = 0.3
TOPIC_DROPOUT = 0.15


class SpanTokenEncoder(TokenEncoder):
    """Adds a wide hidden layer per word, a shortcut around the BiLSTM, and the sentence's topic.

    These cost little in tagging, where each word is projected only once.

    Args:
        vocabulary: Topics are used only if its training data has documents.
        vectors: Pretrained word vectors. Without them there are no topics.
        shortcut_size: The width of the second result of `encode_with_shortcut`.
        **arguments: The other arguments of `TokenEncoder`.
    """

    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        vectors: Vectors | None,
        shortcut_size: int,
        **arguments: Any,
    ) -> None:
        super().__init__(
            vocabulary=vocabulary,
            vectors=vectors,
            shortcut_size=shortcut_size,
            pretrained_dropout=PRETRAINED_DROPOUT,
            **arguments,
        )
        self.shortcut_size = shortcut_size
        self.topic_vectors = vectors if vocabulary.has_passages else None
        projected_size, layer_size = self.width + shortcut_size, WORD_LAYER_FACTOR * self.width
        if self.words.size:
            self.from_words = nn.Sequential(
                Linear(self.words.size, layer_size),
                nn.ReLU(),
                self.half_dropout,
                Linear(layer_size, projected_size),
            )
        if self.topic_vectors:
            topic_size = len(WINDOWS) * self.topic_vectors.size
            self.from_topic = Linear(topic_size, projected_size, bias=False)
            nn.init.zeros_(self.from_topic.weight)

    def prepare_examples(
        self, examples: Sequence[Example], device: torch.device, *, cache: bool
    ) -> None:
        super().prepare_examples(examples, device, cache=cache)
        if self.topic_vectors:
            add_topics(examples, self.topic_vectors)

    def encode_with_shortcut(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the BiLSTM's output for `batch`, [tokens, size], and [tokens, shortcut_size]."""
        inputs = self._embed(batch, self._project_topics(batch) if self.topic_vectors else None)
        tokens, shortcut = inputs.split([self.width, self.shortcut_size], dim=1)
        return self._contextualize(batch, tokens), self.dropout(shortcut)

    def _project_topics(self, batch: Batch) -> Tensor | None:
        rows = [example.topic for example in batch.examples]
        if not self.training and all(row is None for row in rows):
            return None
        zeros = np.zeros(self.from_topic.in_features, dtype=np.float32)
        topics = np.stack([zeros if row is None else row for row in rows])
        if self.training:
            topics[(torch.rand(len(topics)) < TOPIC_DROPOUT).numpy()] = 0
        inputs = batch.to_tensor(topics).to(self.from_topic.weight.dtype)
        projected = self.from_topic(self.dropout(inputs))
        return projected.index_select(0, batch.token_tensors.sentence_of_token)
