"""The default model, and the handling of capitals."""

import json

import pytest

import graph_ner
from graph_ner.config import Config
from graph_ner.corpora.corpus import Corpus
from graph_ner.graphs.capitalization import fold_all_caps
from graph_ner.registry import apply_model_defaults
from graph_ner.training.preparation import select_default_model
from tests.helpers.samples import TINY_OPTIONS


@pytest.mark.parametrize(
    ("options", "trees", "expected"),
    [
        ({}, None, "brnn-plus"),
        ({}, "corpus", "brnn-cnn"),
        ({}, "dependencies", "brnn-cnn"),
        ({"model": "brnn-cnn"}, None, "brnn-cnn"),
        ({"sentence_mean": False}, None, "brnn-cnn"),
        ({"parser": True}, None, "brnn-cnn"),
        ({"teacher": "run"}, "corpus", "brnn-plus"),
    ],
)
def test_default_model(options, trees, expected):
    config = select_default_model(Config.parse(options), Corpus("name", {}, trees))
    assert apply_model_defaults(config).model == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("WE MET ADA IN 1815 .", "we met ada in 1815 ."),
        ("ΤΟ ΝΕΟ ΠΛΟΙΟ", "το νεο πλοιο"),
        ("THE FLIGHT TO OSLO IS FULL http://a.b", "the flight to oslo is full http://a.b"),
        ("IBM , NASA and ESA signed", "IBM , NASA and ESA signed"),
        ("DAVE", "dave"),
    ],
)
def test_only_all_caps_sentences_are_folded(text, expected):
    assert fold_all_caps(tuple(text.split())) == tuple(expected.split())


def test_names_are_found_in_any_case_and_keep_their_text(tmp_path):
    with (tmp_path / "train.jsonl").open("w") as file:
        for index in range(200):
            name, other = ("Ada", "Bob", "Eve")[index % 3], ("tea", "rye")[index % 2]
            tokens = ["we", "saw", *((name, other) if index % 5 < 2 else (other, name)), str(index)]
            start = tokens.index(name)
            entities = [{"start": start, "end": start + 1, "label": "PER"}]
            print(json.dumps({"tokens": tokens, "entities": entities}), file=file)
    options = TINY_OPTIONS | {"epochs": 4, "batch_size": 8, "learning_rate": 0.01}
    tagger = graph_ner.train(
        out=tmp_path / "run", data=tmp_path / "train.jsonl", trees="balanced", **options
    )
    assert tagger.run.config.model == "brnn-plus"
    texts = ["we saw tea Ada 7", "WE SAW TEA ADA 7", "we saw tea ada 7", "We Saw Tea Ada 7"]
    names = [[entity.text for entity in text.entities] for text in tagger.pipe(texts)]
    assert names == [["Ada"], ["ADA"], ["ada"], ["Ada"]]
