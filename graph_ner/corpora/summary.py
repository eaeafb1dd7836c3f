"""Corpus statistics: entity counts, overlap between splits and likely annotation errors."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations

from graph_ner.corpora.corpus import SPLITS, Corpus
from graph_ner.corpora.readers.conll2012 import WORD_PLACEHOLDER
from graph_ner.corpora.source import Diagnostics, format_excerpt
from graph_ner.sentence import Sentence

LONG_SENTENCE_TOKENS = 1_000


def count_types(corpus: Corpus) -> dict[str, Counter[str]]:
    """Count the entities of each split of `corpus` by type, including the unaligned ones."""
    return {
        split: Counter(
            entity.label
            for sentence in sentences
            for entity in (*sentence.entities, *sentence.unaligned)
        )
        for split, sentences in corpus.splits.items()
    }


def describe_split_overlap(corpus: Corpus) -> list[str]:
    """Return one note for each pair of splits of `corpus` that have sentences in common."""
    notes = []
    for earlier, later in combinations([split for split in SPLITS if split in corpus.splits], 2):
        earlier_tokens = {sentence.tokens for sentence in corpus.splits[earlier]}
        sentences = corpus.splits[later]
        duplicates = [
            sentence
            for sentence in sentences
            if sentence.tokens in earlier_tokens and sentence.tokens[0] != WORD_PLACEHOLDER
        ]
        if duplicates:
            longest = max(duplicates, key=lambda sentence: len(sentence.tokens))
            notes.append(
                f"{len(duplicates):,} of the {len(sentences):,} {later} sentences "
                f"({len(duplicates) / len(sentences):.1%}) are also in {earlier}, "
                f"such as {format_excerpt(longest.tokens)} ({longest.origin})"
            )
    return notes


def report_anomalies(sentences: Iterable[Sentence], diagnostics: Diagnostics) -> None:
    """Report unaligned entities, very long sentences and near-duplicate types to `diagnostics`.

    `sentences` are not modified.
    """
    spellings: dict[str, dict[str, None]] = defaultdict(dict)
    for sentence in sentences:
        for entity in sentence.entities:
            spellings[_normalize_label(entity.label)][entity.label] = None
        for start, end, _ in sentence.unaligned:
            diagnostics.add(
                "entities that start or end inside a token, and so count as missed",
                f"{sentence.origin} {(sentence.text or '')[start:end][:30]!r}",
            )
        if len(sentence.tokens) > LONG_SENTENCE_TOKENS:
            kind = f"sentences of over {LONG_SENTENCE_TOKENS:,} tokens, which may lack their breaks"
            diagnostics.add(kind, sentence.origin)
    for labels in spellings.values():
        if len(labels) > 1:
            diagnostics.add(
                "types that differ only in case or encoding, kept apart", " and ".join(labels)
            )


def _normalize_label(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold()
