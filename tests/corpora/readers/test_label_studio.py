"""Label Studio's JSON and JSON-MIN exports."""

import pytest

from graph_ner.errors import GraphNerError
from tests.helpers.corpus_files import list_entities
from tests.helpers.json_records import LOCATION, PERSON, TEXT, read_entities, read_sentences

PERSON_REGION = {"start": 0, "end": 9, "text": "Mira Holt", "labels": ["PER"]}
LOCATION_REGION = {"start": 15, "end": 19, "text": "Tarn", "labels": ["LOC"]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "export.json"


def build_row(task_id=1, annotation_id=1, **fields):
    return {**fields, "id": task_id, "annotator": annotation_id, "annotation_id": annotation_id}


def build_task(data, *results):
    return {"data": data, "annotations": [{"result": list(results)}]}


def build_result(value, from_name="label", to_name="text", result_type="labels"):
    return {"value": value, "from_name": from_name, "to_name": to_name, "type": result_type}


@pytest.mark.parametrize(
    "record",
    [
        build_row(text=TEXT, label=[PERSON_REGION], places=[LOCATION_REGION]),
        build_task(
            {"text": TEXT}, build_result(PERSON_REGION), build_result(LOCATION_REGION, "places")
        ),
    ],
)
def test_all_controls_are_read_unless_entity_key_selects(path, record):
    assert read_entities(path, [record]) == [PERSON, LOCATION]
    assert read_entities(path, [record], entity_key="places") == [LOCATION]


def test_json_min_rows_of_one_task_give_the_last_annotation(path):
    rows = [
        build_row(text=TEXT, label=[PERSON_REGION]),
        build_row(2, 2, text="Nothing here"),
        build_row(1, 3, text=TEXT, label=[LOCATION_REGION]),
    ]
    sentences, [note] = read_sentences(path, rows)
    assert (len(sentences), list_entities(sentences)) == (2, [LOCATION])
    assert "several annotations" in note


@pytest.mark.parametrize(
    "record",
    [
        build_row(2, None, text="Ode met Pell."),
        build_row(2, "", text="Ode met Pell.", spans=[[0, 3, "PER"]]),
        {"data": {"text": "Ode met Pell."}, "completions": [{"skipped": True, "result": []}]},
    ],
)
def test_skipped_or_unannotated_task_is_not_a_negative_example(path, record):
    sentences, [note] = read_sentences(path, [build_row(text=TEXT, label=[PERSON_REGION]), record])
    assert [sentence.text for sentence in sentences] == [TEXT]
    assert "skipped or never annotated" in note


@pytest.mark.parametrize("is_full", [False, True])
def test_quotes_identify_the_text_field_for_the_whole_file(path, is_full):
    first, second = {"text": "A subject line", "ner": TEXT}, {"text": "Re", "ner": "No names"}
    records = [build_row(2, **second), build_row(**first, label=[PERSON_REGION])]
    if is_full:
        records = [build_task(second), build_task(first, build_result(PERSON_REGION))]
    sentences, _ = read_sentences(path, records)
    assert [sentence.text for sentence in sentences] == ["No names", TEXT]
    assert list_entities(sentences) == [PERSON]


def test_text_key_resolves_an_ambiguous_task_and_overrides_the_quotes(path):
    data = {"body": TEXT, "source": "the archive of letters"}
    task = build_task(data, build_result({**PERSON_REGION, "text": None}))
    with pytest.raises(GraphNerError, match=r"export\.json:1: .*body, source.*--text-key"):
        read_entities(path, [task])
    assert read_entities(path, [task], text_key="body") == [PERSON]
    with pytest.raises(GraphNerError, match="not 'Mira Holt'"):
        read_entities(path, [build_task(data, build_result(PERSON_REGION))], text_key="source")


def test_two_annotated_texts_of_one_task_are_both_read(path):
    task = build_task(
        {"title": "Tarn today", "body": TEXT},
        build_result({**LOCATION_REGION, "start": 0, "end": 4}, "a", "heading"),
        build_result(PERSON_REGION, "b", "main"),
    )
    assert read_entities(path, [task]) == [LOCATION, PERSON]
    assert read_entities(path, [task], text_key="body") == [PERSON]


def test_taxonomy_region_is_labeled_with_its_leaf(path):
    value = {"start": 15, "end": 19, "taxonomy": [["NAME", "LOC"]]}
    task = build_task({"text": TEXT}, build_result(value, result_type="taxonomy"))
    assert read_entities(path, [task]) == [LOCATION]


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (build_row(text=TEXT, sentiment="good"), "no record has a key for its entities"),
        (build_row(text=TEXT, spans=[[0, 4, "X"]], label=[PERSON_REGION]), "--entity-key label"),
        (build_task({"text": TEXT}, build_result({}, result_type="hypertextlabels")), "hypertext"),
    ],
)
def test_export_without_usable_regions_is_rejected(path, record, message):
    with pytest.raises(GraphNerError, match=message):
        read_entities(path, [record])
