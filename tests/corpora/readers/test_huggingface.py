"""Parquet and Arrow files, and the names of integer tags."""

import io
import json

import pyarrow
import pyarrow.parquet
import pytest

from graph_ner.config import DataOptions
from graph_ner.corpora.readers.records.huggingface import read_dataset_file
from graph_ner.corpora.readers.tag_names import read_tag_names
from graph_ner.corpora.source import Source
from graph_ner.errors import GraphNerError
from tests.helpers.corpus_files import list_entities, write_file
from tests.helpers.json_records import LOCATION, PERSON, TAGS, TEXT, TOKENS, read_entities

NAMES = ["O", "B-PER", "I-PER", "B-LOC"]
RECORD = {"id": "0", "tokens": TOKENS, "pos_tags": [0, 0, 1, 0], "ner_tags": [1, 2, 0, 3]}
CLASS_LABEL = {"names": NAMES, "_type": "ClassLabel"}
FEATURES = {
    "pos_tags": {"feature": {"names": ["NNP", "VBD"]}, "_type": "Sequence"},
    "ner_tags": {"feature": CLASS_LABEL, "_type": "Sequence"},
}
CARD = """---
dataset_info:
- config_name: de
  features:
  - name: ner_tags
    sequence:
      class_label:
        names: [O, B-A, B-B, B-C]
- config_name: "no"
  features:
  - name: ner_tags
    {}:
      class_label:
        names:
          '0': O
          '1': B-PER
          '2': I-PER
          '3': B-LOC
---
# A card
"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("no/dataset_info.json", {"features": FEATURES}),
        ("no/dataset_info.json", {"features": {"ner_tags": [CLASS_LABEL]}}),
        (
            "no/dataset_info.json",
            {"features": {"ner_tags": {"feature": CLASS_LABEL, "_type": "List"}}},
        ),
        ("dataset_infos.json", {"default": {"features": FEATURES}}),
        ("README.md", CARD.format("sequence")),
        ("README.md", CARD.format("list").replace("\n", "\r\n")),
        ("no/label.json", {"B-LOC": 3, "O": 0, "B-PER": 1, "I-PER": 2}),
        ("no/id2label.json", dict(enumerate(NAMES))),
        ("no/labels.json", ["O", "PER", "PER", "LOC"]),
        ("no/labels.txt", "\n".join(NAMES)),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_integer_tags_take_their_names_from_a_metadata_file(tmp_path, name, content):
    write_file(tmp_path / name, content if isinstance(content, str) else json.dumps(content))
    assert read_entities(tmp_path / "no" / "train.jsonl", [RECORD]) == [PERSON, LOCATION]


def test_integer_span_labels_take_their_names_from_the_features(tmp_path):
    features = {"entities": {"feature": {"label": {"names": ["PER", "LOC"]}}}}
    write_file(tmp_path / "dataset_info.json", json.dumps({"features": features}))
    record = {"tokens": TOKENS, "entities": {"start": [0, 3], "end": [2, 4], "label": [0, 1]}}
    assert read_entities(tmp_path / "train.jsonl", [record]) == [PERSON, LOCATION]


def test_tag_names_overrides_the_metadata(tmp_path):
    write_file(tmp_path / "label.json", json.dumps(NAMES))
    entities = read_entities(tmp_path / "train.jsonl", [RECORD], tag_names="O, B-X, I-X, O")
    assert entities == [("Mira Holt", "X")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("README.md", "# No metadata", r"train\.jsonl:1: .*label id 1"),
        ("label.json", '["O", "B-PER"]', "label id 2: the 2 names are for ids 0 to 1"),
        ("label.json", "{", r"label\.json: not valid JSON"),
        ("README.md", "---\na: [\n---", r"README\.md: not valid YAML"),
        ("README.md", CARD.format("list"), "configurations de, no have different names"),
    ],
    ids=range(5),
)
def test_integer_tags_without_usable_names_are_rejected(tmp_path, name, content, message):
    write_file(tmp_path / name, content)
    with pytest.raises(GraphNerError, match=f"{message}.*--tag-names"):
        read_entities(tmp_path / "train.jsonl", [RECORD])


def test_tag_names_is_a_list_or_a_file(tmp_path):
    path = write_file(tmp_path / "names.txt", "\ufeffO\r\nB-X\r\n\r\n")
    assert read_tag_names(DataOptions(tag_names=str(path))) == ["O", "B-X"]
    assert len(read_tag_names(DataOptions(tag_names="O" + ",B-X" * 300))) == 301
    assert read_tag_names(DataOptions()) is None
    for value, message in [("missing.txt", "no such file"), ("O,,B-X", "tag 1 is empty")]:
        with pytest.raises(GraphNerError, match=message):
            read_tag_names(DataOptions(tag_names=value))


@pytest.mark.parametrize(
    ("name", "open_writer"),
    [
        ("train.parquet", pyarrow.parquet.ParquetWriter),
        ("train.arrow", pyarrow.ipc.new_stream),
        ("train.arrow", pyarrow.ipc.new_file),
    ],
)
def test_integer_tags_take_their_names_from_the_schema(tmp_path, name, open_writer):
    metadata = {"huggingface": json.dumps({"info": {"features": FEATURES}})}
    table, path = pyarrow.Table.from_pylist([RECORD], metadata=metadata), tmp_path / name
    with open_writer(str(path), table.schema) as writer:
        writer.write_table(table)
    assert list_entities(read_dataset_file(Source(path))) == [PERSON, LOCATION]
    for content, message in [
        (path.read_bytes()[:-30], "not a readable"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ]:
        with pytest.raises(GraphNerError, match=f"{name}: .*{message}"):
            read_dataset_file(Source(write_file(path, content)))


def test_arrow_stream_truncated_between_batches_is_rejected(tmp_path):
    table = pyarrow.Table.from_pylist([{"tokens": TOKENS, "ner_tags": TAGS}])
    stream = io.BytesIO()
    with pyarrow.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
        path = write_file(tmp_path / "train.arrow", stream.getvalue())
    with pytest.raises(GraphNerError, match=r"train\.arrow: .*truncated"):
        read_dataset_file(Source(path))


def read_parquet_entities(path, rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    return list_entities(read_dataset_file(Source(path, DataOptions(tag_names=",".join(NAMES)))))


@pytest.mark.parametrize(
    ("key", "tags", "null"),
    [
        ("ner_tags", [1, 2, 0, 3], None),
        ("ner_tags", [1.0, 2.0, 0.0, 3.0], float("nan")),
        ("ner_tags", ["PER", "PER", "O", "LOC"], None),
        ("tags", [1, 2, 0, 3], None),
        ("gold", TAGS, None),
    ],
)
def test_null_tag_is_reported_at_its_row(tmp_path, key, tags, null):
    rows = [{"tokens": TOKENS, "entities": [], key: row} for row in (tags, [*tags[:3], null])]
    with pytest.raises(GraphNerError, match=rf'\(row 2\): "{key}" holds a null'):
        read_parquet_entities(tmp_path / "train.parquet", rows)


def test_nulls_in_unused_fields_are_ignored(tmp_path):
    spans = [
        {"start": 0, "end": 2, "label": "PER"},
        {"start_char": 15, "end_char": 19, "label": "LOC"},
    ]
    row = {"text": TEXT, "tokens": TOKENS, "entities": spans, "entity_ids": [7, 7, None, 8]}
    assert read_parquet_entities(tmp_path / "train.parquet", [row]) == [PERSON, LOCATION]
