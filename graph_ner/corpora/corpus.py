"""The in-memory corpus and its content fingerprint."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import xxhash

from graph_ner.sentence import Sentence

SPLITS = ("train", "dev", "test")


@dataclass
class Corpus:
    """The loaded splits of a corpus.

    Attributes:
        name: The name to use in messages.
        splits: The sentences of each requested split that exists.
        trees: The tree source: `corpus`, `gold` or `auto` (CoNLL-2012), `dependencies`
            (projected from CoNLL-U), a parser's name as in `--trees`, or None without trees.
        notes: Messages for the user on data that was skipped, held out or corrected.
    """

    name: str
    splits: dict[str, list[Sentence]]
    trees: str | None
    notes: list[str] = field(default_factory=list)


def compute_fingerprint(sentences: Iterable[Sentence]) -> str:
    """Hash all the content of `sentences` that a model or a score can depend on.

    Runs store this hex digest, so a change to its definition would invalidate them.
    """
    hasher = xxhash.xxh3_128()
    document = None
    for sentence in sentences:
        # Hash only the document boundaries, since an id may be derived from a file name.
        continues_document = document is not None and sentence.document == document
        document = sentence.document
        tags, phrases = sentence.tree or ((), ())
        spans = [
            list(map(tuple, group)) for group in (phrases, sentence.entities, sentence.unaligned)
        ]
        hasher.update(ascii((sentence.tokens, tags, spans, continues_document)).encode())
    return hasher.hexdigest()
