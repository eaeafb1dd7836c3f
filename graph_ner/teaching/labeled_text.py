"""The teacher's output as a student trains on it: the shards on disk, and bounded statistics."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from graph_ner.sentence import Sentence, count_token_frequencies
from graph_ner.teaching.held_out import HeldOutIndex
from graph_ner.teaching.spool import Spool
from graph_ner.teaching.type_mapping import TypeMapping

MAX_WORDS = 40_000
"""The limit on the rows that the text adds to the student's word table."""
MAX_COUNTED_WORDS = 10 * MAX_WORDS
SAMPLE_TOKENS = 100_000


class LabeledText:
    """Collects labelled shards.

    Args:
        mapping: Converts the teacher's types.
        held_out: The dev and test sentences, whose repetitions are left out.

    Attributes:
        shards: The sentences that are kept, with document ids that are unique among all shards.
        sample: The first `SAMPLE_TOKENS` of them, which provide the labels of the vocabulary.
        excluded_count: The number of sentences that were left out.
        entity_count: The number of entities that are kept.
    """

    def __init__(self, mapping: TypeMapping, held_out: Iterable[Sentence]) -> None:
        self.mapping, self._held_out = mapping, HeldOutIndex(held_out)
        self.shards = Spool()
        self.sample: list[Sentence] = []
        self.excluded_count = self.entity_count = 0
        self._token_counts: Counter[str] = Counter()

    def add_shard(self, shard: list[Sentence]) -> None:
        """Add the teacher's output for one `shard`."""
        sentences = [
            replace(self.mapping.apply(s), document=f"{len(self.shards)}:{s.document}")
            for s in shard
            if s not in self._held_out
        ]
        self.excluded_count += len(shard) - len(sentences)
        if not sentences:
            return
        if self.shards.token_count < SAMPLE_TOKENS:
            self.sample += sentences
        self.shards.append(sentences)
        self.entity_count += sum(len(sentence.entities) for sentence in sentences)
        self._token_counts.update(count_token_frequencies(sentences))
        if len(self._token_counts) > MAX_COUNTED_WORDS:
            self._token_counts = Counter(
                dict(self._token_counts.most_common(MAX_COUNTED_WORDS // 2))
            )

    def count_frequent_tokens(self) -> Counter[str]:
        """Return the counts of up to `MAX_WORDS` tokens that recur.

        The others train the row of the unknown word, which every new name has in tagging.
        """
        return Counter({t: n for t, n in self._token_counts.most_common(MAX_WORDS) if n > 1})
