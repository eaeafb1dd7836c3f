import random
import sys

import pytest

from graph_ner.corpora.offsets import is_blank
from graph_ner.errors import GraphNerError
from graph_ner.limits import MAX_SENTENCE_TOKENS
from graph_ner.text import splitting
from graph_ner.text.splitting import MissingSegmenterError, Splitter

FRAGMENTS = ["Ada", "don't", "U.S.", ".", "!", '"', "(", " ", " ", "  ", "\n", "\r\n", "\n\n", "\t"]
FRAGMENTS += ["\xa0", "\0", "\ud800", "\ufeff", "\u200b", "\u200c", "❤\ufe0f", "😀", "é", "x" * 450]


@pytest.fixture(scope="module")
def english_splitter():
    return Splitter("en")


def format_sentences(sentences):
    return ["|".join(sentence.tokens) for _, sentence in sentences]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("  Ada  met\xa0Bo. Then Ulm", ["Ada|met|Bo|.", "Then|Ulm"]),
        ("A title\r\n \r\nOne line\r\nand more", ["A|title", "One|line|and|more"]),
        (
            'He left. "Why?" (Nobody knew.) Ok',
            ["He|left|.", '"|Why|?|"', "(|Nobody|knew|.|)", "Ok"],
        ),
        ("\ufeffAda\0Bo ❤\ufe0fUlm\u200b", ["Ada|Bo|❤|Ulm"]),
        ("می\u200cخواهم \u200c x", ["می\u200cخواهم|x"]),
        ("", []),
        (" \n\n\ufeff", []),
    ],
)
def test_text_is_split_into_sentences_and_tokens(english_splitter, text, expected):
    assert format_sentences(english_splitter.split(text)) == expected


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_random_text_preserves_offsets_and_visible_characters(lang):
    splitter = Splitter(lang)
    for seed in range(150):
        rng = random.Random(seed)
        text = "".join(rng.choices(FRAGMENTS, k=rng.randint(0, 25)))
        sentences, end = splitter.split(text), 0
        for offset, sentence in sentences:
            assert offset >= end
            end = offset + len(sentence.text)
            assert text[offset:end] == sentence.text
            assert sentence.get_text_offsets()[1][-1][1] == len(sentence.text)
            assert not any(map(is_blank, sentence.tokens))
        joined = "".join(token for _, sentence in sentences for token in sentence.tokens)
        assert [char for char in joined if not is_blank(char)] == [
            char for char in text if not is_blank(char)
        ]


def test_result_is_independent_of_window_size_and_pipeline_resets(english_splitter, monkeypatch):
    text = " ".join(
        f'Ada{index} didn\'t see the U.S. team. "Why{" not" * index}?"' for index in range(40)
    )
    expected = english_splitter.split(text)
    monkeypatch.setattr(splitting, "WINDOW_CHARACTERS", 97)
    assert english_splitter.split(text) == expected
    vocabulary_size = len(english_splitter._nlp.vocab)
    monkeypatch.setattr(splitting, "MAX_VOCABULARY", vocabulary_size - 1)
    assert english_splitter.split(text[:30]) == Splitter("en").split(text[:30])
    assert len(english_splitter._nlp.vocab) < vocabulary_size


def test_long_sentence_is_not_split_and_is_rejected_above_the_limit(english_splitter):
    [(_, sentence)] = english_splitter.split("word " * 3000 + "Ulm")
    assert len(sentence.tokens) == 3001
    with pytest.raises(GraphNerError, match="past the limit"):
        english_splitter.split("word " * (100 * MAX_SENTENCE_TOKENS))


@pytest.mark.parametrize("lang", ["english", "punctuation", "", "../x"])
def test_unknown_language_is_rejected(lang):
    with pytest.raises(GraphNerError, match="unknown spaCy language code") as error_info:
        Splitter(lang)
    assert not isinstance(error_info.value, MissingSegmenterError)


def test_missing_segmenter_error_names_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "pythainlp.tokenize", None)
    with pytest.raises(MissingSegmenterError, match=r"package that is not installed.*PyThaiNLP"):
        Splitter("th")


def test_retokenize_replaces_the_tokens_of_each_sentence():
    def merge_first_pair(_text, offsets):
        return [(offsets[0][0], offsets[1][1]), *offsets[2:]]

    sentences = Splitter("en", merge_first_pair).split("New York grew. Los Angeles too.")
    assert [(start, sentence.tokens) for start, sentence in sentences] == [
        (0, ("New York", "grew", ".")),
        (15, ("Los Angeles", "too", ".")),
    ]


def test_sentence_length_limit_applies_after_retokenize():
    def split_characters(_text, offsets):
        return [(index, index + 1) for start, end in offsets for index in range(start, end)]

    with pytest.raises(GraphNerError, match="tokens"):
        Splitter("en", split_characters).split("ab " * (MAX_SENTENCE_TOKENS // 2 + 1))
