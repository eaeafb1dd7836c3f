"""Seeded properties of every reader: round trips, and no crash on mutated input."""

import json
import random
from dataclasses import replace

import pytest
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from graph_ner.corpora.readers.columns.reader import format_columns
from graph_ner.corpora.readers.records.jsonl import write_jsonl
from graph_ner.errors import GraphNerError
from graph_ner.spans import Span, select_flat_spans, sort_spans
from graph_ner.trees.nodes import build_tree_nodes
from tests.corpora.readers.test_json_formats import RECORDS
from tests.corpora.test_splits import NESTED_RECORD
from tests.helpers.corpus_files import (
    format_conll2012,
    format_conllu,
    load_splits,
    read_train_split,
    write_file,
)
from tests.helpers.samples import create_random_sentence

SPECIAL_TOKENS = [
    "(",
    ":-)",
    "Zenta(r)",
    "San Remo",
    "#",
    "#Tromsø",
    '"',
    ",",
    "O",
    "B-X",
    "1",
    "{",
    "😀",
]
BYTE_MUTATIONS = [
    b"",
    b"\n",
    b"\n\n",
    b"\t",
    b" ",
    b"(",
    b")",
    b'"',
    b"-",
    b"0",
    b"9",
    b"#",
    b"\xff",
    b"*",
]
JSON_VALUES = [
    None,
    True,
    -1,
    0,
    99,
    1.5,
    "",
    " ",
    "x",
    [],
    {},
    [[]],
    [None],
    [{}],
    {"a": []},
    ["x"],
]
FILES = {
    "a.conll": "-DOCSTART- -X- O O\n\nAda NNP B-NP B-PER\nleft VBD B-VP O\n\n#Ulm NNP B-NP S-LOC\n",
    "a.csv": 'sentence,word,tag\n1,Ada,B-PER\n1,",",O\n2,Ulm,B-LOC\n',
    "a.conllu": format_conllu(
        "# text = Ada left",
        (1, "Ada", 2, "nsubj", "Entity=(1-person)(2-event"),
        ("1.1", "x", "_", "_", "Entity=(3-x)"),
        (2, "left", 0, "root", "Entity=2)"),
    ),
    "a.gold_conll": format_conll2012("x"),
    "a.jsonl": json.dumps(NESTED_RECORD),
    "a.json": json.dumps([RECORDS["Label Studio"], RECORDS["Prodigy"]]),
    "a.spacy": DocBin(docs=[Doc(Vocab(), words=["Ada"], ents=["B-PER"])]).to_bytes(),
}


def create_special_sentences(seed):
    rng = random.Random(seed)
    sentences = [create_random_sentence(seed * 10 + number) for number in range(rng.randint(1, 6))]
    return [
        replace(
            sentence,
            tokens=tuple(rng.choices(SPECIAL_TOKENS, k=len(sentence.tokens))),
            entities=tuple(sort_spans(sentence.entities)),
        )
        for sentence in sentences
    ]


def test_json_lines_round_trip(tmp_path):
    for seed in range(40):
        sentences = create_special_sentences(seed)
        first = sentences[0]
        sentences[0] = replace(
            first,
            tokens=("Oslo", *first.tokens[1:]),
            text=" ".join(("Oslo", *first.tokens[1:])),
            unaligned=(Span(0, 2, "X"),),
            document="d",
        )
        write_jsonl(tmp_path / "a.jsonl", sentences)
        assert load_splits(tmp_path / "a.jsonl").splits["train"] == sentences


def test_columns_round_trip(tmp_path):
    for seed in range(200):
        sentences = create_special_sentences(seed)
        content = "".join(
            format_columns(sentence.tokens, sentence.entities) for sentence in sentences
        )
        assert [
            (sentence.tokens, list(sentence.entities))
            for sentence in read_train_split(tmp_path / "a.txt", content)
        ] == [(sentence.tokens, select_flat_spans(sentence.entities)) for sentence in sentences]


def check_sentences_or_error(path):
    """Return True if `path` gives valid sentences, and False if a `GraphNerError` names it."""
    try:
        sentences = load_splits(path).splits["train"]
    except GraphNerError as error:
        assert path.name in str(error)
        return False
    for sentence in sentences:
        sentence.get_text_offsets()
        assert all(
            0 <= start < end <= len(sentence.tokens) and label
            for start, end, label in sentence.entities
        )
        assert all(0 <= start < end <= len(sentence.text) for start, end, _ in sentence.unaligned)
        if sentence.tree:
            assert build_tree_nodes(sentence.tree).is_leaf.sum() == len(sentence.tokens)
    return True


@pytest.mark.parametrize("name", FILES)
def test_mutated_file_parses_or_raises_graph_ner_error(tmp_path, name):
    path = write_file(tmp_path / name, FILES[name])
    original_content, outcomes = path.read_bytes(), {check_sentences_or_error(path)}
    for seed in range(150):
        rng, content = random.Random(seed), original_content
        for _ in range(rng.randint(1, 3)):
            offset = rng.randrange(len(content))
            content = (
                content[:offset]
                + rng.choice(BYTE_MUTATIONS)
                + content[offset + rng.randint(0, 4) :]
            )
        outcomes.add(check_sentences_or_error(write_file(path, content)))
    assert outcomes == {True, False}


def test_mistyped_record_value_parses_or_raises_graph_ner_error(tmp_path):
    outcomes = set()
    for seed in range(600):
        rng = random.Random(seed)
        record = json.loads(json.dumps(rng.choice([NESTED_RECORD, *RECORDS.values()])))
        slots, pending = [], [record]
        while pending:
            container = pending.pop()
            for key in container if isinstance(container, dict) else range(len(container)):
                slots.append((container, key))
                if isinstance(container[key], dict | list):
                    pending.append(container[key])
        container, key = rng.choice(slots)
        container[key] = rng.choice(JSON_VALUES)
        outcomes.add(check_sentences_or_error(write_file(tmp_path / "a.jsonl", [record])))
    assert outcomes == {True, False}
