"""Less common layouts of column files and JSON records, with their exact tokens and entities."""

import json
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from graph_ner.errors import GraphNerError
from graph_ner.spans import Span
from tests.helpers.corpus_files import load_splits, read_train_split

TEXT = "Ada Lee left Ulm"
TOKENS = TEXT.split()
TAGS = ["B-PER", "I-PER", "O", "B-LOC"]
EXPECTED = [(tuple(TOKENS), (Span(0, 2, "PER"), Span(3, 4, "LOC")))]
SPANS = [{"start": 0, "end": 7, "label": "PER"}, {"start": 13, "end": 16, "label": "LOC"}]


def read_content(path, content):
    sentences = read_train_split(path, content)
    return [(sentence.tokens, sentence.entities) for sentence in sentences]


def read_records(tmp_path, *records):
    return read_content(tmp_path / "train.jsonl", "\n".join(map(json.dumps, records)))


def format_rows(*columns):
    return "".join("\t".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        format_rows([uuid.uuid5(uuid.NAMESPACE_OID, token) for token in TOKENS], TOKENS, TAGS),
        format_rows(TAGS, [0, 4, 8, 13], [3, 7, 12, 16], TOKENS),
        format_rows(TOKENS, ["B:PER", "I:PER", "O", "B:LOC"]),
        format_rows(TOKENS, ["BPER", "IPER", "O", "BLOC"]),
        format_rows(TOKENS, ["PER.B", "PER.I", "O", "LOC.B"]),
        format_rows(TOKENS, ["PER", "PER", "0", "LOC"]),
        format_rows(range(4), TOKENS, ["B-PER\tQ7\tAda Lee", "I-PER", "O", "B-LOC\tQ8\tUlm"]),
        "## columns : CHAR\tNE_TAG\n## s1\tAda Lee left Ulm\n" + format_rows(TOKENS, TAGS),
        "text_a\tlabel\n" + format_rows(["\x02".join(TOKENS)], ["\x02".join(TAGS)]),
    ],
)
def test_column_variant_is_read(tmp_path, content):
    assert read_content(tmp_path / "train.tsv", content) == EXPECTED


def test_types_that_start_with_a_role_letter_are_not_split(tmp_path):
    content = format_rows("abc", ["BRAND", "O", "ITEM"])
    [(_, entities)] = read_content(tmp_path / "train.tsv", content)
    assert entities == (Span(0, 1, "BRAND"), Span(2, 3, "ITEM"))


def test_sentence_id_that_resembles_a_tag_splits_sentences(tmp_path):
    content = "id,word,tag\na,Ada,B-PER\na,left,O\nb,Ulm,B-LOC\nb,won,O\n"
    sentences = read_content(tmp_path / "train.csv", content)
    assert [tokens for tokens, _ in sentences] == [("Ada", "left"), ("Ulm", "won")]


@pytest.mark.parametrize(
    ("indices", "expected_lengths"),
    [([1, 1, 2, 3, 4, 5, 6, 1], [1, 6, 1]), ([1, 1, 2, 3, 4, 5, 6, 6], [8])],
)
def test_repeated_first_index_starts_a_sentence(tmp_path, indices, expected_lengths):
    content = format_rows(indices, 2 * TOKENS, 2 * TAGS)
    sentences = read_content(tmp_path / "train.tsv", content)
    assert [len(tokens) for tokens, _ in sentences] == expected_lengths


def test_position_digits_are_removed_from_characters(tmp_path):
    content = format_rows(["北0", "京1", "50"], ["B-GPE", "I-GPE", "O"])
    expected = [(("北", "京", "5"), (Span(0, 2, "GPE"),))]
    assert read_content(tmp_path / "train.tsv", content) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Ada left Ulm\tPOS\nfine by me\tO\n", "no column looks like tokens"),
        ("Ada|NNP|I-PER left|VBD|O\n", "WikiNER"),
        ("Ada/PERSON left/O Ulm/LOCATION\n", "word/TAG"),
        ("1\tAda\t_\t_\t_\t_\t0\troot\t_\tNE=PER_1\n", "NameTag"),
    ],
)
def test_file_without_a_token_per_row_is_rejected(tmp_path, content, message):
    with pytest.raises(GraphNerError, match=message):
        read_content(tmp_path / "train.txt", content)


def test_pubtator_mention_with_two_semantic_types_is_two_entities(tmp_path):
    content = "7|t|Tarn fever\n7\t0\t4\tTarn\tT116,T123\tC1\n"
    [(_, entities)] = read_content(tmp_path / "train.txt", content)
    assert entities == (Span(0, 1, "T116"), Span(0, 1, "T123"))


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "tokens": TOKENS, "spans": SPANS},
        {"text": TEXT, "labels": TAGS},
        {"sentence": TEXT, "tags": TAGS},
        {
            "text": TEXT,
            "entities": [
                {"name": "Ada Lee", "span": [0, 7], "type": "PER"},
                {"name": "Ulm", "span": [13, 16], "type": "LOC"},
            ],
        },
        {
            "text": TEXT,
            "tokens": [
                {"text": token, "ner": tag, "chunk": "B-NP"}
                for token, tag in zip(TOKENS, TAGS, strict=True)
            ],
            "spans": [],
        },
    ],
)
def test_record_variant_is_read(tmp_path, record):
    assert read_records(tmp_path, record) == EXPECTED


def test_character_offsets_are_decided_for_the_whole_file(tmp_path):
    ambiguous = {"text": TEXT, "tokens": TOKENS, "spans": [[0, 3, "PER"]]}
    sentences = read_records(tmp_path, ambiguous, {**ambiguous, "spans": SPANS})
    assert sentences == [(tuple(TOKENS), (Span(0, 1, "PER"),)), *EXPECTED]


def test_text_with_one_tag_per_character_is_split_into_characters(tmp_path):
    record = {"text": "在北京", "labels": ["O", "B-LOC", "I-LOC"]}
    assert read_records(tmp_path, record) == [(("在", "北", "京"), (Span(1, 3, "LOC"),))]


def test_prodigy_passes_over_one_text_are_merged(tmp_path):
    records = [{"text": TEXT, "_input_hash": 5, "spans": [span]} for span in SPANS]
    assert read_records(tmp_path, *records) == EXPECTED


@pytest.mark.parametrize("content", [{"text": "北京很大"}, {"tokens": list("北京很大")}])
def test_inclusive_end_shown_by_a_quote_is_rejected(tmp_path, content):
    span = {"start": 0, "end": 1, "type": "LOC", "entity": "北京"}
    with pytest.raises(GraphNerError, match=r":1: .*inclusive"):
        read_records(tmp_path, {**content, "entities": [span]})


def test_linked_name_that_extends_one_mention_is_accepted(tmp_path):
    names = ["Ada Lee left", "Ulm"]
    spans = [
        {"start": start, "end": end, "label": label, "name": name}
        for (start, end, label), name in zip(EXPECTED[0][1], names, strict=True)
    ]
    assert read_records(tmp_path, {"tokens": TOKENS, "entities": spans}) == EXPECTED


def test_class_label_column_with_an_unknown_name_is_not_dropped(tmp_path):
    features = {
        key: {"feature": {"names": ["O", tag]}}
        for key, tag in [("ner_tags", "B-PER"), ("roles", "B-ACTOR")]
    }
    table = pa.Table.from_pylist([{"tokens": ["Ada"], "ner_tags": [1], "roles": [1]}])
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(metadata), tmp_path / "train.parquet")
    with pytest.raises(GraphNerError, match="ner_tags, roles hold different entity tags"):
        load_splits(tmp_path / "train.parquet")
