"""Raw text is tokenised as the training data was."""

import pickle
import random
import sys

import pytest
import spacy
from spacy.tokens import Doc

import graph_ner
import graph_ner.spacy_component
from graph_ner.errors import GraphNerError
from graph_ner.inference.evaluation import evaluate_raw, evaluate_split, load_split
from graph_ner.sentence import Sentence
from graph_ner.text.line_breaks import WrappedText
from graph_ner.text.tokenization import fit_tokenizer
from tests.helpers.corpus_files import write_file
from tests.helpers.samples import TINY_OPTIONS

PEOPLE = ["王小明", "李华", "张伟", "陈静", "刘德海", "赵敏"]
CITIES = ["北京", "上海", "哈尔滨", "广州", "乌鲁木齐"]
VERBS = ["访问", "离开", "喜欢", "到达", "去"]
TIMES = ["昨天", "今天", "上个月", "2019年", "已经"]


def create_chinese_sentences(count, seed=0):
    rng = random.Random(seed)
    columns = [PEOPLE, TIMES, VERBS, ["了"], CITIES, ["。"]]
    return [Sentence(tuple(map(rng.choice, columns))) for _ in range(count)]


def tokenize(spec, text):
    return [token for _, part in spec.create_splitter().split(text) for token in part.tokens]


@pytest.mark.parametrize("lang", ["zh", "en", "ja"])
def test_chinese_words_are_learned_for_any_lang(lang):
    spec, _ = fit_tokenizer(create_chinese_sentences(80), create_chinese_sentences(20, 1), lang)
    expected = ["刘德海", "2019年", "访问", "了", "乌鲁木齐", "。", "李华", "去", "北京"]
    assert tokenize(spec, "".join(expected)) == expected
    assert tokenize(spec, " ".join(expected)) == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n  "])
def test_line_end_inside_a_chinese_word_changes_no_token(line_end):
    spec, _ = fit_tokenizer(create_chinese_sentences(80), create_chinese_sentences(20, 1), "zh")
    splitter = spec.create_splitter()
    text = "刘德海2019年访问了乌鲁木齐。王小明上个月离开了哈尔滨。" * 3
    for width in range(20, 30):
        wrapped = line_end.join(text[i : i + width] for i in range(0, len(text), width))
        sentences = splitter.split(WrappedText(wrapped))
        slices = [
            "".join(wrapped[start + left : start + right].split())
            for start, sentence in sentences
            for left, right in sentence.get_text_offsets()[1]
        ]
        tokens = [token for _, sentence in sentences for token in sentence.tokens]
        assert tokens == slices == tokenize(spec, text)


@pytest.mark.parametrize(
    ("template", "text", "expected"),
    [
        (
            "The|{}-based|firm|likes|#{}|,|too|.",
            "An Oslo-owned bank, #Nordic.",
            "An|Oslo-owned|bank|,|#Nordic|.",
        ),
        ("We|don't|know|{}|or|{}|.", "They don't care.", "They|don't|care|."),
        ("Tôi|ở|Hà Nội|với|{}|và|{}|.", "Tôi ở Hà Nội.", "Tôi|ở|Hà Nội|."),
    ],
)
def test_conventions_of_spaced_languages_are_learned(template, text, expected):
    names = ["London", "Paris", "Rome", "Lima", "Cairo", "Delhi", "Quito"]
    sentences = [
        Sentence(tuple(template.format(first, second).split("|")))
        for first in names
        for second in names
    ]
    spec, _ = fit_tokenizer(sentences[7:], sentences[:7], "en")
    assert tokenize(spec, text) == expected.split("|")


def test_missing_segmenter_falls_back_but_unknown_language_is_rejected(monkeypatch):
    monkeypatch.setitem(sys.modules, "pythainlp.tokenize", None)
    sentences = [Sentence(("Ada", "left", "."))]
    assert fit_tokenizer(sentences, sentences, "th")[0].lang == "xx"
    with pytest.raises(GraphNerError, match="unknown spaCy language code"):
        fit_tokenizer(sentences, sentences, "english")


def test_no_boundary_model_is_trained_if_spacy_reproduces_the_corpus():
    sentences = [Sentence(("Ada", "does", "n't", "like", "sci", "-", "fi", "."))] * 20
    spec, report = fit_tokenizer(sentences, sentences, "en")
    assert spec.boundary_model is None and "100.0" in report


def test_training_fails_below_the_minimum_token_agreement(tmp_path):
    rng = random.Random(0)
    alphabet = [chr(code) for code in range(0x4E00, 0x5E00)]
    records = [
        {
            "tokens": ["".join(rng.choices(alphabet, k=rng.randint(1, 4))) for _ in "abcde"],
            "entities": [[0, 1, "X"]],
        }
        for _ in range(40)
    ]
    options = TINY_OPTIONS | {
        "data": write_file(tmp_path / "a.jsonl", records),
        "trees": "balanced",
        "epochs": 1,
    }
    with pytest.raises(GraphNerError, match=r"token F1 on dev is \d+%.*--tokenizer spacy"):
        graph_ner.train(out=tmp_path / "run", lang="zh", **options)
    assert not (tmp_path / "run").exists()
    assert graph_ner.train(out=tmp_path / "run", lang="zh", tokenizer="spacy", **options).types


def test_chinese_run_has_equal_f1_on_tokens_and_on_raw_text(tmp_path):
    records = [
        {"tokens": sentence.tokens, "entities": [[0, 1, "PER"], [4, 5, "LOC"]]}
        for sentence in create_chinese_sentences(100)
    ]
    options = {"model": "sequential", "tags": False, "lang": "zh", "epochs": 8, "batch_size": 8}
    data = write_file(tmp_path / "all.jsonl", records)
    graph_ner.train(data=data, out=tmp_path / "run", learning_rate=0.02, **TINY_OPTIONS | options)
    tagger = pickle.loads(pickle.dumps(graph_ner.load(tmp_path / "run")))
    split = load_split(tagger, "dev")
    assert evaluate_raw(tagger, split)["f1"] == evaluate_split(tagger, split)["f1"] > 90
    assert [entity.text for entity in tagger("王小明昨天去了哈尔滨。").entities] == [
        "王小明",
        "哈尔滨",
    ]
    nlp = spacy.blank("zh")
    nlp.add_pipe("graph_ner", config={"run": str(tmp_path / "run")})
    text = "李华今天离开了北京。王小明昨天去了哈尔\n滨。"
    expected = ["李华", "北京", "王小明", "哈尔\n滨"]
    assert [entity.text for entity in tagger(text).entities] == expected
    assert [span.text for span in nlp(text).ents] == expected
    doc = Doc(nlp.vocab, ["王小明", "昨天", "去", "了", "哈尔滨", "。"], spaces=[False] * 6)
    assert [span.text for span in nlp(doc).ents] == ["王小明", "哈尔滨"]
    content = b"".join(path.read_bytes() for path in (tmp_path / "run").iterdir())
    assert "哈尔滨".encode() not in content and ascii("哈尔滨")[1:-1].encode() not in content
