"""Whether the data, `--lang` and the vectors agree on a language."""

import importlib
from collections import Counter

from graph_ner.errors import GraphNerError
from graph_ner.vectors import Vectors

# Large vector tables know many foreign words, so coverage alone misses a wrong language.
# Function words identify it: in running text they are a third of the words or more.
COMMON_LANGUAGES = "ar da de el en es fi fr he hi id it ja ko nb nl pl pt ro ru sv tr uk zh"
MIN_TOKEN_COUNT = 300


def describe_vector_coverage(word_counts: Counter[str], vectors: Vectors) -> str:
    """Return a sentence on the fraction of `word_counts` that `vectors` covers."""
    word_coverage, token_coverage = _compute_coverage(word_counts, vectors)
    return f"{word_coverage:.0%} of the training words have one ({token_coverage:.0%} of tokens)."


def check_language(word_counts: Counter[str], lang: str, vectors: Vectors | None) -> None:
    """Raise `GraphNerError` if `word_counts` or `vectors` are evidently not in language `lang`."""
    if vectors and vectors.lang not in (None, lang, "xx"):
        raise GraphNerError(
            f"{vectors.name} is for the language {vectors.lang!r}, but --lang is {lang!r}. "
            f"If the data is in that language, add --lang {vectors.lang}."
        )
    alphabetic = Counter({word: count for word, count in word_counts.items() if word.isalpha()})
    if alphabetic.total() < MIN_TOKEN_COUNT:
        return
    lang_fraction = _compute_stop_word_fraction(alphabetic, lang)
    if lang_fraction is not None and lang_fraction < 0.15:
        fraction, best_lang = max(
            (_compute_stop_word_fraction(alphabetic, code) or 0, code)
            for code in COMMON_LANGUAGES.split()
        )
        if fraction > max(0.25, 3 * lang_fraction):
            raise GraphNerError(
                f"the data does not look like {lang!r}: {lang_fraction:.0%} of its words "
                f"are function words of that language, and {fraction:.0%} of {best_lang!r}. "
                f"Name its language: --lang {best_lang}"
            )
    if (
        vectors
        and len(vectors.table) > 10_000
        and (fraction := _compute_coverage(alphabetic, vectors)[1]) < 0.3
    ):
        raise GraphNerError(
            f"{vectors.name} has vectors for only {fraction:.0%} of the tokens, so it is for "
            "another language. Give --lang, other --vectors, or --vectors none."
        )


def _compute_coverage(word_counts: Counter[str], vectors: Vectors) -> tuple[float, float]:
    words = list(word_counts)
    covered_words = [
        word
        for start in range(0, len(words), 10_000)
        for word, vector in zip(
            words[start:], vectors.lookup(words[start : start + 10_000]), strict=False
        )
        if vector.any()
    ]
    return len(covered_words) / len(words), sum(
        word_counts[word] for word in covered_words
    ) / word_counts.total()


def _compute_stop_word_fraction(word_counts: Counter[str], lang: str) -> float | None:
    try:
        stop_words = importlib.import_module(f"spacy.lang.{lang}.stop_words").STOP_WORDS
    except ImportError:
        return None
    return (
        sum(count for word, count in word_counts.items() if word.lower() in stop_words)
        / word_counts.total()
    )
