"""CoNLL-2012 files, OntoNotes release directories and their cache."""

import os

import pytest

from graph_ner.corpora import sentence_cache
from graph_ner.corpora.readers import ontonotes
from graph_ner.errors import GraphNerError
from tests.helpers.corpus_files import (
    format_conll2012,
    list_entities,
    load_splits,
    read_train_split,
    write_file,
)

SKELETON = "[WORD] [WORD] [WORD]"


def write_document(
    directory, split, name, suffix, words="Ada met Bo", language="english", release="v4"
):
    path = directory / release / "data" / split / "data" / language / "annotations" / name
    return write_file(
        path.with_suffix(suffix), format_conll2012(name, words, auto="auto" in suffix)
    )


@pytest.fixture
def directory(tmp_path):
    directory = tmp_path / "conll-2012"
    for split in ("train", "development"):
        write_document(directory, split, "bc/cnn/00/cnn_0001", ".v4_gold_conll", "Ada /. -LRB-")
        write_document(directory, split, "bc/cnn/00/cnn_0001", ".v4_gold_skel", SKELETON)
        write_document(directory, split, "bc/cnn/00/cnn_0001", ".v4_auto_conll")
    write_document(directory, "train", "pt/nt/40/nt_4001", ".v4_gold_conll")
    write_document(directory, "train", "bc/cctv/00/cctv_0001", ".v4_gold_conll", language="chinese")
    write_document(directory, "test", "bn/cnn/00/cnn_0009", ".v4_gold_conll")
    write_document(directory, "test", "bn/cnn/00/cnn_0009", ".v9_auto_conll", release="v9")
    return directory


def test_release_directory_is_read_by_split(directory):
    corpus = load_splits(directory)
    assert corpus.trees == "gold"
    assert {split: len(sentences) for split, sentences in corpus.splits.items()} == dict.fromkeys(
        ("train", "dev", "test"), 1
    )
    assert corpus.splits["train"][0].tokens == ("Ada", ".", "(")
    notes = "\n".join(corpus.notes)
    assert "Arabic and Chinese files, skipped: 1" in notes
    assert "no entity annotation, skipped: 1" in notes
    assert "not those of the paper's Table 1: train has 3 tokens and 2 entities" in notes


def test_auto_file_supplies_trees_and_tags_but_not_entities(directory):
    corpus = load_splits(directory, trees="auto")
    [sentence] = corpus.splits["test"]
    assert corpus.trees == "auto"
    assert sentence.tree == (("NN", "VBD", "NN"), ((0, 3, "FRAG"),))
    assert list_entities([sentence]) == [("Ada", "PERSON"), ("Bo", "PERSON")]


def test_paper_counts_are_recognized(directory, monkeypatch):
    monkeypatch.setattr(ontonotes, "PAPER_COUNTS", dict.fromkeys(("train", "dev", "test"), (3, 2)))
    assert (
        "the token and entity counts are those of the paper's Table 1"
        in load_splits(directory).notes
    )


def test_shared_task_test_directory_takes_precedence(directory):
    write_document(directory, "conll-2012-test", "nw/wsj/00/wsj_0009", ".gold_conll", "Cy met Di")
    write_document(
        directory, "conll-2012-test", "nw/wsj/00/wsj_0009", ".gold_conll", "Cy met Di", release="v9"
    )
    corpus = load_splits(directory)
    assert [sentence.tokens[0] for sentence in corpus.splits["test"]] == ["Cy"]
    assert any("not in conll-2012-test, skipped: 1" in note for note in corpus.notes)


@pytest.mark.parametrize(
    ("suffix", "words", "trees", "message"),
    [
        (".v4_gold_conll", "a b c", "auto", "there is no auto file for"),
        (".v4_auto_conll", "a b c", None, "its gold file is needed"),
        (".v4_gold_skel", SKELETON, None, r"1 sentences have \[WORD\] for words"),
    ],
)
def test_incomplete_release_is_rejected(directory, suffix, words, trees, message):
    write_document(directory, "train", "nw/wsj/00/wsj_0001", suffix, words)
    with pytest.raises(GraphNerError, match=message):
        load_splits(directory, trees=trees)


def test_skeletons_are_reported(tmp_path):
    write_document(tmp_path, "train", "nw/wsj/00/wsj_0001", ".v4_gold_skel", SKELETON)
    assert "no OntoNotes score" in load_splits(tmp_path).notes[-1]


def test_concatenated_split_excludes_the_new_testament(tmp_path):
    write_file(
        tmp_path / "train.english.v4_gold_conll",
        format_conll2012("bc/x") + format_conll2012("pt/nt/x"),
    )
    assert [sentence.document for sentence in load_splits(tmp_path).splits["train"]] == ["bc/x#0"]


def test_sentence_without_a_parse_keeps_its_entities(tmp_path):
    content = format_conll2012("x", auto=True).replace("FRAG", "NOPARSE")
    assert list_entities(read_train_split(tmp_path / "x.conll", content)) == [("Ada met Bo", "ORG")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(VP*  -  -  -", "(VP*", ":3: 10 columns"),
        ("(NP*))))", "(NP*)))", ":2: the tree has 1 unclosed"),
        ("(VP*", "(VP**", ":2: each parse bit"),
        ("-  *  (ARG0", "-  (ORG*  (ARG0", ":3: this entity is not closed"),
        ("-  *  (ARG0", "-  *)  (ARG0", ":3: an entity is closed, but none is open"),
    ],
)
def test_error_names_the_line_and_cause(tmp_path, old, new, message):
    with pytest.raises(GraphNerError, match=message):
        read_train_split(tmp_path / "x.gold_conll", format_conll2012("x").replace(old, new))


@pytest.fixture
def list_cache_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPH_NER_CACHE", str(tmp_path / "cache"))
    return lambda: list((tmp_path / "cache").glob("*/*.json"))


def test_second_load_reads_the_cache(directory, list_cache_entries, monkeypatch):
    first = load_splits(directory)
    monkeypatch.setattr(ontonotes, "read_conll2012", None)
    second = load_splits(directory)
    assert second == first
    assert second.splits["dev"][0].origin == first.splits["dev"][0].origin
    assert second.splits["dev"][0].entities[0].label == "PERSON"


def test_content_change_invalidates_the_cache(directory, list_cache_entries):
    load_splits(directory)
    [path] = directory.glob("v4/data/test/**/*conll")
    original_stat = path.stat()
    write_file(path, path.read_text().replace("Ada", "Eva"))
    os.utime(path, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))
    assert load_splits(directory).splits["test"][0].tokens[0] == "Eva"


def test_corrupt_full_or_unwritable_cache_is_ignored(directory, list_cache_entries, monkeypatch):
    first = load_splits(directory)
    for path in list_cache_entries():
        path.write_bytes(path.read_bytes().replace(b"Ada", b"Eva"))
    monkeypatch.setattr(sentence_cache, "MAX_CACHE_BYTES", 1)
    assert load_splits(directory) == first
    assert not list_cache_entries()
    monkeypatch.setenv("GRAPH_NER_CACHE", str(write_file(directory.parent / "a file", "")))
    assert load_splits(directory) == first
