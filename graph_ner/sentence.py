"""The sentence that every reader produces and every model reads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from graph_ner.spans import ScoredSpan, Span
from graph_ner.trees.tree import Tree


def find_token_offsets(text: str, tokens: Sequence[str]) -> list[tuple[int, int]] | None:
    """Return each token's `(start, end)` in `text`, or None unless all `tokens` occur in order."""
    offsets, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0:
            return None
        end = start + len(token)
        offsets.append((start, end))
    return offsets


@dataclass(frozen=True, slots=True)
class Sentence:
    """A tokenised sentence with its optional annotation and its location in a corpus."""

    tokens: tuple[str, ...]
    entities: tuple[Span, ...] = ()
    """Gold entities over tokens. They may nest or cross."""
    tree: Tree | None = None
    document: str | None = None
    """The id of the sentence's document, if the source has documents."""
    position: int = 0
    """The sentence's index in its document, from 0."""
    text: str | None = None
    """The sentence as written, where the source has it. The tokens occur in it, in order.
    Markup that `Splitter` has masked is replaced by spaces."""
    unaligned: tuple[Span, ...] = ()
    """Gold entities that end inside a token, in characters of `text`. They count in recall."""
    origin: str = field(default="", compare=False)
    """The source file and line number, for error messages."""

    def get_text_offsets(self) -> tuple[str, list[tuple[int, int]]]:
        """Return `text`, or else the tokens joined by spaces, and each token's offsets in it."""
        text = " ".join(self.tokens) if self.text is None else self.text
        offsets = find_token_offsets(text, self.tokens)
        assert offsets is not None
        return text, offsets

    def get_character_spans(self) -> list[Span]:
        """Return all gold entities, in characters of the text that `get_text_offsets` returns."""
        offsets = self.get_text_offsets()[1]
        aligned = (
            Span(offsets[start][0], offsets[end - 1][1], label)
            for start, end, label in self.entities
        )
        return [*aligned, *self.unaligned]


@dataclass(frozen=True, slots=True)
class TeacherSentence(Sentence):
    """A training sentence whose `entities` a model predicted, wholly or in part."""

    probabilities: tuple[ScoredSpan, ...] | None = None
    """Soft targets, which replace `entities` in a span loss. Each label is a key of
    `Vocabulary.class_ids`, and the rest of a span's probability is that of no entity."""
    unannotated_types: tuple[str, ...] = ()
    """The types that the teacher does not know, so that any other span may have one."""


def count_tokens(sentences: Iterable[Sentence]) -> int:
    """Return the total length of `sentences`."""
    return sum(len(sentence.tokens) for sentence in sentences)


def count_token_frequencies(sentences: Iterable[Sentence]) -> Counter[str]:
    """Return the frequency of each token of `sentences`."""
    return Counter(token for sentence in sentences for token in sentence.tokens)
