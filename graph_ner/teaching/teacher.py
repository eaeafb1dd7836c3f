"""The interface of a teacher."""

from abc import ABC, abstractmethod

from graph_ner.sentence import Sentence, TeacherSentence
from graph_ner.spans import ScoredSpan, Span
from graph_ner.teaching.unlabeled import Shard
from graph_ner.text.tokenization import TokenizerSpec


class Teacher(ABC):
    """A model that labels text for a student.

    Attributes:
        types: The entity types that it can predict.
        fingerprint: A hash of all that its output depends on.
        trees: The source of the trees that it was trained on and predicts, if any.
        tokenizer: The tokeniser of its training corpus, if known.
        decode: Its decoding mode.
        reads_documents: Whether its labels may depend on the neighbouring sentences.
    """

    types: list[str]
    fingerprint: str
    trees: str | None = None
    tokenizer: TokenizerSpec | None = None
    decode: str = "flat"
    reads_documents = False

    @abstractmethod
    def label(self, sentences: list[Sentence], shard: Shard | None = None) -> list[TeacherSentence]:
        """Return `sentences` with predicted entities, and with trees if it predicts any.

        Args:
            sentences: Non-empty, in document order. A given tree must be of the source `trees`.
            shard: The same sentences in spaCy's tokens. With it, results may use the disk cache.
        """


def attach_labels(
    sentence: Sentence,
    entities: list[Span],
    probabilities: tuple[ScoredSpan, ...] | None = None,
    unannotated_types: tuple[str, ...] = (),
) -> TeacherSentence:
    """Return the tokens, tree and position of `sentence` with the other arguments as its labels."""
    return TeacherSentence(
        sentence.tokens,
        tuple(entities),
        sentence.tree,
        sentence.document,
        sentence.position,
        probabilities=probabilities,
        unannotated_types=unannotated_types,
    )
