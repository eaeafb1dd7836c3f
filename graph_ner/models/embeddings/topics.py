"""Topic features: mean pretrained word vectors of the surrounding sentences."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import torch
from torch.nn import functional

from graph_ner.document import group_by_document
from graph_ner.graphs.batch import Batch, compute_offsets
from graph_ner.graphs.example import Example
from graph_ner.vectors import Vectors

WINDOWS = ((-8, 9), (-2, 0))
"""Half-open ranges of relative sentence indices: the general subject, and pronoun antecedents."""
SENTENCES_PER_CHUNK = 2000


def add_topics(examples: Sequence[Example], vectors: Vectors) -> None:
    """Set `Example.topic` to the concatenated means of `WINDOWS`, within the document.

    Args:
        examples: In document order. One that is its document's only sentence gets no topic.
        vectors: The word vectors to average.
    """
    documents = group_by_document(example.sentence for example in examples)
    sizes = [len(document) for document in documents]
    if len(sizes) == len(examples):
        return
    examples = list(compress(examples, np.repeat(sizes, sizes) > 1))
    sizes = [size for size in sizes if size > 1]
    offsets = compute_offsets(sizes)
    document_starts, document_ends = np.repeat(offsets[:-1], sizes), np.repeat(offsets[1:], sizes)
    chunks = [
        slice(start, start + SENTENCES_PER_CHUNK)
        for start in range(0, len(examples), SENTENCES_PER_CHUNK)
    ]
    sums = torch.cat([_sum_word_vectors(examples[chunk], vectors) for chunk in chunks])
    indices, lengths = np.arange(len(examples)), np.array([len(example) for example in examples])

    def compute_means(chunk: slice, window: tuple[int, int]) -> torch.Tensor:
        rows = indices[chunk, None] + np.arange(*window)
        is_valid = (rows >= document_starts[chunk, None]) & (rows < document_ends[chunk, None])
        rows = np.where(is_valid, rows, 0)
        weights = is_valid / np.maximum((lengths[rows] * is_valid).sum(axis=1, keepdims=True), 1)
        return functional.embedding_bag(
            torch.from_numpy(rows),
            sums,
            mode="sum",
            per_sample_weights=torch.from_numpy(weights).float(),
        )

    for chunk in chunks:
        topics = torch.cat([compute_means(chunk, window) for window in WINDOWS], dim=1).numpy()
        for example, topic in zip(examples[chunk], topics, strict=True):
            example.topic = topic


def _sum_word_vectors(examples: Sequence[Example], vectors: Vectors) -> torch.Tensor:
    """Return [sentences, size]."""
    batch = Batch(examples)
    table = torch.from_numpy(vectors.lookup(batch.words[0]))
    word_of_token, _, token_offsets = batch.token_tensors
    return functional.embedding_bag(word_of_token, table, token_offsets[:-1], mode="sum")
