"""A document: the sentences that are each other's context."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from typing import Self

from graph_ner.sentence import Sentence


@dataclass(frozen=True, slots=True)
class Document:
    """Consecutive sentences of one source text.

    Attributes:
        id: The `Sentence.document` of each sentence; None for a sentence without a document.
        sentences: In reading order.
    """

    id: str | None
    sentences: tuple[Sentence, ...]

    @classmethod
    def from_sentences(cls, document_id: str, sentences: Iterable[Sentence]) -> Self:
        """Create a document from copies of `sentences`.

        Each copy has `document` set to `document_id`, and `position` set to its index.
        """
        # `dataclasses.replace` takes three times as long, and tagging calls this for every text.
        return cls(
            document_id,
            tuple(
                Sentence(
                    sentence.tokens,
                    sentence.entities,
                    sentence.tree,
                    document_id,
                    index,
                    sentence.text,
                    sentence.unaligned,
                    sentence.origin,
                )
                if type(sentence) is Sentence
                else replace(sentence, document=document_id, position=index)
                for index, sentence in enumerate(sentences)
            ),
        )

    def __len__(self) -> int:
        return len(self.sentences)

    def __iter__(self) -> Iterator[Sentence]:
        return iter(self.sentences)

    @property
    def tokens(self) -> tuple[str, ...]:
        """The tokens of all sentences, in order."""
        return tuple(token for sentence in self.sentences for token in sentence.tokens)


def group_by_document(sentences: Iterable[Sentence]) -> Iterator[Document]:
    """Group consecutive `sentences` by `document`. A sentence without an id is a document alone."""
    for document_id, group in groupby(sentences, key=lambda sentence: sentence.document):
        if document_id is None:
            yield from (Document(None, (sentence,)) for sentence in group)
        else:
            yield Document(document_id, tuple(group))


def find_document_ranges(sentences: Iterable[Sentence]) -> list[range]:
    """Return the indices into `sentences` of each document of `group_by_document`."""
    sizes = map(len, group_by_document(sentences))
    return [range(*bounds) for bounds in pairwise(accumulate(sizes, initial=0))]
