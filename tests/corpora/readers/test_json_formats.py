"""The project's JSON Lines, and the JSON exports of annotation tools."""

import json

import pytest

from graph_ner.errors import GraphNerError
from graph_ner.spans import Span
from graph_ner.trees.brackets import write_tree
from tests.helpers.corpus_files import list_entities, load_splits, read_train_split, write_file

TEXT = "Zoë Lee left Ulm. It rains."
EXPECTED_ENTITIES = [("Zoë Lee", "PER"), ("Ulm", "LOC")]
SPANS = [(0, 7, "PER"), (13, 16, "LOC")]
TOKENS = ["Zoë", "Lee", "left", "Ulm"]


def build_spans(start="start", end="end", items=SPANS):
    return [
        {start: span_start, end: span_end, "label": label} for span_start, span_end, label in items
    ]


def build_task(text=TEXT, items=SPANS, **annotation):
    values = [
        {"start": span_start, "end": span_end, "labels": [label]}
        for span_start, span_end, label in items
    ]
    result = [{"type": "labels", "value": value} for value in values]
    return {"data": {"text": text}, "annotations": [{"result": result, **annotation}]}


RECORDS = {
    "native": {"tokens": TOKENS, "entities": build_spans(items=[(0, 2, "PER"), (3, 4, "LOC")])},
    "numbers from a table": {"tokens": TOKENS, "entities": [["0", 2.0, "PER"], [3, 4, "LOC"]]},
    "tags": {"tokens": TOKENS, "ner_tags": ["B-PER", "I-PER", "O", "B-LOC"]},
    "tokens and characters": {
        "text": TEXT,
        "tokens": TOKENS,
        "entities": build_spans("start_char", "end_char"),
    },
    "predict": {"text": TEXT, "entities": build_spans("start_char", "end_char")},
    "Prodigy": {
        "text": TEXT,
        "tokens": [{"text": "Zoë", "start": 0, "end": 3, "id": 0}],
        "spans": build_spans(),
        "answer": "accept",
    },
    "doccano": {"id": 1, "text": TEXT, "label": SPANS, "Comments": []},
    "old doccano": {"data": TEXT, "label": SPANS},
    "doccano relations": {
        "text": TEXT,
        "label": ["news"],
        "entities": build_spans("start_offset", "end_offset"),
        "relations": [],
    },
    "Label Studio": build_task(),
    "Label Studio JSON-MIN": {
        "text": TEXT,
        "label": [result["value"] for result in build_task()["annotations"][0]["result"]],
    },
    "spaCy pair": [TEXT, {"entities": SPANS}],
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "export.jsonl"


@pytest.mark.parametrize("kind", RECORDS)
def test_records_are_read_as_json_lines_and_as_an_array(path, kind):
    record = RECORDS[kind]
    assert list_entities(read_train_split(path, [record, record])) == EXPECTED_ENTITIES * 2
    assert (
        list_entities(read_train_split(path, json.dumps([record, record], indent=1)))
        == EXPECTED_ENTITIES * 2
    )
    assert (
        list_entities(
            read_train_split(path.with_suffix(".txt"), "\ufeff" + json.dumps(record) + "\r\n\r\n")
        )
        == EXPECTED_ENTITIES
    )


def test_text_is_split_into_the_sentences_of_one_document(path):
    sentences = read_train_split(path, [RECORDS["doccano"]])
    assert [(sentence.text, sentence.position) for sentence in sentences] == [
        ("Zoë Lee left Ulm.", 0),
        ("It rains.", 1),
    ]


def test_sentences_that_share_an_entity_are_joined(path):
    sentences = read_train_split(
        path, [{"text": "Hi. Ask Yahoo! Japan now. Bye", "label": [[8, 20, "ORG"]]}]
    )
    assert [sentence.text for sentence in sentences] == ["Hi.", "Ask Yahoo! Japan now.", "Bye"]
    assert list_entities(sentences) == [("Yahoo ! Japan", "ORG")]


def test_edge_whitespace_is_trimmed_and_unaligned_span_is_retained(path):
    record = {"text": "Hi. See  Oslo\ufeff and Bergen", "label": [[7, 15, "A"], [19, 23, "B"]]}
    corpus = load_splits(write_file(path, [record]))
    sentence = corpus.splits["train"][1]
    assert list_entities([sentence]) == [("Oslo", "A")]
    assert [
        sentence.text[span_start:span_end] for span_start, span_end, _ in sentence.unaligned
    ] == ["Berg"]
    assert corpus.notes == [
        f"entities that start or end inside a token, and so count as missed: 1 ({path}:1 'Berg')"
    ]


def test_rejected_annotations_are_skipped_and_counted(path):
    rejected = {"start": 0, "end": 3, "label": "X", "answer": "reject"}
    records = [
        {"text": TEXT, "spans": [*build_spans(), rejected], "answer": "accept"},
        {"text": TEXT, "spans": build_spans(), "answer": "reject"},
        {"text": "Nothing here", "answer": "accept"},
        build_task(was_cancelled=True),
        {"data": {"text": TEXT}, "annotations": []},
    ]
    corpus = load_splits(write_file(path, records))
    assert list_entities(corpus.splits["train"]) == EXPECTED_ENTITIES
    assert len(corpus.splits["train"]) == 3
    assert sorted(note.rpartition(" (")[0] for note in corpus.notes) == [
        'records with "answer": "reject", skipped: 1',
        'spans with "answer": "reject", skipped: 1',
        "tasks that were skipped or never annotated, not read: 2",
    ]


@pytest.mark.parametrize("shift", [0, 2])
def test_offset_unit_is_detected_after_emoji(path, shift):
    unambiguous = {"text": "😀😀 see Oslo today", "label": [[7 + shift, 11 + shift, "LOC"]]}
    # Both units give a whole token in this record, so the rest of the file decides.
    ambiguous = {"text": "😀😀 A B C", "label": [[3 + shift, 4 + shift, "X"]]}
    corpus = load_splits(write_file(path, [unambiguous, ambiguous]))
    assert list_entities(corpus.splits["train"]) == [("Oslo", "LOC"), ("A", "X")]
    assert ["UTF-16" in note for note in corpus.notes] == ([True] if shift else [])


def test_quote_determines_the_offset_unit(path):
    span = {"start": 5, "end": 6, "label": "X", "text": "A"}
    assert list_entities(read_train_split(path, [{"text": "😀😀 A B C", "spans": [span]}])) == [
        ("A", "X")
    ]


def test_empty_and_blank_tokens_do_not_shift_entities(path):
    records = [
        {"tokens": [], "entities": []},
        {"tokens": ["\n", "\ufeff", "\ud83d", "Ulm"], "entities": [[3, 4, "LOC"], [3, 4, "LOC"]]},
    ]
    corpus = load_splits(write_file(path, records))
    assert corpus.splits["train"][0].tokens == ("\n", "\ufeff", "\ufffd", "Ulm")
    assert list_entities(corpus.splits["train"]) == [("Ulm", "LOC")]
    assert len(corpus.notes) == 2


@pytest.mark.parametrize("has_trace", [False, True])
def test_traces_are_removed_and_spans_are_shifted(path, has_trace):
    tree = "( (S (NP-SBJ-1 (-NONE- *T*-2)) (PP=3 (-LRB- -LRB-) (NNP Ulm))) )"
    tokens = ["*T*-2"] * has_trace + ["-LRB-", "Ulm"]
    entities = [[len(tokens) - 1, len(tokens), "LOC"]]
    [sentence] = read_train_split(path, [{"tokens": tokens, "tree": tree, "entities": entities}])
    assert (sentence.tokens, sentence.entities) == (("(", "Ulm"), (Span(1, 2, "LOC"),))
    assert write_tree(sentence.tokens, sentence.tree) == "(S (PP (-LRB- -LRB-) (NNP Ulm)))"


@pytest.mark.parametrize("root", ["", "ROOT", "TOP"])
def test_forest_under_any_root_is_one_tree(path, root):
    [sentence] = read_train_split(path, [{"tree": f"({root} (S (X a)) (S (X b)))", "entities": []}])
    assert write_tree(sentence.tokens, sentence.tree) == "(ROOT (S (X a)) (S (X b)))"


def test_tree_of_depth_3000_is_read(path):
    tree = "(S (X a) " * 3000 + ")" * 3000
    [sentence] = read_train_split(path, [{"tree": tree, "entities": [[2999, 3000, "X"]]}])
    assert len(sentence.tree.phrases) == len(sentence.tokens) == 3000


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ('{"tokens": ["a"], "entities": [', "not valid JSON"),
        ("[" * 100_000, "nests too deep"),
        ("3", "expected a JSON object"),
        ({"body": "a", "entities": []}, 'needs "tokens" or a "text"'),
        ({"tokens": "a b", "entities": []}, "must be a list of strings"),
        ({"tokens": ["a"], "tree": "(S (X a)", "entities": []}, "unclosed bracket"),
        ({"tokens": ["a", "b"], "tree": "(S (X a))", "entities": []}, "1 leaves.*'a b' has 2"),
        ({"tokens": ["a"], "entities": [[0, 2, "X"]]}, "runs past the 1 tokens"),
        ({"tokens": ["a"], "entities": [[0, 0, "X"]]}, "end after its start"),
        ({"tokens": ["a"], "entities": [[0, 1, ""]]}, "name of a type"),
        ({"tokens": ["a"], "entities": [[False, 1, "X"]]}, "needs integers"),
        ({"tokens": ["a"], "ner_tags": [3]}, "label id 3: no metadata file"),
        ({"tokens": ["a"], "ner_tags": []}, "one tag for each"),
        ({"text": "a b", "mentions": [[0, 1, "X"]]}, '"mentions" is not a known key'),
        ({"text": "a b", "entities": [], "marks": build_spans()}, '"marks" is not a known key'),
        ({"text": "a b", "label": ["spam"]}, "is not a span"),
        ({"text": "a b", "label": [[0, 9, "X"]]}, "runs past the 3 characters"),
        (
            {"text": "é b c", "spans": [{**build_spans(items=[(3, 5, "X")])[0], "text": "b"}]},
            "not bytes",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_malformed_record_error_has_location_and_cause(path, record, message):
    line = record if isinstance(record, str) else json.dumps(record)
    with pytest.raises(GraphNerError, match=f"export.jsonl:2: .*{message}"):
        read_train_split(path, json.dumps(RECORDS["native"]) + f"\n{line}\n")


def test_truncated_file_or_file_without_entity_key_is_rejected(path):
    with pytest.raises(GraphNerError, match="no record has a key for its entities"):
        read_train_split(path, [{"text": "a"}, {"text": "b"}])
    with pytest.raises(GraphNerError, match="truncated"):
        read_train_split(path, json.dumps([RECORDS["native"]])[:-1])
