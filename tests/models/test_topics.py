"""The sentences around a sentence, as an input of `span` and `brnn-plus`."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

import graph_ner
from graph_ner.cli import main
from graph_ner.graphs.example import Example
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.embeddings import topics
from graph_ner.sentence import Sentence
from graph_ner.vectors import load_vectors
from tests.helpers.samples import TINY_OPTIONS

HINTS = {"Rivers": "LOC", "Singers": "PER"}
WORDS = [*HINTS, "matter", "Jordan", "does", "."]


@pytest.fixture(scope="module")
def vectors_file(tmp_path_factory):
    path, generator = tmp_path_factory.mktemp("topics") / "vectors.txt", random.Random(0)
    rows = (" ".join([word, *(f"{generator.gauss():.3f}" for _ in range(8))]) for word in WORDS)
    path.write_text("\n".join(rows))
    return path


def test_a_topic_is_the_mean_of_each_window_within_the_document(vectors_file, monkeypatch):
    monkeypatch.setattr(topics, "SENTENCES_PER_CHUNK", 7)
    vectors, generator = load_vectors(str(vectors_file)), random.Random(0)
    documents = [None, None, *"a" * 25, "alone", *"bb", None, *"aaa"]
    sentences = [
        Sentence(
            tuple(generator.choices([*WORDS, "new"], k=generator.randint(1, 5))), document=document
        )
        for document in documents
    ]
    examples = [*map(Example, sentences)]
    topics.add_topics(examples, vectors)
    document_ranges = [range(2, 27), range(28, 30), range(31, 34)]
    for index, example in enumerate(examples):
        document_range = next((indices for indices in document_ranges if index in indices), None)
        if document_range is None:
            assert example.topic is None
            continue
        means = []
        for start, end in topics.WINDOWS:
            neighbors = [n for n in document_range if start <= n - index < end]
            words = [word for n in neighbors for word in sentences[n].tokens]
            means.append(vectors.lookup(words).mean(axis=0) if words else np.zeros(8))
        np.testing.assert_allclose(example.topic, np.concatenate(means), atol=1e-6)


@pytest.fixture(scope="module", params=["span", "brnn-plus"])
def run(request, vectors_file):
    """A run on data where only the previous sentence determines the type of Jordan."""
    directory = vectors_file.parent / request.param
    directory.mkdir()
    records = []
    for index, (hint, label) in enumerate([*HINTS.items()] * 16):
        records.append({"tokens": [hint, "matter", "."], "entities": [], "document": index})
        named = {"tokens": ["Jordan", "does", "."], "entities": [[0, 1, label]]}
        records.append(named | {"document": index})
    for split in ("train", "dev"):
        (directory / f"{split}.jsonl").write_text("\n".join(map(json.dumps, records)))
    options = {"model": request.param, "trees": "balanced", "vectors": vectors_file, "dropout": 0}
    options |= {"epochs": 10, "batch_size": 8, "learning_rate": 0.01}
    graph_ner.train(data=directory, out=directory / "run", **TINY_OPTIONS | options)
    return directory / "run"


def test_type_is_predicted_from_the_previous_sentence(run):
    tagged = graph_ner.load(run).pipe(f"{hint} matter. Jordan does." for hint in HINTS)
    assert [result.entities[-1].label for result in tagged] == list(HINTS.values())


def test_input_without_words_has_no_entities(run):
    tagger = graph_ner.load(run)
    assert tagger("").entities == list(tagger.pipe([])) == []


def test_previous_text_does_not_affect_the_prediction(run):
    tagger = graph_ner.load(run, precision="fp32")
    first, second = (list(tagger.pipe([f"{hint} matter.", "Jordan does."]))[1] for hint in HINTS)
    assert first.entities
    assert first.spans == second.spans
    assert first.entities[0].score == pytest.approx(second.entities[0].score, abs=1e-5)


def test_a_sentence_without_a_document_has_no_topic(run):
    tagger = graph_ner.load(run)
    sentences = [Sentence(("Rivers", "matter"), document="a"), Sentence(("Jordan",), document="a")]
    assert all(e.topic is not None for e in prepare_examples(tagger.model, sentences))
    without_documents = [replace(sentence, document=None) for sentence in sentences]
    assert all(e.topic is None for e in prepare_examples(tagger.model, without_documents))


def test_visualized_sentence_is_tagged_with_its_document(run, capsys):
    for index, label in ((1, "LOC"), (3, "PER"), (63, "PER")):
        assert main(["--mode", "visualize", "--run", str(run), "--sentence", str(index)]) == 0
        assert f"[Jordan {label}] does" in capsys.readouterr().out
