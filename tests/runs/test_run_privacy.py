"""A run holds no readable training word and no absolute path, and still finds its corpus."""

import shutil
from pathlib import Path

import pytest
import torch

import graph_ner
from graph_ner.errors import GraphNerError
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.example import Example
from graph_ner.graphs.vocabulary import UNKNOWN, Vocabulary
from graph_ner.graphs.word_hashing import generate_pseudo_words
from graph_ner.inference.evaluation import load_split
from graph_ner.runs.loading import load_parser
from graph_ner.runs.paths import check_resolved, decode_paths, encode_paths
from graph_ner.runs.run_directory import Run
from graph_ner.sentence import Sentence
from tests.helpers.paths import SAVED_RUNS
from tests.helpers.samples import TINY_OPTIONS, load_sample, write_corpus


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project")
    corpus = write_corpus(directory / "corpus")
    (directory / "cities.txt").write_text("Atlantis\n")
    (directory / "vectors.txt").write_text("the 0.1 0.2\nof 0.3 0.1\n")
    options = TINY_OPTIONS | {"epochs": 1, "parser": True, "vectors": directory / "vectors.txt"}
    lexicon = {"city": str(directory / "cities.txt")}
    graph_ner.train(data=corpus, out=directory / "run", lexicon=lexicon, **options)
    return directory


def test_no_file_holds_a_training_word_or_an_absolute_path(project):
    content = b"".join(path.read_bytes() for path in (project / "run").iterdir())
    names = {t for s in load_sample()[:60] for t in s.tokens if len(t) > 5 and t.istitle()}
    assert len(names) > 20
    assert [name for name in names if name.encode() in content] == []
    assert str(project.parent).encode() not in content
    assert b"atlantis" in content  # the user's own list


def test_words_seen_once_are_not_in_corpus_order():
    words = [f"word{index}" for index in range(50)]
    vocabulary = Vocabulary.build([Sentence(tuple(words))])
    ids = [vocabulary.get_word_id(word) for word in words]
    assert sorted(ids) == list(range(1, 51)) != ids
    assert vocabulary.get_word_id("WORD7") == ids[7]
    assert vocabulary.get_word_id("other") == UNKNOWN
    assert Vocabulary.build([Sentence(tuple(reversed(words)))]) == vocabulary


def test_a_moved_run_finds_its_corpus_through_the_local_index(project, tmp_path):
    moved = shutil.copytree(project / "run", tmp_path / "a" / "b" / "run")
    assert len(load_split(graph_ner.load(moved), "test").sentences) == 20


def test_a_run_without_its_inputs_names_the_options_that_locate_them(
    project, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    moved = shutil.copytree(project / "run", tmp_path / "run")
    with pytest.raises(GraphNerError, match=r"--data PATH --lexicon city=PATH --vectors PATH$"):
        graph_ner.train(out=moved, resume=True)
    tagger = graph_ner.load(moved, vectors=project / "vectors.txt")
    with pytest.raises(GraphNerError, match=r"not found: .*corpus\. .*--data PATH$"):
        load_split(tagger, "test")
    assert len(load_split(tagger, "test", data=str(project / "corpus")).sentences) == 20


def test_a_parser_copied_from_format_1_is_hashed_and_scores_the_same(project, tmp_path):
    source = Run.open(SAVED_RUNS / "v1" / "brnn-cnn")
    options = TINY_OPTIONS | {"epochs": 1, "parser": None, "parser_from": source.directory}
    run = graph_ner.train(data=project / "corpus", out=tmp_path, **options).run
    old, new = (load_parser(r, None, run.config.replace(precision="fp32")) for r in (source, run))
    words = list(old.vocabulary.word_counts)
    assert not {*words} & {*new.vocabulary.word_counts, *new.vocabulary.centering_words}
    batch = Batch([Example(Sentence((*words, "Unseen")))])
    torch.testing.assert_close(new.tokens(batch), old.tokens(batch))


def test_a_copied_project_finds_its_files_without_the_index(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    copy = shutil.copytree(project, tmp_path / "copy")
    config = graph_ner.load(copy / "run").run.config
    assert (config.data, config.vectors) == (str(copy / "corpus"), str(copy / "vectors.txt"))


def test_paths_that_share_no_directory_with_the_run(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    config = {
        "train": ["/clients/acme/train.conll", "/home/ada/other/train.conll"],
        "vectors": "/opt/glove.txt",
        "model": "/home/ada/cell.py:Cell",
        "encoder": "FacebookAI/roberta-base",
    }
    stored = encode_paths({"config": config}, Path("/home/runs/one"))
    assert stored["config"] == config | {
        "train": ["<local>/train.conll", "<local>/train.conll+"],
        "model": "~/cell.py:Cell",
    }
    assert decode_paths(stored, tmp_path)["config"] == config
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    with pytest.raises(
        GraphNerError, match=r"found: train.conll, train.conll,.*--train PATH --train PATH"
    ):
        check_resolved(decode_paths(stored, tmp_path)["config"], tmp_path)


def test_pseudo_words_show_no_fragment_of_a_rare_name_or_a_number():
    names = ["Wexenthal", "Quorbidge", "Zymurgast", "Kovalchuk"]
    accounts = [f"DE8937040044{index:04d}" for index in range(30)]
    pseudo_words = " ".join(generate_pseudo_words({*names, *accounts}))
    assert len(pseudo_words.split()) > 5
    fragments = {name[start : start + 3] for name in names for start in range(len(name) - 2)}
    assert [part for part in (*fragments, "893", "704") if part in pseudo_words] == []
