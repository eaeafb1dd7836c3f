import io
import math
import pickle
import shutil
import tomllib
import zipfile
from importlib.metadata import EntryPoint

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span, SpanGroup
from spacy.training import Example

from graph_ner import GraphNerError, spacy_component
from graph_ner.limits import MAX_SENTENCE_TOKENS
from tests.helpers.nested_corpus import NESTED, TEXT, train_nested_run
from tests.helpers.paths import PROJECT_ROOT, SAVED_RUNS


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train_nested_run(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def nlp(run):
    return create_pipeline(run)


def create_pipeline(run, lang="en", **config):
    nlp = spacy.blank(lang)
    nlp.add_pipe("graph_ner", config={"run": str(run), **config})
    return nlp


def get_labeled_texts(spans):
    return [(span.text, span.label_) for span in spans]


def test_entry_point_resolves_to_the_factory():
    project = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text())["project"]
    [(name, target)] = project["entry-points"]["spacy_factories"].items()
    assert EntryPoint(name, target, "spacy_factories").load() is spacy_component.make_component
    assert spacy.Language.has_factory(name)


def test_ents_has_outermost_entities_and_span_group_has_all(nlp):
    [doc] = DocBin().from_bytes(DocBin(docs=[nlp(TEXT)]).to_bytes()).get_docs(nlp.vocab)
    assert (get_labeled_texts(doc.ents), get_labeled_texts(doc.spans["sc"])) == (NESTED[:2], NESTED)
    assert [token.ent_iob_ for token in doc] == ["B", "O", "B", "I"]
    scores = [entity.score for entity in nlp.get_pipe("graph_ner").tagger(TEXT).entities]
    assert list(doc.spans["sc"].attrs["scores"]) == pytest.approx(scores)


def test_whitespace_tokens_are_skipped(nlp):
    doc = nlp("\n Ada  left \u200b Ulm\tUniversity \n")
    assert get_labeled_texts(doc.ents) == [("Ada", "PER"), ("Ulm\tUniversity", "ORG")]


def test_markup_tokens_are_skipped(nlp):
    words = ["Ada", "[^1]", "left", "[", "Ulm", "University", "](ulm.html)"]
    doc = nlp(Doc(nlp.vocab, words, spaces=[False, True, True, False, True, False, False]))
    assert get_labeled_texts(doc.spans["sc"]) == NESTED


@pytest.mark.parametrize(
    "text", ["[Ada](https://example.org/a) left Ulm University", "Ada[2] left Ulm University[3]"]
)
def test_markup_inside_a_token_stays_out_of_entities(nlp, text):
    doc = nlp(text)
    assert (doc.text, get_labeled_texts(doc.spans["sc"])) == (text, NESTED)


def test_punctuation_before_a_footnote_mark_is_a_separate_token(nlp):
    assert [token.text for token in nlp("Ada left Ulm.[2]")] == [
        "Ada",
        "left",
        "Ulm",
        ".",
        "[2",
        "]",
    ]


@pytest.mark.parametrize(
    "annotations",
    [
        {"sent_starts": [True, False, True, False]},
        {"heads": [1, 1, 3, 3], "deps": ["nsubj", "ROOT", "compound", "ROOT"]},
    ],
)
def test_splitting_markup_preserves_sentences_and_span_groups(nlp, annotations):
    doc = Doc(nlp.vocab, ["Ada[2]", "left", "Ulm", "University[3]"], **annotations)
    doc.spans["other"] = [Span(doc, 1, 3, "X"), Span(doc, 3, 4, "Y")]
    doc = nlp(doc)
    assert [token.text for token in doc] == ["Ada", "[2]", "left", "Ulm", "University", "[3]"]
    assert [sentence.text for sentence in doc.sents] == ["Ada[2] left", "Ulm University[3]"]
    assert get_labeled_texts(doc.spans["other"]) == [("left Ulm", "X"), ("University[3]", "Y")]


@pytest.mark.parametrize(
    ("words", "starts", "expected"),
    [
        ("a . b c", None, ["a .", "b c"]),
        ("a . b c", [True, False, False, True], ["a . b", "c"]),
        ("a . b c . d", [True, None, False, True, None, None], ["a . b", "c .", "d"]),
    ],
)
def test_existing_sentence_boundaries_take_precedence(nlp, monkeypatch, words, starts, expected):
    tagger, received = nlp.get_pipe("graph_ner").tagger, []
    predict = tagger.predict
    monkeypatch.setattr(
        tagger, "predict", lambda sentences: received.extend(sentences) or predict(sentences)
    )
    nlp(Doc(nlp.vocab, words=words.split(), sent_starts=starts))
    assert [" ".join(sentence.tokens) for sentence in received] == expected


def test_pipe_preserves_document_order(nlp):
    docs = nlp.pipe([TEXT, "", " ", "Bo left Pisa. Ole left Lima"], batch_size=3)
    entity_texts = [[span.text for span in doc.ents] for doc in docs]
    assert entity_texts == [["Ada", "Ulm University"], [], [], ["Bo", "Pisa", "Ole", "Lima"]]


@pytest.mark.parametrize(
    ("overwrite", "expected"),
    [(False, [("Ada", "PER"), ("Ulm", "LOC"), ("University", "RULE")]), (True, NESTED[:2])],
)
def test_existing_entities_are_preserved_unless_overwritten(run, overwrite, expected):
    nlp = create_pipeline(run, overwrite_ents=overwrite, spans_key="all")
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "RULE", "pattern": "University"}])
    doc = nlp(TEXT)
    assert (get_labeled_texts(doc.ents), get_labeled_texts(doc.spans["all"])) == (expected, NESTED)


def test_saved_pipeline_contains_its_run(run, tmp_path):
    create_pipeline(shutil.copytree(run, tmp_path / "run")).to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "run")
    moved = (tmp_path / "saved").rename(tmp_path / "moved")
    loaded = spacy.load(moved)
    loaded.to_disk(moved)
    assert get_labeled_texts(loaded(TEXT).ents) == NESTED[:2]


def test_component_is_picklable_after_use(nlp):
    nlp(TEXT)
    component = pickle.loads(pickle.dumps(nlp.get_pipe("graph_ner")))
    assert get_labeled_texts(component(nlp.make_doc(TEXT)).ents) == NESTED[:2]


def test_evaluate_scores_the_entities(nlp):
    example = Example.from_dict(nlp.make_doc(TEXT), {"entities": [(0, 3, "PER")]})
    scores = nlp.evaluate([example])
    assert (scores["ents_p"], scores["ents_r"]) == (0.5, 1)


def test_language_mismatch_is_rejected(run):
    with pytest.raises(GraphNerError, match="for the language 'en', and this pipeline for 'de'"):
        create_pipeline(run, "de")(TEXT)


def copy_via_bytes(nlp):
    data = nlp.to_bytes()
    return lambda: spacy.util.load_model_from_config(nlp.config).from_bytes(data)


def copy_via_pickle(nlp):
    data = pickle.dumps(nlp)
    return lambda: pickle.loads(data)


@pytest.mark.parametrize("serialize", [copy_via_bytes, copy_via_pickle])
def test_serialized_pipeline_works_without_the_run_directory(run, tmp_path, serialize):
    deserialize = serialize(create_pipeline(shutil.copytree(run, tmp_path / "run")))
    shutil.rmtree(tmp_path / "run")
    restored = deserialize()
    assert get_labeled_texts(restored(TEXT).ents) == NESTED[:2]
    assert restored.pipe_labels == {"graph_ner": ["LOC", "ORG", "PER"]}
    restored.to_disk(tmp_path / "saved")
    weights_name = "model.safetensors"
    saved_weights = tmp_path / "saved" / "graph_ner" / weights_name
    assert saved_weights.read_bytes() == (run / weights_name).read_bytes()


def test_to_bytes_includes_the_parser_of_a_format_1_run():
    original = create_pipeline(SAVED_RUNS / "v1" / "brnn-cnn")
    restored = spacy.blank("en")
    component = restored.add_pipe("graph_ner")
    with pytest.raises(GraphNerError, match="has no model"):
        restored(TEXT)
    component.from_bytes(original.get_pipe("graph_ner").to_bytes())
    text = "Ada Lovelace lived in London, and the Royal Society met in New York."
    assert get_labeled_texts(restored(text).ents) == get_labeled_texts(original(text).ents) != []
    assert component.labels == tuple(component.tagger.types)


def test_loaded_pipeline_survives_deletion_of_its_directory(nlp, tmp_path):
    nlp.to_disk(tmp_path / "saved")
    loaded = spacy.load(tmp_path / "saved")
    expected_bytes = loaded.get_pipe("graph_ner").to_bytes()
    shutil.rmtree(tmp_path / "saved")
    assert get_labeled_texts(loaded(TEXT).ents) == NESTED[:2]
    assert loaded.get_pipe("graph_ner").to_bytes() == expected_bytes


def test_serialized_data_omits_the_run_path(run, tmp_path):
    nlp = create_pipeline(shutil.copytree(run, tmp_path / "private-name"))
    assert b"private-name" not in nlp.to_bytes() + pickle.dumps(nlp.get_pipe("graph_ner"))


def test_saved_pipeline_has_labels_and_no_run_path(run, tmp_path):
    nlp = create_pipeline(shutil.copytree(run, tmp_path / "private-name"))
    nlp.rename_pipe("graph_ner", "entities")
    nlp.to_disk(tmp_path / "saved")
    assert "private-name" not in (tmp_path / "saved" / "config.cfg").read_text()
    meta = spacy.util.load_meta(tmp_path / "saved" / "meta.json")
    assert meta["labels"] == {"entities": ["LOC", "ORG", "PER"]}


def test_pipeline_saved_with_a_stale_run_path_loads(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path, config={"components.graph_ner.run": str(tmp_path / "deleted")})
    assert get_labeled_texts(loaded(TEXT).ents) == NESTED[:2]


def test_copy_of_a_moved_run_finds_its_vectors(run, tmp_path, monkeypatch):
    moved = shutil.copytree(run.parent, tmp_path / "moved")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "empty-state"))
    component = pickle.loads(pickle.dumps(create_pipeline(moved / "run").get_pipe("graph_ner")))
    assert component.tagger.run.config.vectors == str(moved / "vectors.txt")


def build_archive(name, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        archive.writestr(name, "{}")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pickle.dumps({"run.json": b"{}"}), "not a zip file"),
        (build_archive("../run.json"), "unexpected file '../run.json'"),
        (build_archive("model.json"), "run.json is missing"),
        (build_archive("run.json", zipfile.ZIP_DEFLATED), "compressed"),
    ],
    ids=["pickle", "parent-directory", "incomplete", "compressed"],
)
def test_from_bytes_rejects_other_data(nlp, data, cause):
    with pytest.raises(GraphNerError, match=cause):
        nlp.get_pipe("graph_ner").from_bytes(data)


def test_error_handler_receives_only_the_failing_document(nlp, monkeypatch):
    count = MAX_SENTENCE_TOKENS + 1
    too_long = Doc(nlp.vocab, words=["a"] * count, sent_starts=[True] + [False] * (count - 1))
    with pytest.raises(GraphNerError, match="limit"):
        list(nlp.pipe([TEXT, too_long]))
    component, calls = nlp.get_pipe("graph_ner"), []
    monkeypatch.setattr(component, "error_handler", component.error_handler)
    monkeypatch.setattr(nlp, "default_error_handler", nlp.default_error_handler)
    nlp.set_error_handler(lambda *arguments: calls.append(arguments[:3]))
    docs = nlp.pipe([TEXT, too_long, "Bo left Pisa"])
    assert [doc.ents[0].text for doc in docs] == ["Ada", "Bo"]
    assert nlp(too_long) is too_long
    assert calls == 2 * [("graph_ner", component, [too_long])]


def test_load_error_reaches_the_handler_once_per_batch(tmp_path):
    nlp, batch_sizes = create_pipeline(tmp_path / "missing"), []
    nlp.set_error_handler(lambda name, component, docs, error: batch_sizes.append(len(docs)))
    assert (list(nlp.pipe(3 * [TEXT])), batch_sizes) == ([], [3])


@pytest.mark.parametrize("overwrite", [False, True])
def test_blocked_tokens_stay_blocked_and_outside_tokens_are_tagged(nlp, monkeypatch, overwrite):
    monkeypatch.setattr(nlp.get_pipe("graph_ner"), "overwrite_ents", overwrite)
    doc = nlp.make_doc(TEXT)
    doc.set_ents([], blocked=[doc[3:4]], default="outside")
    tags = [f"{token.ent_iob_}-{token.ent_type_}" for token in nlp(doc)]
    assert tags == ["B-PER", "O-", "B-LOC", "B-"]


@pytest.mark.parametrize(("attrs", "first_score"), [({}, math.nan), ({"scores": [0.25]}, 0.25)])
def test_existing_span_group_is_extended_once(nlp, monkeypatch, attrs, first_score):
    doc = nlp.make_doc(TEXT)
    doc.spans["sc"] = SpanGroup(doc, spans=[Span(doc, 1, 2, "VERB")], attrs=attrs | {"by": "rule"})
    group = nlp(nlp(doc)).spans["sc"]
    assert (get_labeled_texts(group), group.attrs["by"]) == ([("left", "VERB"), *NESTED], "rule")
    expected_scores = [first_score, *nlp(TEXT).spans["sc"].attrs["scores"]]
    assert group.attrs["scores"] == pytest.approx(expected_scores, nan_ok=True)
    monkeypatch.setattr(nlp.get_pipe("graph_ner"), "overwrite_spans", True)
    assert get_labeled_texts(nlp(doc).spans["sc"]) == NESTED
