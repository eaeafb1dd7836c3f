"""Which files of a directory are read, and which are listed in a note."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from graph_ner.cli import main
from graph_ner.cli.arguments import ArgumentParser, add_options
from graph_ner.config import DataOptions
from graph_ner.corpora.listing import SKIPPED_FILES_NOTE
from graph_ner.corpora.loading import load_corpus
from graph_ner.errors import GraphNerError
from tests.helpers.corpus_files import format_conll2012, list_entities, load_splits, write_file

ROWS = "Ada B-PER\nleft O\n"
FEATURES = {"ner_tags": {"feature": {"names": ["O", "B-PER"], "_type": "ClassLabel"}}}


def write_table(path, token):
    table = pyarrow.table({"tokens": [[token, "left"]], "ner_tags": [[1, 0]]})
    metadata = {"huggingface": json.dumps({"info": {"features": FEATURES}})}
    table = table.replace_schema_metadata(metadata)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(table, path)
    else:
        with pyarrow.ipc.new_stream(str(path), table.schema) as writer:
            writer.write_table(table)


def get_entities(corpus):
    return {
        split: [text for text, _ in list_entities(sentences)]
        for split, sentences in corpus.splits.items()
    }


def test_data_files_named_like_documentation_are_read(tmp_path):
    files = ["License-Acme.conll", "license_02.txt", "LICENSE", "readme.bio", "__a.conll", "b.txt"]
    for name in files:
        write_file(tmp_path / "train" / name, ROWS)
    write_file(tmp_path / "train/README.txt", "These are contracts.\n")
    corpus = load_splits(tmp_path)
    assert (len(corpus.splits["train"]), corpus.notes) == (len(files), [])


@pytest.mark.parametrize(
    "name",
    [
        *("x-train.stats", "x-train.iob2.md5", "train_stats.json", "extra.conll", "extra/a.conll"),
        *("test/.a.conll", "test/a.conll.bak", "test/a.md", "test/b.ptb", "test/LICENSE-CC.txt"),
    ],
)
def test_skipped_file_is_listed(tmp_path, name):
    write_file(tmp_path / "x-train.iob2", ROWS)
    write_file(tmp_path / "test/a.conll", ROWS)
    write_file(tmp_path / name, "Some other content.\n")
    corpus = load_splits(tmp_path)
    assert get_entities(corpus) == {"train": ["Ada"], "test": ["Ada"]}
    path = tmp_path / name.removesuffix("/a.conll")
    assert corpus.notes == [f"other files and directories, not read as data: 1 ({path})"]


@pytest.mark.parametrize(
    ("data_name", "unread_names"),
    [
        ("eng.train", ["eng.trees"]),
        ("train/a.conll", ["train.trees"]),
        ("train.conll", ["extra.conll", "extra.trees"]),
    ],
)
def test_unread_tree_file_is_listed(tmp_path, data_name, unread_names):
    write_file(tmp_path / data_name, ROWS)
    paths = [str(write_file(tmp_path / name, "(S (N Ada) (V left))")) for name in unread_names]
    corpus = load_splits(tmp_path)
    assert corpus.trees is None
    assert corpus.notes == [f"{SKIPPED_FILES_NOTE}: {len(paths)} ({', '.join(paths)})"]


def test_attached_tree_file_is_not_listed_as_skipped(tmp_path):
    write_file(tmp_path / "eng.train", ROWS)
    write_file(tmp_path / "eng.train.trees", "(S (N Ada) (V left))")
    corpus = load_splits(tmp_path)
    assert corpus.trees == "corpus"
    assert not any(SKIPPED_FILES_NOTE in note for note in corpus.notes)


def test_files_beside_a_single_file_or_conll_2012_files_are_listed(tmp_path):
    write_file(tmp_path / "one/all.conll", ROWS)
    write_file(tmp_path / "one/all.conll.orig", ROWS)
    assert "all.conll.orig" in load_splits(tmp_path / "one").notes[0]
    write_file(tmp_path / "two/train/a.gold_conll", format_conll2012("bc/a"))
    write_file(tmp_path / "two/dev/b.conll", ROWS)
    assert "b.conll" in load_splits(tmp_path / "two").notes[0]


@pytest.mark.parametrize(
    "pattern",
    [
        "{split}-0000{index}-of-00002.parquet",
        "data/{split}-0000{index}-of-00002-9f{index}c.parquet",
        "en/{split}/000{index}.parquet",
        "{split}/data-0000{index}-of-00002.arrow",
    ],
)
def test_every_shard_is_read(tmp_path, pattern):
    for split in ("train", "validation"):
        for index in (0, 1):
            path = tmp_path / pattern.format(split=split, index=index)
            write_table(path, f"{split}{index}")
        for name in ("dataset_info.json", "state.json"):
            write_file(path.with_name(name), "{}")
    write_file(tmp_path / "dataset_dict.json", "{}")
    write_file(tmp_path / "README.md", "# A dataset\n")
    corpus = load_splits(tmp_path)
    expected = {"train": ["train0", "train1"], "dev": ["validation0", "validation1"]}
    assert (get_entities(corpus), corpus.notes) == (expected, [])
    if "-of-" in pattern:
        path.unlink()
        with pytest.raises(GraphNerError, match="expected 2 shards, found 1"):
            load_splits(tmp_path)


def test_saved_dataset_without_splits_is_read_as_train_without_its_cache(tmp_path):
    for name in ("data-00000-of-00002", "data-00001-of-00002", "cache-1f"):
        write_table(tmp_path / f"{name}.arrow", name[:10])
    corpus = load_splits(tmp_path)
    assert get_entities(corpus) == {"train": ["data-00000", "data-00001"]}
    assert "cache-1f.arrow" in corpus.notes[0]


@pytest.mark.parametrize(
    ("name", "metadata"),
    [("dataset_info.json", {"features": FEATURES}), ("label.json", {"O": 0, "B-PER": 1})],
)
@pytest.mark.parametrize("data_file", ["train.jsonl", "all.jsonl"])
def test_tag_names_beside_the_data_are_metadata(tmp_path, name, metadata, data_file):
    write_file(tmp_path / data_file, [{"tokens": ["Ada", "left"], "ner_tags": [1, 0]}])
    write_file(tmp_path / name, json.dumps(metadata))
    assert list_entities(load_splits(tmp_path).splits["train"]) == [("Ada", "PER")]


def test_export_named_like_a_label_file_is_read(tmp_path):
    write_file(tmp_path / "labels.json", [{"tokens": ["Ada"], "entities": [[0, 1, "PER"]]}])
    assert get_entities(load_splits(tmp_path)) == {"train": ["Ada"]}


def test_repeated_train_reads_every_file_as_distinct_documents(tmp_path, capsys):
    record = {"tokens": ["Ada"], "entities": [[0, 1, "PER"]], "document": "1"}
    paths = [str(write_file(tmp_path / name / "train.jsonl", [record] * 2)) for name in "ab"]
    sentences = load_corpus(DataOptions(train=paths), for_training=False).splits["train"]
    assert [sentence.position for sentence in sentences] == [0, 1, 0, 1]
    assert sentences[1].document != sentences[2].document
    command = ["--mode", "stats", "--json", "--train", paths[0], "--train"]
    assert main([*command, paths[1]]) == 0
    assert json.loads(capsys.readouterr().out)["train"]["sentences"] == 4
    assert main([*command, str(tmp_path / "a")]) == 1
    assert "is given 2 times" in capsys.readouterr().err


def test_one_train_value_is_a_string_and_several_are_a_tuple():
    parser = ArgumentParser()
    add_options(parser, DataOptions)
    assert parser.parse_args(["--train", "a"]).train == "a"
    assert parser.parse_args(["--train=a", "--train=b", "--train=c"]).train == ("a", "b", "c")
