"""Recognising unlabelled text that repeats a dev or test sentence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from graph_ner.graphs.vocabulary import normalize_token
from graph_ner.sentence import Sentence

SHINGLE_LENGTH = 50
"""In letters and digits: about 11 words, which rarely recur by chance."""
MIN_SEGMENT_LENGTH = 20

_NON_ALPHANUMERIC = re.compile(r"[\W_]+")
_TERMINATOR = re.compile(r"[.!?…。！？]+")


class HeldOutIndex:
    """Matches `sentences` whatever their case, punctuation, tokens and sentence boundaries."""

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self._keys = {key for sentence in sentences for key in _generate_keys(sentence.tokens)}

    def __contains__(self, sentence: Sentence) -> bool:
        return not self._keys.isdisjoint(_generate_keys(sentence.tokens))


def _generate_keys(tokens: Sequence[str]) -> Iterator[str]:
    """Yield the whole text, its parts between terminators, and a shingle from each token."""
    words = [_NON_ALPHANUMERIC.sub("", normalize_token(token).casefold()) for token in tokens]
    text, offsets = "".join(words), list(accumulate(map(len, words), initial=0))
    if text:
        yield text
    ends = [
        end for token, end in zip(tokens, offsets, strict=False) if _TERMINATOR.fullmatch(token)
    ]
    for start, end in pairwise([0, *ends, len(text)]):
        if end - start >= MIN_SEGMENT_LENGTH:
            yield text[start:end]
    for start in offsets:
        if start + SHINGLE_LENGTH <= len(text):
            yield text[start : start + SHINGLE_LENGTH]
