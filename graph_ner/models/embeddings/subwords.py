"""Tokenizes each word into the sub-words that it has in running text."""

import threading
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Literal, TypeAlias, get_args

from graph_ner.errors import GraphNerError

WordFormat: TypeAlias = Literal["pretokenized", "leading_space", "plain"]
"""How one word is passed to the tokenizer. The first format that passes the check is used."""

MAX_SUBWORDS_PER_WORD = 8  # a URL would otherwise fill the window
PROBE_TEXT = "the Ada visited New York , in 1815 ( it 's unbelievable ) Tromsø Москва 北京 a ."

# A call reconfigures the Rust tokenizer, which fails if another thread is using it.
_tokenizer_lock = threading.Lock()


class SubwordTokenizer:
    """Maps words to sub-word ids, independently of their neighbours.

    Args:
        tokenizer: A Hugging Face tokenizer.
        option: The flag and value that name the checkpoint, for error messages.
        preprocessing_version: Version 1 always uses the "pretokenized" format, without a check.

    Attributes:
        prefix_ids: The special tokens before a text, such as [CLS].
        suffix_ids: The special tokens after a text, such as [SEP].

    Raises:
        GraphNerError: No word format reproduces the sub-words of running text.
    """

    def __init__(self, tokenizer: Any, *, option: str, preprocessing_version: int) -> None:
        self.tokenizer = tokenizer
        probe = tokenizer("a", return_special_tokens_mask=True)
        indices = [i for i, is_special in enumerate(probe["special_tokens_mask"]) if not is_special]
        # Without tokenizer files, transformers builds a tokenizer of special tokens and a space.
        is_empty = len(tokenizer) <= len(tokenizer.all_special_ids) + 1
        if not indices or (is_empty and preprocessing_version > 1):
            raise GraphNerError(
                f"{option}: the tokenizer has no vocabulary for text. "
                "Save its files beside the model: tokenizer.save_pretrained(DIRECTORY)"
            )
        self.prefix_ids: list[int] = probe["input_ids"][: indices[0]]
        self.suffix_ids: list[int] = probe["input_ids"][indices[-1] + 1 :]
        self.word_format: WordFormat = (
            "pretokenized" if preprocessing_version == 1 else self._select_format(option)
        )

    def encode_words(self, words: Iterable[str]) -> dict[str, list[int]]:
        """Tokenize each distinct word.

        Args:
            words: Tokens of any text.

        Returns:
            From 1 to `MAX_SUBWORDS_PER_WORD` sub-word ids for each word.
        """
        distinct_words = list(dict.fromkeys(words))
        encodable_words = [word.encode(errors="replace").decode() for word in distinct_words]
        encoded = self._encode(encodable_words, self.word_format)
        unknown_ids = [self.tokenizer.unk_token_id or 0]
        return {
            word: ids[:MAX_SUBWORDS_PER_WORD] or unknown_ids
            for word, ids in zip(distinct_words, encoded, strict=True)
        }

    def _encode(self, texts: Sequence[str], word_format: WordFormat) -> list[list[int]]:
        is_pretokenized = word_format == "pretokenized"
        prefix = " " if word_format == "leading_space" else ""
        with _tokenizer_lock:
            return self.tokenizer(
                [[text] if is_pretokenized else prefix + text for text in texts],
                is_split_into_words=is_pretokenized,
                add_special_tokens=False,
                split_special_tokens=True,
            )["input_ids"]

    def _select_format(self, option: str) -> WordFormat:
        # The first word is excluded: only there does running text lack a preceding space.
        first_word, *words = PROBE_TEXT.split()
        first_ids, text_ids = self._encode([first_word, PROBE_TEXT], "plain")
        expected_ids = text_ids[len(first_ids) :]
        for word_format in get_args(WordFormat):
            actual_ids = list(chain.from_iterable(self._encode(words, word_format)))
            if actual_ids == expected_ids:
                return word_format
        expected, actual = map(self.tokenizer.convert_ids_to_tokens, (expected_ids, actual_ids))
        raise GraphNerError(
            f"{option}: its tokenizer gives different sub-words for running text "
            f"({expected[:12]}) and for separate words ({actual[:12]}), so its vectors cannot be "
            "aligned with tokens. Choose another encoder."
        )
