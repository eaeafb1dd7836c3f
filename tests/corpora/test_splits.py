"""Split discovery, the held-out dev split, and `--mode stats`."""

import json

import pytest

from graph_ner.cli import main
from graph_ner.config import DataOptions
from graph_ner.corpora.loading import load_corpus, resolve_training_options
from graph_ner.corpora.summary import describe_split_overlap
from graph_ner.errors import GraphNerError
from tests.helpers.corpus_files import format_conllu, load_splits, write_file

NESTED_RECORD = {
    "tokens": ["the", "New", "York", "of", "old"],
    "tree": "(NP (NP (DT the) (NNP New) (NNP York)) (PP (IN of) (NN old)))",
    "entities": [[0, 3, "A"], [1, 3, "[red]B"], [2, 4, "A"], [4, 5, "A"]],
}


def format_sentences(count, word="w", documents=0):
    return "".join(
        "-DOCSTART- O\n" * (documents > 0 and number % (count // documents) == 0)
        + f"{word}{number} B-X\nleft O\n\n"
        for number in range(count)
    )


def get_first_words(corpus):
    return {split: sentences[0].tokens[0] for split, sentences in corpus.splits.items()}


@pytest.mark.parametrize(
    "files",
    [
        "train.txt valid.txt test.txt",
        "eng.train eng.testa eng.testb",
        "wnut17train.conll emerging.dev.conll emerging.test.annotated",
        "x-train.iob2 x-dev.iob2 x-test.iob2",
        "MyTraining.bio Validation.bio TEST.bio",
        "train.tsv devel.tsv test.tsv train_dev.tsv README.md train.py .train.tsv.swp",
        "train/a/1.conll val/1.conll test/1.conll",
    ],
)
def test_splits_are_detected_by_conventional_names(tmp_path, files):
    for word, name in zip("abcdefg", files.split(), strict=False):
        write_file(tmp_path / name, format_sentences(1, word))
    assert get_first_words(load_splits(tmp_path)) == {"train": "a0", "dev": "b0", "test": "c0"}


def test_explicit_path_resolves_an_ambiguous_split(tmp_path):
    for word, name in zip("abc", ("train.conll", "train.bio", "test.bio"), strict=True):
        write_file(tmp_path / name, format_sentences(1, word))
    with pytest.raises(GraphNerError, match="Choose one with --train"):
        load_splits(tmp_path)
    assert get_first_words(load_corpus(DataOptions(data=str(tmp_path)), ["test"])) == {"test": "c0"}
    corpus = load_splits(tmp_path, train=str(tmp_path / "train.bio"))
    assert get_first_words(corpus) == {"train": "b0", "test": "c0"}


@pytest.mark.parametrize(
    ("documents", "unit"), [(0, "contiguous block"), (1, "contiguous block"), (20, "document")]
)
def test_held_out_dev_is_independent_of_the_requested_splits(tmp_path, documents, unit):
    write_file(tmp_path / "train.conll", format_sentences(100, documents=documents))
    options = DataOptions(data=str(tmp_path))
    corpus = load_corpus(options)
    train, dev = corpus.splits["train"], corpus.splits["dev"]
    assert (len(train), len(dev), len({sentence.tokens for sentence in train + dev})) == (
        90,
        10,
        100,
    )
    assert corpus.notes[-1].endswith(f"by {unit}")
    if unit == "document":
        assert not {sentence.document for sentence in train} & {
            sentence.document for sentence in dev
        }
    for split in ("train", "dev"):
        assert load_corpus(options, [split]).splits == {split: corpus.splits[split]}
    with pytest.raises(GraphNerError, match="there is no test split"):
        load_corpus(options, ["test"])


def test_duplicates_stay_in_one_split_and_both_splits_have_entities(tmp_path):
    unlabeled = "".join(f"p{number} O\n\n" for number in range(30))
    path = write_file(tmp_path / "a.conll", (unlabeled + format_sentences(2)) * 2)
    corpus = load_corpus(DataOptions(data=str(path)))
    assert not describe_split_overlap(corpus)
    assert all(
        any(sentence.entities for sentence in sentences) for sentences in corpus.splits.values()
    )
    with pytest.raises(GraphNerError, match="too few different sentences"):
        load_corpus(DataOptions(data=str(write_file(path, format_sentences(1) * 5))))


def test_single_file_is_the_requested_split_but_not_the_test_split_of_its_run(tmp_path):
    options = DataOptions(data=str(write_file(tmp_path / "all.conll", format_sentences(20))))
    trained = load_corpus(options)
    assert list(trained.splits) == ["train", "dev"]
    assert len(load_corpus(options, ["test"]).splits["test"]) == 20
    run_options = resolve_training_options(options)
    assert load_corpus(run_options, ["dev"]).splits["dev"] == trained.splits["dev"]
    with pytest.raises(GraphNerError, match="there is no test split"):
        load_corpus(run_options, ["test"])


def test_trees_of_two_kinds_are_not_mixed(tmp_path):
    write_file(tmp_path / "train.jsonl", [NESTED_RECORD])
    dev = write_file(tmp_path / "dev.conllu", format_conllu((1, "a", 0, "root", "NER=O")))
    with pytest.raises(GraphNerError, match="has a dependency tree, but"):
        load_splits(tmp_path)
    write_file(dev, "a O\n")
    corpus = load_splits(tmp_path)
    assert corpus.trees is None
    assert corpus.notes[0].startswith("sentences without a tree")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "nowhere"], "nowhere: no such file or directory"),
        (["--data", "empty"], "there is no train split"),
        (["--data", "a.conll.gz"], "Unpack it first"),
        (["--data", "a.conll", "--trees", "auto"], "which a.conll is not"),
        (["--data", "a.conll", "--trees", "builtin"], "needs a trained parser"),
        (["--data", "a.conll", "--trees", "balance"], "Did you mean 'balanced'"),
        (["--data", "a.conll", "--train", "a.conll"], "both give the train split"),
    ],
)
def test_stats_rejects_invalid_data_options(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    for name in ("a.conll", "a.conll.gz"):
        write_file(tmp_path / name, format_sentences(2))
    assert main(["--mode", "stats", *arguments]) == 1
    assert message in capsys.readouterr().err


def test_stats_counts_and_measures_coverage(tmp_path, capsys):
    write_file(tmp_path / "train.jsonl", [NESTED_RECORD, NESTED_RECORD])
    write_file(tmp_path / "test.jsonl", [NESTED_RECORD])
    assert main(["--mode", "stats", "--data", str(tmp_path), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    entities = [
        dict(zip(("start", "end", "label"), span, strict=True))
        for span in NESTED_RECORD["entities"]
    ]
    assert report["train"] == {
        "sentences": 2,
        "tokens": 10,
        "entities": 8,
        "coverage_raw": 50,
        "coverage_binarized": 75,
        "types": {"A": 6, "[red]B": 2},
        "examples": [{"tokens": NESTED_RECORD["tokens"], "entities": entities}] * 2,
    }
    assert "1 of the 1 test sentences (100.0%) are also in train" in report["notes"][0]
    assert main(["--mode", "stats", "--data", str(tmp_path)]) == 0
    output = capsys.readouterr().out
    assert "75.00" in output
    assert "[red]B" in output


def test_stats_prints_the_first_sentences_as_plain_text(tmp_path, capsys):
    record = {"tokens": ["[/x]", "San Remo", "\x1b[2J", *"a" * 99], "entities": [[1, 2, "[red]"]]}
    path = write_file(tmp_path / "a.jsonl", [record] * 3 + [{"tokens": ["fourth"], "entities": []}])
    assert main(["--mode", "stats", "--data", str(path)]) == 0
    output = capsys.readouterr().out
    assert output.count(f"  [/x] 'San Remo' '\\x1b[2J' {'a ' * 37}…\n    [red]: 'San Remo'\n") == 3
    assert "fourth" not in output


def test_stats_reports_a_corpus_without_trees(tmp_path, capsys):
    command = [
        "--mode",
        "stats",
        "--json",
        "--data",
        str(write_file(tmp_path / "a.bio", format_sentences(3))),
    ]
    assert main(command) == 0
    output = capsys.readouterr()
    assert json.loads(output.out)["train"]["coverage_raw"] is None
    assert "has no trees" in output.err
    assert main([*command, "--trees", "balanced"]) == 0
    assert json.loads(capsys.readouterr().out)["train"]["coverage_raw"] == 100
