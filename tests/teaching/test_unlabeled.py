"""Reading unlabelled text, and recognising held-out sentences in it."""

import json

import numpy as np
import pytest

from graph_ner.corpora.source import Diagnostics
from graph_ner.errors import GraphNerError
from graph_ner.sentence import Sentence
from graph_ner.teaching import labeled_text, unlabeled
from graph_ner.teaching.held_out import HeldOutIndex
from graph_ner.teaching.labeled_text import LabeledText
from graph_ner.teaching.run_teacher import align_features
from graph_ner.teaching.teacher import attach_labels
from graph_ner.teaching.type_mapping import TypeMapping
from graph_ner.teaching.unlabeled import UnlabeledText

TEXT = "Ada met Émile in Ulm. They talked.\nGrace stayed home.\n"
TOKENS = [
    ("Ada", "met", "Émile", "in", "Ulm", "."),
    ("They", "talked", "."),
    ("Grace", "stayed", "home", "."),
]


def read_shards(*paths, max_tokens=10**6, encoding="utf-8", diagnostics=None):
    text = UnlabeledText([*map(str, paths)], "en", encoding, max_tokens)
    return list(text.read_shards(diagnostics))


def read_tokens(*paths, **options):
    return [sentence.tokens for shard in read_shards(*paths, **options) for sentence in shard]


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (TEXT.encode(), "utf-8"),
        (TEXT.encode("utf-8-sig"), "utf-8"),
        (TEXT.replace("\n", "\r\n").encode(), "utf-8"),
        (TEXT.replace("\n", "\r").encode(), "utf-8"),
        (("\n\n" + TEXT.replace("\n", " \n\n\t\n").rstrip()).encode(), "utf-8"),
        (TEXT.encode("utf-16"), "utf-16"),
        (TEXT.encode("cp1252"), "cp1252"),
        ("".join(json.dumps({"text": t}) + "\n" for t in TEXT.splitlines()).encode(), "utf-8"),
    ],
)
def test_every_way_of_saving_gives_the_same_sentences(tmp_path, content, encoding):
    (tmp_path / "text.txt").write_bytes(content)
    assert read_tokens(tmp_path / "text.txt", encoding=encoding) == TOKENS


def test_a_line_is_a_document(tmp_path):
    (tmp_path / "text.txt").write_text(TEXT, encoding="utf-8")
    [shard] = read_shards(tmp_path / "text.txt")
    assert [(s.document, s.position) for s in shard] == [("0", 0), ("0", 1), ("1", 0)]


def test_annotation_in_the_text_is_not_read(tmp_path):
    record = {"tokens": ["Ada", "left"], "entities": [{"start": 0, "end": 1, "label": "PER"}]}
    (tmp_path / "text.jsonl").write_text(json.dumps(record))
    assert read_shards(tmp_path / "text.jsonl") == [[Sentence(("Ada", "left"), document="0")]]


def test_a_directory_gives_its_text_files_once_and_lists_the_others(tmp_path):
    names = ["a.txt", "deep/b.md", "README.md", ".git/c.txt", ".DS_Store", "photo.png"]
    for index, name in enumerate(names):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"File {index}")
    diagnostics = Diagnostics()
    tokens = read_tokens(tmp_path, tmp_path / "a.txt", diagnostics=diagnostics)
    assert tokens == [("File", "0"), ("File", "1")]
    [note] = diagnostics.format_notes()
    assert "photo.png" in note


def test_a_limit_samples_every_file_and_keeps_the_same_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(unlabeled, "TOKENS_PER_SHARD", 9)
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"From {name.upper() * 2}!\n" * 20)
    shards = read_shards(tmp_path, max_tokens=23)
    assert [[s.tokens[1] for s in shard] for shard in shards] == [["AA"] * 3, ["BB"] * 3, ["AA"]]
    assert read_shards(tmp_path)[:2] == shards[:2]


def test_many_files_are_all_read(tmp_path):
    for index in range(5 * unlabeled.MAX_OPEN_FILES + 1):
        (tmp_path / f"{index}.txt").write_text(str(index))
    numbers = sorted(int(tokens[0]) for tokens in read_tokens(tmp_path))
    assert numbers == list(range(5 * unlabeled.MAX_OPEN_FILES + 1))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("text.txt", b"fine\ncaf\xe9\n", r"text.txt:2: not utf-8 text"),
        ("text.csv", b"a,b\n", r"text.csv: expected plain text.*not a .csv file"),
        ("text.txt", b"Ada\tB-PER\n", r"text.txt:1: this looks like columns"),
        ("text.jsonl", b'{"text": "a"}\n{"body": "b"}\n', r'text.jsonl:2: a record needs a "text"'),
        ("missing.txt", None, r"missing.txt: no such file"),
        (".", None, "the directory has no text files"),
    ],
)
def test_bad_input_is_reported_with_its_location(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(GraphNerError, match=message) as error:
        read_shards(tmp_path / name)
    assert "--input-format" not in str(error.value)


LONG = "The committee of the northern harbour towns did n't approve the budget for next winter"


@pytest.mark.parametrize(
    ("text", "is_repeat"),
    [
        ("Ada left .", True),
        ("ADA LEFT", True),
        (LONG.replace("did n't", "didn’t"), True),
        (f"Budget news {LONG} , officials said .", True),
        ("Tickets go on sale tomorrow !", True),
        ("Ada left early .", False),
        ("The committee approved the budget .", False),
        ("! !", False),
    ],
)
def test_held_out_text_is_recognised_in_other_tokens_and_sentences(text, is_repeat):
    held_out = ["Ada left .", LONG, "What a night ! Tickets go on sale tomorrow . Come", "..."]
    index = HeldOutIndex(Sentence(tuple(line.split())) for line in held_out)
    assert (Sentence(tuple(text.split())) in index) == is_repeat


def test_the_statistics_of_labelled_text_are_bounded(monkeypatch):
    for name, value in {"MAX_WORDS": 5, "MAX_COUNTED_WORDS": 50, "SAMPLE_TOKENS": 30}.items():
        monkeypatch.setattr(labeled_text, name, value)
    text = LabeledText(TypeMapping({}), [Sentence(("the", "w3", "w3"))])
    for index in range(200):
        text.add_shard([attach_labels(Sentence(("the", f"w{index}", f"w{index}")), [])])
    assert (len(text.shards), text.excluded_count, len(text.sample)) == (199, 1, 10)
    assert text.shards[198][0].tokens == ("the", "w199", "w199")
    assert len(text._token_counts) <= 50
    counts = text.count_frequent_tokens()
    assert (len(counts), counts["the"]) == (5, 199)


def test_features_follow_the_characters_into_other_tokens():
    text = "don't #tag now"
    source = Sentence(("do", "n't", "#tag", "now"), text=text)
    target = Sentence(("don't", "#", "tag", "now"), text=text)
    features = np.array([[2], [4], [7], [9]], dtype=np.float16)
    assert align_features(features, source, target).tolist() == [[3], [7], [7], [9]]
