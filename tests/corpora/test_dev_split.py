"""Holding out a dev split, and recognising the training data in `evaluate`."""

import json

import pytest

import graph_ner
from graph_ner.corpora.dev_split import hold_out_dev
from graph_ner.errors import GraphNerError
from graph_ner.inference.evaluation import load_split
from graph_ner.sentence import Sentence
from graph_ner.spans import Span
from tests.helpers.corpus_files import write_file
from tests.helpers.samples import SAMPLE_DIRECTORY, TINY_OPTIONS


def create_sentences(count, document_size=None):
    return [
        Sentence(
            (f"word{index}",),
            (Span(0, 1, "X"),),
            document=str(index // document_size) if document_size else None,
        )
        for index in range(count)
    ]


@pytest.mark.parametrize("document_count", [3, 5, 9, 40])
def test_whole_documents_are_held_out(document_count):
    train, dev, unit = hold_out_dev(create_sentences(30 * document_count, 30), 2)
    assert unit == "document"
    assert dev and not {sentence.document for sentence in train} & {
        sentence.document for sentence in dev
    }


@pytest.mark.parametrize(
    ("count", "document_size", "block_count"), [(500, None, 1), (500, 250, 1), (9000, None, 3)]
)
def test_without_enough_documents_blocks_are_contiguous(count, document_size, block_count):
    _, dev, unit = hold_out_dev(create_sentences(count, document_size), 2)
    indices = {int(sentence.tokens[0][4:]) for sentence in dev}
    assert (unit, len(dev)) == ("contiguous block", count // 10)
    assert sum(index - 1 not in indices for index in indices) == block_count


def test_block_has_entities_and_no_duplicate_of_a_training_sentence():
    sentences = create_sentences(80) + [Sentence((f"plain{index}",)) for index in range(20)]
    sentences[75] = sentences[0]
    train, dev, _ = hold_out_dev(sentences, 2)
    assert [sentence.tokens[0] for sentence in dev] == [
        f"word{i}" for i in range(70, 80) if i != 75
    ]
    assert len(train) == 91


@pytest.fixture(scope="module")
def records():
    return [
        json.loads(line)
        for line in (SAMPLE_DIRECTORY / "train.jsonl").read_bytes().splitlines()[:60]
    ]


@pytest.fixture(scope="module")
def tagger(records, tmp_path_factory):
    directory = tmp_path_factory.mktemp("held-out")
    data = write_file(directory / "all.jsonl", records)
    return graph_ner.train(data=data, out=directory / "run", **TINY_OPTIONS | {"epochs": 1})


def test_copy_of_training_file_is_split_as_in_training(tagger, records, tmp_path):
    copy = write_file(tmp_path / "copy.json", json.dumps(records, indent=1))
    assert (
        load_split(tagger, "dev", data=copy).original_sentences
        == load_split(tagger, "dev").original_sentences
    )
    with pytest.raises(GraphNerError, match="no test split"):
        load_split(tagger, "test", data=copy)


def test_training_sentences_in_another_file_are_counted(tagger, records, tmp_path):
    mixed = write_file(tmp_path / "mixed.jsonl", records[::-2])
    assert "trained on 27 of these 30 sentences" in load_split(tagger, "dev", data=mixed).notes[0]
    notes = load_split(tagger, "test", data=SAMPLE_DIRECTORY / "test.jsonl").notes
    assert not any("trained on" in note for note in notes)
