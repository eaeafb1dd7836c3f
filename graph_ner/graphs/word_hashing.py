"""Word hashes, so that a saved vocabulary holds no readable training word."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from hashlib import blake2b
from itertools import combinations, islice, pairwise

HASH_BYTES = 4
"""Short on purpose: enumerating a large space, such as account numbers, yields mostly collisions.
Two words that collide share a table row, which affects about 2 words in 100,000."""
PSEUDO_WORD_COUNT = 16
MAX_PSEUDO_WORD_LENGTH = 20
MIN_BIGRAM_WORDS = 5
MAX_ATTEMPTS = 10


def hash_word(word: str, salt: str) -> str:
    """Return the hexadecimal key of `word` in a vocabulary with this `salt`."""
    data = (salt + word).encode(errors="surrogatepass")
    return blake2b(data, digest_size=HASH_BYTES).hexdigest()


def hash_word_counts(
    word_counts: Mapping[str, int], salt: str | None = None
) -> tuple[dict[str, int], str]:
    """Replace each word by its hash.

    Args:
        word_counts: The frequency of each training word.
        salt: That of an existing table, if the hashes must match it.

    Returns:
        The frequency of each hash, and the salt. Equal frequencies are ordered by hash, since
        corpus order would spell out the sentences. A new salt derives from the words, so the
        same data gives the same table.
    """
    salt = salt or blake2b(ascii(sorted(word_counts.items())).encode(), digest_size=8).hexdigest()
    hash_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        hash_counts[hash_word(word, salt)] += count
    return dict(sorted(hash_counts.items(), key=lambda item: (-item[1], item[0]))), salt


def generate_pseudo_words(words: Collection[str]) -> list[str]:
    """Return strings that resemble `words`, and of which none is among them.

    They are sampled from the common character bigrams of `words`, with all digits as 0.
    Characters drawn independently give features unlike those of real words, which slows the
    parser's training, and rare bigrams would spell out parts of the words that have them.
    """
    bigram_counts = Counter(
        bigram for word in words for bigram in set(pairwise(["", *re.sub(r"\d", "0", word)]))
    )
    successors: dict[str, list[str]] = defaultdict(list)
    for (previous, character), count in sorted(bigram_counts.items()):
        if count >= MIN_BIGRAM_WORDS or not previous:
            successors[previous] += [character] * count
    generator = random.Random(0)

    def sample_string(length: int) -> str:
        characters = [""]
        for _ in range(min(length, MAX_PSEUDO_WORD_LENGTH)):
            characters.append(generator.choice(successors[characters[-1]] or successors[""]))
        return "".join(characters)

    pseudo_words: list[str] = []
    for word in sorted(words)[:: len(words) // PSEUDO_WORD_COUNT + 1]:
        attempts = (sample_string(len(word)) for _ in range(MAX_ATTEMPTS))
        # With a small vocabulary, every sample may reproduce a training word.
        pseudo_words += islice((text for text in attempts if not _reveals_word(text, words)), 1)
    return pseudo_words or [""]


def _reveals_word(text: str, words: Collection[str]) -> bool:
    """Whether `text` is one of `words`, contains one, or is a long part of one."""
    min_length = 3 if text.isascii() else 2
    indices = combinations(range(len(text) + 1), 2)
    parts = (text[start:end] for start, end in indices if end - start >= min_length)
    if text in words or any(part in words for part in parts):
        return True
    return len(text) > min_length and any(text in word for word in words)
