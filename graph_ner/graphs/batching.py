"""Grouping of examples into batches.

Sentences of similar length have trees of similar depth and need little padding, so they share a
batch. Batches have about equal token counts, so that every token has the same weight in training.
"""

from collections.abc import Sequence

import numpy as np

from graph_ner.document import find_document_ranges
from graph_ner.graphs.example import Example

MAX_PADDING_FACTOR = 4
"""The limit on a batch's padded size, as a multiple of `tokens_per_batch`."""


class BatchSampler:
    """Groups examples into batches, for training and for tagging.

    Args:
        examples: In document order.
        keep_documents: Whether a document's sentences stay in one batch and in order, as edges
            between sentences require. A batch then exceeds its size for a long document.
    """

    def __init__(self, examples: Sequence[Example], *, keep_documents: bool = False) -> None:
        self._lengths = [len(example) for example in examples]
        self._documents = None
        if keep_documents:
            self._documents = find_document_ranges(example.sentence for example in examples)

    def sample(
        self, tokens_per_batch: float, generator: np.random.Generator | None = None
    ) -> list[list[int]]:
        """Return the example indices of each batch. The arguments are `batch_by_length`'s."""
        if self._documents is None:
            return batch_by_length(self._lengths, tokens_per_batch, generator)
        lengths = [sum(self._lengths[index] for index in indices) for indices in self._documents]
        return [
            [index for document_index in batch for index in self._documents[document_index]]
            for batch in batch_by_length(lengths, tokens_per_batch, generator)
        ]

    def get_shard(self, rank: int, shard_count: int) -> list[int]:
        """Return the indices for process `rank`: every `shard_count`th sentence or document."""
        if self._documents is None:
            return list(range(rank, len(self._lengths), shard_count))
        return [index for indices in self._documents[rank::shard_count] for index in indices]


def batch_by_length(
    lengths: Sequence[int], tokens_per_batch: float, generator: np.random.Generator | None = None
) -> list[list[int]]:
    """Group items of similar length.

    Args:
        lengths: The token count of each item.
        tokens_per_batch: The approximate token count of a batch.
        generator: Randomises the batches and their order. Without it, they ascend by length.

    Returns:
        The item indices of each batch.
    """
    sizes = np.asarray(lengths)
    jitter = 1 if generator is None else generator.uniform(0.8, 1.25, len(sizes))
    order = np.argsort(sizes * jitter, kind="stable")
    batch_indices = (np.cumsum(sizes[order]) - 1) // tokens_per_batch
    max_padded_size = MAX_PADDING_FACTOR * tokens_per_batch
    batches = []
    for group in np.split(order, np.flatnonzero(np.diff(batch_indices)) + 1):
        # One very long sentence would pad many short ones to its length.
        while len(group) > 1 and len(group) * sizes[group].max() > max_padded_size:
            is_long = sizes[group] > sizes[group].max() / MAX_PADDING_FACTOR
            batches.append(group[is_long].tolist())
            group = group[~is_long]
        if len(group):
            batches.append(group.tolist())
    if generator is not None:
        generator.shuffle(batches)
    return batches
