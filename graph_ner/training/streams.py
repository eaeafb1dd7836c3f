"""Training examples that are read a block at a time, so that memory does not grow with them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from graph_ner.document import find_document_ranges
from graph_ner.graphs.example import Example
from graph_ner.sentence import Sentence, count_tokens
from graph_ner.teaching.labeled_text import LabeledText

SHARDS_PER_BLOCK = 16
MIN_GOLD_FRACTION = 0.2
"""Gold sentences are repeated up to this ratio to the teacher's text, by tokens."""
MAX_GOLD_REPEATS = 8


class ExampleStream(ABC):
    """The examples of each epoch. Its length is their number."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def read_blocks(self, generator: np.random.Generator) -> Iterator[Sequence[Example]]:
        """Yield the blocks of one epoch, in an order that depends only on `generator`."""


class StudentStream(ExampleStream):
    """Blocks of a teacher's shards, each mixed with its part of the gold documents.

    Args:
        text: The teacher's output.
        gold: The corpus's training examples in document order; may be empty.
        prepare: Creates the examples of a shard.
    """

    def __init__(
        self,
        text: LabeledText,
        gold: Sequence[Example],
        prepare: Callable[[Sequence[Sentence]], list[Example]],
    ) -> None:
        self._text, self._prepare = text, prepare
        sentences = [example.sentence for example in gold]
        documents = [[gold[i] for i in indices] for indices in find_document_ranges(sentences)]
        self._documents = documents * count_gold_repeats(
            count_tokens(sentences), text.shards.token_count
        )

    def __len__(self) -> int:
        return self._text.shards.sentence_count + sum(map(len, self._documents))

    def read_blocks(self, generator: np.random.Generator) -> Iterator[Sequence[Example]]:
        shards = self._text.shards
        block_count = -(-len(shards) // SHARDS_PER_BLOCK)
        shard_groups, document_groups = (
            np.array_split(generator.permutation(len(items)), block_count)
            for items in (shards, self._documents)
        )
        for shard_indices, document_indices in zip(shard_groups, document_groups, strict=True):
            yield [
                *(example for i in shard_indices for example in self._prepare(shards[i])),
                *(example for i in document_indices for example in self._documents[i]),
            ]


def count_gold_repeats(gold_token_count: int, text_token_count: int) -> int:
    """Return how often an epoch holds each gold sentence, beside `text_token_count` tokens."""
    repeats = round(MIN_GOLD_FRACTION * text_token_count / max(1, gold_token_count))
    return min(max(1, repeats), MAX_GOLD_REPEATS)
