"""Records with several annotation keys, other key names, token objects or inclusive ends."""

import re

import pytest
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from graph_ner.errors import GraphNerError
from tests.helpers.corpus_files import list_entities, read_train_split
from tests.helpers.json_records import (
    LOCATION,
    PERSON,
    TAGS,
    TEXT,
    TOKENS,
    read_entities,
    read_sentences,
)

TAGGED_RECORD = {"tokens": TOKENS, "ner_tags": TAGS}
OTHER_TAGS = ["B-ACTOR", "I-ACTOR", "O", "B-CITY"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "train.jsonl"


@pytest.mark.parametrize(
    "record",
    [
        {**TAGGED_RECORD, "entities": []},
        {**TAGGED_RECORD, "entities": [[0, 2, "PER"]]},
        {**TAGGED_RECORD, "langs": ["en"] * 4, "spans": ["PER: Mira Holt", "LOC: Tarn"]},
        {**TAGGED_RECORD, "label": "news", "tags": ["NNP", "NNP", "VBD", "NNP"]},
        {**TAGGED_RECORD, "pos_tags": [1, 1, 2, 1], "chunk_tags": ["B-NP", "I-NP", "O", "B-NP"]},
        {**TAGGED_RECORD, "labels": [1, 2, 0, 3]},
        {**TAGGED_RECORD, "labels": TAGS},
        {"tokens": TOKENS, "ner_tags": [*TAGS[:3], "O"], "nested_ner_tags": [*"OOO", "B-LOC"]},
        {"tokens": TOKENS, "ner_tags": [*TAGS[:3], "O"], "spans": [[3, 4, "LOC"]]},
        {"tokens": TOKENS, "ner_tags": ["PER_B", "PER_I", "O", "LOC_B"]},
        {"tokens": TOKENS, "gold": TAGS, "entities": []},
        {"tokens": TOKENS, "entities": {"start": [0, 3], "end": [2, 4], "type": ["PER", "LOC"]}},
        {"id": "7", "words": TOKENS, "ner": TAGS},
        {"text": TEXT, "words": TOKENS, "ner_tags": TAGS},
        {"text": TOKENS, "labels": TAGS},
        {"text": TEXT, "entities": [[0, 9, "PER"]], "label": [[15, 19, "LOC"], [0, 9, "PER"]]},
        [TEXT, {"entities": [[0, 9, "PER"]], "spans": {"sc": [[15, 19, "LOC"]]}}],
        {"tokenized_text": TOKENS, "ner": [[0, 1, "PER"], [3, 3, "LOC"]], "label": ["PER", "LOC"]},
        {"tokens": TOKENS, "ner": [[0, 1, "PER"], [3, 3, "LOC"]]},
        {"tokens": TOKENS, "ner": [[0, 2, "PER"], [3, 4, "LOC"]]},
    ],
)
def test_every_annotation_key_is_read_without_a_note(path, record):
    sentences, notes = read_sentences(path, [record])
    assert (list_entities(sentences), notes) == ([PERSON, LOCATION], [])


def test_bare_tags_are_detected_over_the_whole_file(path):
    records = [{"tokens": ["Tarn"], "tags": ["place-GPE"]}, {"tokens": ["no"], "tags": ["O"]}]
    assert read_entities(path, records) == [("Tarn", "place-GPE")]
    record = {"tokens": TOKENS, "ner_tags": ["PER", "PER", "O", "LOC"]}
    assert read_entities(path, [record]) == [PERSON, LOCATION]


def test_entity_key_selects_among_tag_layers_and_unknown_keys(path):
    record = {**TAGGED_RECORD, "fine_ner_tags": OTHER_TAGS, "mentions": [[2, 3, "ACT"]]}
    assert read_entities(path, [record], entity_key="ner_tags") == [PERSON, LOCATION]
    assert read_entities(path, [record], entity_key="mentions") == [("left", "ACT")]
    assert len(read_entities(path, [record], entity_key="ner_tags,fine_ner_tags")) == 4
    with pytest.raises(GraphNerError, match='--entity-key tag: the file has no "tag"'):
        read_entities(path, [record], entity_key="tag")


def test_text_key_selects_a_string_or_a_token_list(path):
    record = {"text": "A title", "body": TEXT, "label": [[0, 9, "PER"]]}
    assert read_entities(path, [record], text_key="body") == [PERSON]
    record = {"tokens": [101, 102, 103, 104], "forms": TOKENS, "ner_tags": TAGS}
    assert read_entities(path, [record], text_key="forms") == [PERSON, LOCATION]
    with pytest.raises(GraphNerError, match="--text-key body: the record has no string"):
        read_entities(path, [record], text_key="body")


def test_entity_inside_markup_is_kept(path):
    record = {"text": "See [Tarn](Holt) now", "label": [[5, 9, "LOC"], [11, 15, "PER"]]}
    assert read_entities(path, [record]) == [LOCATION, ("Holt", "PER")]


def test_span_keeps_both_of_its_types(path):
    record = {"text": TEXT, "label": [[15, 19, "ORG"], [15, 19, "LOC"]]}
    assert sorted(read_entities(path, [record])) == [LOCATION, ("Tarn", "ORG")]


@pytest.mark.parametrize(
    ("entity_key", "expected"),
    [
        (None, [PERSON, ("left", "ACT"), LOCATION]),
        ("ents", [PERSON]),
        ("events", [("left", "ACT")]),
        ("ents,spans.sc", [PERSON, LOCATION]),
    ],
)
def test_doc_json_and_docbin_give_the_same_span_groups(path, entity_key, expected):
    doc = Doc(Vocab(), words=TOKENS, ents=[*TAGS[:3], "O"])
    doc.spans["sc"] = [Span(doc, 3, 4, "LOC"), Span(doc, 0, 2, "PER")]
    doc.spans["events"] = [Span(doc, 2, 3, "ACT")]
    doc.spans["coref_1"] = [Span(doc, 0, 1)]
    assert read_entities(path, [doc.to_json()], entity_key=entity_key) == expected
    content = DocBin(docs=[doc]).to_bytes()
    assert (
        list_entities(read_train_split(path.with_suffix(".spacy"), content, entity_key=entity_key))
        == expected
    )


def test_token_objects_are_the_tokens(path):
    text, offsets = "See Tarn2031\tnow. Go", [0, 3, 4, 8, 8, 12, 12, 13, 13, 16, 16, 17, 18, 20]
    tokens = [
        {"text": text[start:end], "start": start, "end": end}
        for start, end in zip(offsets[::2], offsets[1::2], strict=True)
    ]
    span = {"start": 4, "end": 8, "token_start": 1, "token_end": 1, "label": "LOC"}
    sentences, notes = read_sentences(path, [{"text": text, "tokens": tokens, "spans": [span]}])
    assert [sentence.tokens for sentence in sentences] == [
        ("See", "Tarn", "2031", "now", "."),
        ("Go",),
    ]
    assert (list_entities(sentences), notes) == ([LOCATION], [])


def test_prodigy_text_with_two_annotators_is_read_once(path):
    records = [
        {"text": TEXT, "spans": [span], "_input_hash": 5, "_annotator_id": name}
        for name, span in [("a", [0, 4, "PER"]), ("b", [0, 9, "PER"])]
    ]
    sentences, notes = read_sentences(path, records)
    assert (len(sentences), list_entities(sentences), len(notes)) == (1, [PERSON], 1)


@pytest.mark.parametrize("extra_fields", [{}, {"entities": []}])
def test_ambiguous_ends_error_gives_a_working_substitution_for_each_reading(path, extra_fields):
    with pytest.raises(GraphNerError) as error:
        read_entities(path, [{"tokens": TOKENS, "ner": [[0, 1, "PER"]], **extra_fields}])
    content = path.read_text()
    readings = re.findall(r"is '([\w ]+)'.*?sed 's/(.*?)/(.*?)/g'", str(error.value))
    assert [words for words, _, _ in readings] == ["Mira Holt", "Mira"]
    for words, old, new in readings:
        assert read_entities(path, content.replace(old, new)) == [(words, "PER")]


@pytest.mark.parametrize(
    "record",
    [
        {"tokens": TOKENS, "ner": [[0, 2, "PER"]], "entities": [[0, 2, "PER"]]},
        {
            "tokens": TOKENS,
            "ner": [[0, 1, "PER"]],
            "spans": [{"start": 0, "end": 2, "type": "PER"}],
        },
        {"tokens": TOKENS, "tokenized_text": TEXT, "entities": [[0, 2, "PER"]]},
        {"tokens": TOKENS, "tokenized_text": TOKENS, "ner": [*TAGS[:3], "O"]},
        {"text": TEXT, "tokenized_text": TOKENS, "entities": [[0, 9, "PER"]]},
        {"text": TEXT, "sentences": [TOKENS], "ner": [[0, 9, "PER"]]},
    ],
)
def test_other_keys_determine_the_span_convention(path, record):
    assert read_entities(path, [record]) == [PERSON]


def test_ambiguous_ends_are_ignored_if_entity_key_excludes_them(path):
    record = {"tokens": TOKENS, "ner": [[1, 2, "X"]], "entities": [[0, 2, "PER"]]}
    assert read_entities(path, [record], entity_key="entities") == [PERSON]


def test_dygie_offsets_are_inclusive_and_count_over_the_document(path):
    record = {"doc_key": "d", "sentences": [["Hi", "."], TOKENS], "ner": [[], [[2, 3, "PER"]]]}
    sentences, _ = read_sentences(path, [record])
    assert list_entities(sentences) == [PERSON]
    assert [sentence.document for sentence in sentences] == ["d", "d"]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({**TAGGED_RECORD, "fine_ner_tags": OTHER_TAGS}, "different entity tags.*--entity-key"),
        (
            {**TAGGED_RECORD, "mentions": [[2, 3, "ACT"]]},
            '"mentions" is not a known key.*--entity-key',
        ),
        ({"tokens": TOKENS, "entities": [], "ner_tags": "O O O O"}, "must list one tag"),
        ({"tokens": TOKENS, "ner_tags": ["B-PER", "PER", "O", "O"]}, "'PER' is not an entity tag"),
        ({"tokens": TOKENS, "tags": ["NNP", "NNP", "VBD", "NNP"]}, "'NNP' is not an entity tag"),
        ({"text": TEXT, "ner_tags": [*TAGS, "O"], "entities": []}, 'no list of "tokens"'),
        ({"id": "7", "body": TEXT, "entities": []}, "--text-key"),
        ({"text": [TEXT, TEXT], "entities": []}, "--text-key"),
        ({"tokenized_text": TOKENS, "ner": [[3, 4, "LOC"]]}, "GLiNER.*inclusive"),
        ({"tokens": TOKENS, "ner": [[0, 1, "PER"]]}, "whether their ends are inclusive"),
        ({"sentences": [["Hi"], TOKENS], "ner": [[], [[0, 1, "PER"]]]}, "DyGIE"),
        ({"id": 0, "paragraphs": [{"sentences": []}]}, "spaCy 2 training JSON"),
        ({"source": "PubMed", "documents": [{"passages": []}]}, "BioC JSON"),
        ({"%TYPES": {}, "%FEATURE_STRUCTURES": []}, "UIMA CAS JSON"),
        ({"source": TEXT, "job": {}, "job-metadata": {}}, "SageMaker Ground Truth"),
        ({"sents": [TOKENS], "vertexSet": [], "labels": []}, "DocRED"),
    ],
)
def test_ambiguous_or_unsupported_record_is_rejected(path, record, message):
    with pytest.raises(GraphNerError, match=f"train.jsonl:1: .*{message}"):
        read_entities(path, [record])
