"""Training with each kind of teacher."""

import json
import shutil

import pytest

import graph_ner
from graph_ner.cli import main
from graph_ner.errors import GraphNerError
from graph_ner.inference.evaluation import load_split
from graph_ner.teaching import labeler, unlabeled
from graph_ner.teaching.run_teacher import RunTeacher
from graph_ner.training import distillation, streams
from tests.helpers.callbacks import InterruptAfterEpoch
from tests.helpers.samples import load_sample
from tests.helpers.teachers import (
    STUDENT_OPTIONS,
    assert_same_weights,
    save_spacy_teacher,
    write_rule_text,
    write_sample_text,
)


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(unlabeled, "TOKENS_PER_SHARD", 300)
    monkeypatch.setattr(streams, "SHARDS_PER_BLOCK", 2)


@pytest.fixture(scope="module")
def spacy_teacher(tmp_path_factory):
    return save_spacy_teacher(tmp_path_factory.mktemp("spacy") / "model")


@pytest.fixture(scope="module")
def teacher_run(tmp_path_factory, small_corpus):
    directory = tmp_path_factory.mktemp("teacher") / "run"
    options = STUDENT_OPTIONS | {"epochs": 6, "batch_size": 4, "learning_rate": 0.02}
    graph_ner.train(out=directory, data=small_corpus, model="brnn-plus", **options)
    return directory


@pytest.fixture
def options(tmp_path, teacher_run, small_corpus):
    text = write_sample_text(tmp_path / "text.txt")
    return STUDENT_OPTIONS | {"teacher": teacher_run, "unlabeled": text, "data": small_corpus}


def test_a_student_learns_from_a_teacher_alone_and_reports_agreement(
    tmp_path, spacy_teacher, capsys
):
    teacher = "spacy:" + str(shutil.copytree(spacy_teacher[6:], tmp_path / "teacher"))
    texts = [
        write_rule_text(tmp_path / name, size) for name, size in (("a.txt", 150), ("b.txt", 9))
    ]
    arguments = ["--mode", "train", "--out", tmp_path / "run", "--unlabeled", *texts]
    arguments += ["--teacher", teacher, "--trees", teacher, "--teacher-types", "LOC=city"]
    arguments += ["--vectors", "none", "--hidden", "16", "--epochs", "4", "--batch-size", "4"]
    assert not main([*map(str, arguments), "--learning-rate", "0.02", "--schedule", "levels"])
    output = capsys.readouterr().out
    assert output.index("Expected time: about") < output.index("Labelling")
    assert "agreement with the teacher 100.0" in output
    assert "dev F1" not in output
    shutil.rmtree(tmp_path / "teacher")
    tagger = graph_ner.load(tmp_path / "run")
    entities = tagger("Grace sold 7000 maps in Ulm.").entities
    assert [(e.text, e.label) for e in entities] == [("Grace", "PER"), ("Ulm", "city")]
    assert tagger.run.config.model == "brnn-plus"
    assert str(tmp_path) not in (tmp_path / "run" / "run.json").read_text()
    with pytest.raises(GraphNerError, match="has no labelled dev split"):
        load_split(tagger, "dev")


def test_a_dev_file_gives_real_scores_without_a_corpus(tmp_path, options, small_corpus, capsys):
    dev = small_corpus / "train.jsonl"
    tagger = graph_ner.train(
        out=tmp_path / "run", **options | {"data": None, "quiet": False}, dev=dev
    )
    assert "agreement" not in capsys.readouterr().out
    split = load_split(tagger, "dev")
    assert (len(split.sentences), split.notes) == (60, [])


def test_a_run_gives_probabilities_that_match_its_predictions(teacher_run):
    tagger, sentences = graph_ner.load(teacher_run), load_sample()[:30]
    labeled, predictions = RunTeacher(tagger).label(sentences), tagger.predict(sentences)
    assert any(sentence.entities for sentence in labeled)
    for sentence, prediction in zip(labeled, predictions, strict=True):
        assert sentence.entities == tuple(entity.span for entity in prediction.entities)
        assert set(sentence.entities) <= {span.span for span in sentence.probabilities}


@pytest.mark.parametrize("model", ["brnn-plus", "brnn-cnn", "bilstm-cnn-crf"])
def test_repeats_of_dev_and_test_are_left_out_and_the_words_are_learned(
    tmp_path, options, model, capsys
):
    repeats = [" ".join(load_sample(split)[0].tokens).upper() for split in ("dev", "test")]
    with options["unlabeled"].open("a") as file:
        file.write("\n\n" + "\n\n".join([*repeats, "Zyzzyva met Zyzzyva."]))
    options |= {"model": model, "epochs": 1, "quiet": False}
    tagger = graph_ner.train(out=tmp_path / "run", **options)
    assert "repeat dev or test: 2 sentences" in capsys.readouterr().out
    assert tagger.model.vocabulary.get_word_id("Zyzzyva")
    assert tagger("Ada left.").sentences[0].sentence.tree


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, options, monkeypatch):
    monkeypatch.setenv("GRAPH_NER_CACHE", str(tmp_path / "reference-cache"))
    graph_ner.train(out=tmp_path / "reference", **options)
    monkeypatch.setenv("GRAPH_NER_CACHE", str(tmp_path / "cache"))
    label, calls = RunTeacher.label, []

    def label_until_interrupted(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return label(*arguments)

    monkeypatch.setattr(RunTeacher, "label", label_until_interrupted)
    resume = {"out": tmp_path / "run", "resume": True, "quiet": True}
    with pytest.raises(KeyboardInterrupt):
        graph_ner.train(out=tmp_path / "run", **options)
    with pytest.raises(KeyboardInterrupt):
        graph_ner.train(**resume, callbacks=[InterruptAfterEpoch(1)])
    graph_ner.train(**resume)
    assert_same_weights(tmp_path / "reference", tmp_path / "run")
    shard_count = len(list((tmp_path / "reference-cache" / "sentences").iterdir()))
    assert len(calls) == shard_count + 1

    write_sample_text(options["unlabeled"], 101)
    with pytest.raises(GraphNerError, match="the unlabelled text has changed"):
        graph_ner.train(**resume)


def test_worker_processes_give_the_same_student(tmp_path, options, monkeypatch):
    graph_ner.train(out=tmp_path / "reference", **options)
    monkeypatch.setenv("GRAPH_NER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(distillation, "MIN_SHARDS_FOR_WORKERS", 2)
    monkeypatch.setattr(distillation, "count_workers", lambda: 2)
    monkeypatch.setattr(labeler, "load_or_prepare_sentences", None)  # only in this process
    graph_ner.train(out=tmp_path / "run", **options)
    assert_same_weights(tmp_path / "reference", tmp_path / "run")


def test_a_teacher_without_the_corpus_trees_is_refused_for_them(tmp_path, options, spacy_teacher):
    options |= {"teacher": spacy_teacher, "teacher_types": {"PER": "PERSON", "LOC": "GPE"}}
    with pytest.raises(GraphNerError, match="cannot give the unlabelled text trees"):
        graph_ner.train(out=tmp_path / "run", **options, trees="corpus")
    with pytest.raises(GraphNerError, match="would learn that they never occur"):
        graph_ner.train(out=tmp_path / "run", **options, model="sequential")
    tagger = graph_ner.train(out=tmp_path / "run", **options, trees=spacy_teacher)
    assert "DATE" in tagger.types


def test_an_experiment_row_can_have_a_teacher(tmp_path, options):
    names = ("teacher", "unlabeled", "data")
    lines = [f"{name} = {json.dumps(str(options[name]))}" for name in names]
    lines += ['vectors = "none"', "hidden = 8", "epochs = 1"]
    (tmp_path / "design.toml").write_text("\n".join(["[rows.brnn-plus]", *lines]))
    arguments = ["--config", tmp_path / "design.toml", "--out", tmp_path / "out", "--jobs", "0"]
    assert not main(["--mode", "experiment", *map(str, arguments)])
    assert len(list((tmp_path / "out").glob("runs/brnn-plus*/scores-*.json"))) == 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"teacher": None}, "--unlabeled needs a model"),
        ({"unlabeled": None}, "a teacher needs text"),
        ({"teacher_encoder": "name"}, "choose one"),
        ({"teacher": None, "teacher_encoder": "name", "data": None}, "on a labelled corpus"),
        ({"teacher": "dslim/distilbert-NER"}, "hf:NAME for a Hugging Face model"),
        ({"teacher": "spacy:no/such"}, "--teacher spacy:no/such: no such directory"),
        ({"lang": "de"}, "was trained with --lang en"),
        ({"max_unlabeled_tokens": 1}, "no sentence was found"),
        ({"keep_types": True}, "--keep-types needs the run"),
    ],
)
def test_invalid_options_are_refused_and_leave_no_directory(tmp_path, options, changes, message):
    with pytest.raises(GraphNerError, match=message):
        graph_ner.train(out=tmp_path / "run", **options | changes)
    assert not (tmp_path / "run").exists()
