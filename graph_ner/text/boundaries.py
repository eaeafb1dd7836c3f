"""A learned correction of spaCy's token boundaries, so that raw text is tokenised as a corpus is.

At each character, a linear model over hashed character n-grams decides whether to flip spaCy's
decision that a token starts there. That merges `#` and `tag`, or Chinese characters into words.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from graph_ner.text.characters import UNSPACED_FOR_TOKENIZATION, Offsets

HASH_BITS = 20
CONTEXT_WIDTH = 3
# (start, end) of each n-gram, relative to the character that may start a token.
CHARACTER_NGRAMS = [
    (start, end) for start in range(-3, 2) for end in range(-1, 4) if 1 <= end - start <= 4
]
CLASS_NGRAMS = [(0, 0), (-2, 1), (-1, 2), (-2, 2), (-3, 1), (-1, 3), (-3, 3)]
MAX_WORD_LENGTH = 5
WORD_MATCH_RANGES = [(0, 1), (1, 2), (2, 3), (0, 2), (0, 3)]
"""The columns of `_match_words` that each word feature combines."""
MIN_FLIP_COUNT, MIN_FLIP_RATE = 3, 0.02
"""A pair of character classes with fewer flips in training keeps spaCy's decision."""
MAX_CACHED_CHUNKS = 100_000
MAX_CACHED_CHUNK_LENGTH = 40

UNSPACED_PATTERN = re.compile(f"[{UNSPACED_FOR_TOKENIZATION}]")
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class TokenizationSample(NamedTuple):
    """A `text` with spaCy's tokens (`base_offsets`) and the corpus's (`gold_offsets`)."""

    text: str
    base_offsets: Offsets
    gold_offsets: Offsets


@cache
def classify_character(character: str) -> str:
    """Return a representative of the class of `character`. Punctuation is returned unchanged."""
    category = unicodedata.category(character)
    if category[0] in "LM" and UNSPACED_PATTERN.match(character):
        return {"H": "あ", "K": "ア"}.get(unicodedata.name(character, " ")[0], "字")
    if category[0] in "LM":
        return "A" if character.isupper() else "a"
    return "0" if category[0] == "N" else "☺" if category == "So" else character


class BoundaryModel:
    """Corrects token offsets; pass it to `Splitter` as `retokenize`.

    Args:
        contexts: The results of `_get_contexts` at which a boundary may flip.
        weights: [2 ** HASH_BITS]. A boundary flips where its features' weights sum above 0.
        words: [2 ** HASH_BITS]. True at the hash of each training word of an unspaced script.
    """

    def __init__(self, contexts: Iterable[str], weights: np.ndarray, words: np.ndarray) -> None:
        self.contexts, self.weights, self.words = frozenset(contexts), weights, words
        self._joins_words = any(context[0] == " " for context in self.contexts)
        self._splits_words = any(re.fullmatch("[字あア]{2}0", context) for context in self.contexts)
        self._cache: dict[str, Offsets] = {}

    def __call__(self, text: str, offsets: Offsets) -> Offsets:
        """Return the corrected `offsets` of one sentence's tokens in `text`."""
        corrected: Offsets = []
        for first, last in _find_chunks(offsets, joins_words=self._joins_words):
            start, end = offsets[first][0], offsets[last - 1][1]
            chunk = text[start:end]
            if last - first == 1 and not self._splits_words and chunk.isalpha():
                corrected.append((start, end))
                continue
            if (chunk_offsets := self._cache.get(chunk)) is None:
                base_starts = [left - start for left, _ in offsets[first:last]]
                chunk_offsets = self._retokenize(chunk, base_starts)
                if len(self._cache) >= MAX_CACHED_CHUNKS:
                    self._cache = {}
                if len(chunk) <= MAX_CACHED_CHUNK_LENGTH:
                    self._cache[chunk] = chunk_offsets
            corrected += [(start + left, start + right) for left, right in chunk_offsets]
        return corrected

    def _retokenize(self, chunk: str, base_starts: list[int]) -> Offsets:
        starts = set(base_starts)
        candidates = [
            (index, context)
            for index, context in _get_contexts(chunk, starts)
            if context in self.contexts
        ]
        if candidates:
            indices, contexts = zip(*candidates, strict=True)
            features = _hash_features(chunk, indices, contexts, self.words)
            scores = self.weights[features].sum(axis=1)
            starts ^= {index for index, score in zip(indices, scores, strict=True) if score > 0}
        sorted_starts = sorted(starts)
        return [
            (start, start + len(chunk[start:end].rstrip()))
            for start, end in zip(sorted_starts, [*sorted_starts[1:], len(chunk)], strict=True)
        ]

    @classmethod
    def fit(cls, samples: Sequence[TokenizationSample]) -> "BoundaryModel | None":
        """Train a linear SVM on the boundaries at which spaCy differs from the corpus.

        Args:
            samples: The training sentences in both tokenisations.

        Returns:
            The model, or None if no context reaches `MIN_FLIP_COUNT` and `MIN_FLIP_RATE`.
        """
        from scipy.sparse import csr_matrix
        from sklearn.svm import LinearSVC

        spaced_token_count = sum(
            " " in sample.text[start:end]
            for sample in samples
            for start, end in sample.gold_offsets
        )
        token_count = sum(len(sample.gold_offsets) for sample in samples)
        joins_words = spaced_token_count > MIN_FLIP_RATE * token_count
        # Chunks are joined by more padding than any n-gram spans, and hashed in one call.
        padded_chunks, rows, chunk_offset = [], [], 0
        for text, offsets, gold_offsets in samples:
            gold_starts = {start for start, _ in gold_offsets}
            for first, last in _find_chunks(offsets, joins_words=joins_words):
                start, end = offsets[first][0], offsets[last - 1][1]
                starts = {left - start for left, _ in offsets[first:last]}
                for index, context in _get_contexts(text[start:end], starts):
                    is_flip = (index in starts) != (start + index in gold_starts)
                    rows.append((chunk_offset + index, context, is_flip))
                padded_chunks.append(text[start:end] + "\0" * CONTEXT_WIDTH)
                chunk_offset += len(padded_chunks[-1])
        context_counts = Counter(context for _, context, _ in rows)
        flip_counts = Counter(context for _, context, is_flip in rows if is_flip)
        active_contexts = {
            context
            for context, count in flip_counts.items()
            if count >= max(MIN_FLIP_COUNT, MIN_FLIP_RATE * context_counts[context])
        }
        if not active_contexts:
            return None
        active_rows = [row for row in rows if row[1] in active_contexts]
        indices, contexts, labels = zip(*active_rows, strict=True)
        word_counts = _count_words(samples)
        # Leave-one-out: a word with a count of 1 is out of vocabulary at its only occurrence.
        features = _hash_features("".join(padded_chunks), indices, contexts, word_counts > 1)
        weights = np.zeros(2**HASH_BITS, dtype=np.float32)
        if all(labels):
            weights[features] = 1
            return cls(active_contexts, weights, word_counts > 0)
        matrix = csr_matrix(
            (
                np.ones(features.size),
                features.ravel(),
                np.arange(0, features.size + 1, features.shape[1]),
            ),
            shape=(len(features), len(weights)),
        )
        svm = LinearSVC(C=0.3, fit_intercept=False, dual=True, tol=1e-2, random_state=0)
        weights[:] = svm.fit(matrix, labels).coef_[0].astype(np.float16)
        return cls(active_contexts, weights, word_counts > 0)


def _find_chunks(offsets: Offsets, *, joins_words: bool) -> Iterator[tuple[int, int]]:
    """Yield the index range of each run of adjacent tokens.

    With `joins_words`, tokens that are separated by one space count as adjacent.
    """
    first = 0
    for index in range(1, len(offsets)):
        if offsets[index][0] - offsets[index - 1][1] > joins_words:
            yield first, index
            first = index
    if offsets:
        yield first, len(offsets)


def _get_contexts(chunk: str, starts: set[int]) -> Iterator[tuple[int, str]]:
    """Yield each index of `chunk` that may start a token, with its context.

    A context is three characters: the classes before and at the index, and "1" if the index is in
    `starts`, else "0". Words of spaced scripts are never split, so indices inside them are skipped.
    """
    previous = classify_character(chunk[0])
    for index in range(1, len(chunk)):
        current = " " if chunk[index].isspace() else classify_character(chunk[index])
        is_start = index in starts
        if current != " " and (is_start or current not in "aA" or previous not in "aA"):
            yield index, f"{previous}{current}{is_start:d}"
        previous = current


def _to_code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint64)


def _reduce_hashes(hashes: np.ndarray) -> np.ndarray:
    """Mix 64-bit `hashes` and reduce them to `HASH_BITS` bits."""
    mixed = (hashes ^ (hashes >> np.uint64(29))) * _HASH_MULTIPLIER
    return (mixed >> np.uint64(64 - HASH_BITS)).astype(np.int32)


def _hash_ngrams(text: str) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each word length with [characters]: the hash of the n-gram from each character."""
    codes = _to_code_points(text + "\0" * MAX_WORD_LENGTH)
    hashes = codes[: len(text)]
    for length in range(2, MAX_WORD_LENGTH + 1):
        hashes = hashes * _HASH_MULTIPLIER + codes[length - 1 : length - 1 + len(text)]
        yield length, _reduce_hashes(hashes)


def _count_words(samples: Sequence[TokenizationSample]) -> np.ndarray:
    """Return [2 ** HASH_BITS]: the frequency of the tokens of unspaced scripts, by hash."""
    # A sentence that occurs with two different spacings counts once.
    sentences = {
        tuple(sample.text[start:end] for start, end in sample.gold_offsets) for sample in samples
    }
    words = [word for sentence in sentences for word in sentence if UNSPACED_PATTERN.search(word)]
    lengths = np.array([len(word) for word in words], dtype=np.int64)
    starts = np.cumsum(lengths) - lengths
    keys = [hashes[starts[lengths == length]] for length, hashes in _hash_ngrams("".join(words))]
    return np.bincount(np.concatenate(keys), minlength=2**HASH_BITS)


def _match_words(text: str, words: np.ndarray) -> np.ndarray:
    """Return [characters, 3]: the lengths of the longest matches of `text` in `words`.

    The columns are the words that start at a character, end before it, and continue through it.
    """
    matches = np.zeros((len(text) + MAX_WORD_LENGTH, 3), dtype=np.uint64)
    if UNSPACED_PATTERN.search(text):
        for length, hashes in _hash_ngrams(text):
            starts = np.flatnonzero(words[hashes])
            matches[starts, 0] = matches[starts + length, 1] = length
            matches[starts[:, None] + np.arange(1, length), 2] = length
    return matches


def _hash_features(
    text: str, indices: Sequence[int], contexts: Sequence[str], words: np.ndarray
) -> np.ndarray:
    """Return [indices, features]: the weight index of each feature, combined with its context."""
    padding = "\0" * CONTEXT_WIDTH
    padded = padding + text + padding
    positions = np.array(indices)
    windows = positions[:, None] + np.arange(2 * CONTEXT_WIDTH)
    classes = "".join(
        " " if character.isspace() else classify_character(character) for character in padded
    )
    columns = [
        _to_code_points(padded)[windows],
        _to_code_points(classes)[windows],
        _match_words(text, words)[positions],
        _to_code_points("".join(contexts)).reshape(-1, 3),
        np.ones((len(indices), 1), np.uint64),
    ]
    return _reduce_hashes(np.concatenate(columns, axis=1) @ _get_projection())


@cache
def _get_projection() -> np.ndarray:
    """Return [columns, features]: an odd multiplier for each column that a feature reads, else 0.

    Saved weights depend on these values, so they are computed without a random number generator.
    """
    width = 2 * CONTEXT_WIDTH
    features = [
        range(shift + CONTEXT_WIDTH + start, shift + CONTEXT_WIDTH + end)
        for shift, ngrams in ((0, CHARACTER_NGRAMS), (width, CLASS_NGRAMS))
        for start, end in ngrams
    ]
    features += [range(2 * width + start, 2 * width + end) for start, end in WORD_MATCH_RANGES]
    context_columns = range(2 * width + 3, 2 * width + 7)
    projection = np.zeros((context_columns.stop, len(features)), dtype=np.uint64)
    for feature, columns in enumerate(features):
        for column in (*columns, *context_columns):
            exponent = 32 * feature + column + 1
            projection[column, feature] = pow(int(_HASH_MULTIPLIER), exponent, 2**64)
    return projection
