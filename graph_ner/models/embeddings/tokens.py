"""The token encoder: a contextual vector for each token."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graph_ner.document import group_by_document
from graph_ner.errors import GraphNerError
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.example import Example
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.models.embeddings.bilstm import BiLstm
from graph_ner.models.embeddings.frozen import compute_frozen_features
from graph_ner.models.embeddings.pretrained import PretrainedEncoder
from graph_ner.models.embeddings.word_cache import WordCache
from graph_ner.models.embeddings.words import WordEncoder
from graph_ner.models.layers import Dropout
from graph_ner.models.products import Linear
from graph_ner.vectors import Vectors

CONTEXT_TOKENS = 32


class PretrainedOptions(NamedTuple):
    """The arguments of a `PretrainedEncoder`."""

    name: str
    frozen: bool
    revision: str | None
    preprocessing_version: int


class TokenEncoder(nn.Module):
    """A BiLSTM over the sum of projected word, tag and pretrained-encoder features.

    Args:
        vocabulary: Provides the words, characters and tags.
        vectors: Pretrained word vectors, if any.
        hidden: The width of the BiLSTM's input, and of its state per direction.
        layer_count: The number of BiLSTM layers.
        dropout: The rate on word features and BiLSTM outputs; half of it on the other inputs.
        use_words: See `WordEncoder`.
        use_characters: See `WordEncoder`.
        word_dropout: See `WordEmbedding`.
        use_tags: Whether part-of-speech tags are an input, which requires trees.
        pretrained: The Hugging Face encoder to load, if any.
        pretrained_dropout: See `WordEmbedding`.
        shortcut_size: The number of projected columns beyond those that the BiLSTM reads.

    Attributes:
        width: The width of the BiLSTM's input.
        size: The width of the output, `2 * hidden`.
        tuned: The pretrained encoder, if it is fine-tuned.
        encoder_fingerprint: The hash of the pretrained encoder's checkpoint, if any.
        encoder_revision: Its hub commit. None without an encoder, or for a local directory.

    Raises:
        GraphNerError: All inputs are disabled, or the pretrained encoder cannot be loaded.
    """

    def __init__(
        self,
        *,
        vocabulary: Vocabulary,
        vectors: Vectors | None,
        hidden: int,
        layer_count: int,
        dropout: float,
        use_words: bool,
        use_characters: bool,
        word_dropout: float,
        use_tags: bool,
        pretrained: PretrainedOptions | None,
        pretrained_dropout: float = 0,
        shortcut_size: int = 0,
    ) -> None:
        super().__init__()
        if not (use_words or use_characters or use_tags or pretrained):
            raise GraphNerError(
                "no input features: words and characters are false, the model reads no tags, "
                "and encoder is not set"
            )
        self.width, self.size = hidden, 2 * hidden
        projected_size = hidden + shortcut_size
        self.dropout = Dropout(dropout)
        self.half_dropout = Dropout(dropout / 2)
        self.words = WordEncoder(
            vocabulary=vocabulary,
            vectors=vectors,
            use_words=use_words,
            use_characters=use_characters,
            word_dropout=word_dropout,
            pretrained_dropout=pretrained_dropout,
            centered=True,
        )
        self.word_cache = WordCache()
        if self.words.size:
            self.from_words: nn.Module = Linear(self.words.size, projected_size)
        symbol_count = len(vocabulary.symbol_ids) + 1
        self.tags = nn.Embedding(symbol_count, projected_size) if use_tags else None
        if self.tags is not None:
            nn.init.normal_(self.tags.weight, std=0.2)
        # A tuple is not a submodule, so a frozen encoder is neither saved nor set to training mode.
        self.frozen: tuple[PretrainedEncoder, ...] = ()
        self.tuned: PretrainedEncoder | None = None
        self.encoder_fingerprint: str | None = None
        self.encoder_revision: str | None = None
        if pretrained:
            encoder = PretrainedEncoder(**pretrained._asdict())
            self.encoder_fingerprint = encoder.checkpoint_fingerprint
            self.encoder_revision = encoder.revision
            if pretrained.frozen:
                self.frozen = (encoder.eval(),)
            else:
                self.tuned = encoder
            self.from_encoder = Linear(encoder.size, projected_size)
        self.lstm = BiLstm(
            input_size=hidden, hidden=hidden, layer_count=layer_count, dropout=dropout
        )

    def prepare_examples(
        self, examples: Sequence[Example], device: torch.device, *, cache: bool
    ) -> None:
        """Set the fields of each example that depend on its neighbouring sentences.

        Args:
            examples: In document order. If all have `features`, those are kept.
            device: The device on which a frozen encoder runs.
            cache: Whether a frozen encoder's features use the disk cache.
        """
        sentences = [example.sentence for example in examples]
        for encoder in self.frozen if any(e.features is None for e in examples) else ():
            cache_key = self.encoder_fingerprint if cache else None
            arrays = compute_frozen_features(encoder.to(device), sentences, cache_key=cache_key)
            for example, features in zip(examples, arrays, strict=False):
                example.features = features
        if self.tuned is not None:
            remaining = iter(examples)
            for document in group_by_document(sentences):
                tokens = document.tokens
                end = 0
                for sentence in document:
                    start, end = end, end + len(sentence.tokens)
                    before = tokens[max(0, start - CONTEXT_TOKENS) : start]
                    next(remaining).context = before, tokens[end : end + CONTEXT_TOKENS]

    def forward(self, batch: Batch, extra_inputs: Tensor | None = None) -> Tensor:
        """Return [tokens, size] for `batch`. `extra_inputs`, [tokens, width], adds to the input."""
        return self._contextualize(batch, self._embed(batch, extra_inputs))

    def _embed(self, batch: Batch, extra_inputs: Tensor | None) -> Tensor:
        """Return the summed inputs, [tokens, width + shortcut_size]."""
        terms = [] if extra_inputs is None else [extra_inputs]
        if self.words.size:
            projected = self.word_cache(batch.words[0], self._project_words)
            terms.append(projected.index_select(0, batch.token_tensors.word_of_token))
        if self.tags is not None:
            terms.append(self.tags(batch.to_tensor(batch.symbols[batch.nodes.is_leaf])))
        if self.frozen or self.tuned is not None:
            features = self._get_encoder_features(batch)
            features = functional.layer_norm(features, features.shape[1:])
            terms.append(self.from_encoder(self.half_dropout(features)))
        return sum(terms[1:], terms[0])

    def _project_words(self, words: Sequence[str]) -> Tensor:
        return self.from_words(self.dropout(self.words(words)))

    def _contextualize(self, batch: Batch, inputs: Tensor) -> Tensor:
        """Map [tokens, width] to [tokens, size]."""
        return self.lstm(batch, self.half_dropout(inputs))

    def _get_encoder_features(self, batch: Batch) -> Tensor:
        if self.tuned is None:
            parts = [example.features for example in batch.examples if example.features is not None]
            return batch.to_tensor(np.concatenate(parts)).to(self.from_encoder.weight.dtype)
        texts, is_in_sentence = [], []
        for example in batch.examples:
            before, after = example.context
            texts.append(before + example.sentence.tokens + after)
            is_in_sentence += [False] * len(before) + [True] * len(example) + [False] * len(after)
        return self.tuned(texts)[batch.to_tensor(np.flatnonzero(is_in_sentence))]
