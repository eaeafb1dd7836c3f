"""`--init-from`, `--keep-types`, and more epochs for a finished run."""

import json
import shutil
from dataclasses import replace

import pytest
import torch

import graph_ner
from graph_ner.config import Config
from graph_ner.errors import GraphNerError
from graph_ner.graphs.batch import Batch
from graph_ner.graphs.vocabulary import Vocabulary
from graph_ner.inference.preprocessing import prepare_examples
from graph_ner.models.build import build_model
from graph_ner.models.transfer import copy_weights
from graph_ner.sentence import count_token_frequencies
from graph_ner.spans import Span
from graph_ner.teaching.replay import load_replay_text
from graph_ner.training.initialization import inherit_vocabulary
from graph_ner.trees.tree import Tree
from tests.helpers.callbacks import InterruptAfterEpoch
from tests.helpers.paths import SAVED_RUNS
from tests.helpers.samples import TINY_OPTIONS, create_untrained_model, load_sample
from tests.helpers.teachers import assert_same_weights, write_sample_text

FAST = {"schedule": "levels", "precision": "fp32", "quiet": True}


@pytest.fixture(scope="module")
def source_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("source") / "run"
    options = {"hidden": 32, "epochs": 4, "learning_rate": 0.01, "batch_size": 16}
    graph_ner.train(out=directory, model="brnn-plus", **TINY_OPTIONS | options)
    return directory


@pytest.fixture(scope="module")
def tool_corpus(tmp_path_factory):
    """Sentences without trees in which only the new type TOOL is annotated."""
    path = tmp_path_factory.mktemp("tools") / "train.jsonl"
    with path.open("w") as file:
        for index, sentence in enumerate(load_sample()[:60]):
            tokens = ["The", ("quern", "adze")[index % 2], "broke", ":", *sentence.tokens]
            entities = [{"start": 1, "end": 2, "label": "TOOL"}]
            print(json.dumps({"tokens": tokens, "entities": entities}), file=file)
    return path


def compute_logits(model, sentences, classes):
    """Return the log-odds of each of `classes` against no entity, which new classes preserve."""
    batch = Batch(prepare_examples(model.eval(), sentences))
    if not model.can_nest:
        tags = [4 * model.vocabulary.classes.index(types) for types in classes]
        return model.compute_logits(batch)[:, tags], model.get_transitions()[tags][:, tags]
    scores = model.score(batch).probabilities.log()
    return scores[:, [model.vocabulary.classes.index(types) for types in classes]] - scores[:, :1]


@pytest.mark.parametrize("name", ["brnn-cnn", "gcn", "span", "brnn-plus", "bilstm-cnn-crf"])
@torch.no_grad()
def test_copied_weights_give_the_same_scores_in_a_larger_vocabulary(name):
    sentences = load_sample()[:8]
    source = create_untrained_model(sentences, model=name, lexicons={"a": ["Beirut"]})
    for parameter in source.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    tree = Tree(("!A", "!B"), (Span(0, 2, "!P"),))  # labels and a type that sort first
    new = [replace(sentences[0], tokens=("!!", "!x"), entities=(Span(0, 1, "!T"),), tree=tree)]
    vocabulary = Vocabulary.build(new, {"b": ["!x"]})
    vocabulary = vocabulary.replace_fields(types=["!T", *source.vocabulary.types])
    target = build_model(
        source.config, inherit_vocabulary(vocabulary, count_token_frequencies(new), source), None
    )
    copy_weights(source, target)
    assert target.vocabulary.get_word_id("!x")
    classes = source.vocabulary.classes[1:]
    expected, actual = (compute_logits(model, sentences, classes) for model in (source, target))
    torch.testing.assert_close(actual, expected, atol=1e-4, rtol=1e-4)


def test_a_warm_start_inherits_the_architecture_and_the_parser(tmp_path, tiny_run, small_corpus):
    options = FAST | {"data": small_corpus, "epochs": 1, "learning_rate": 1e-9}
    tagger = graph_ner.train(out=tmp_path / "run", init_from=tiny_run, **options)
    source = graph_ner.load(tiny_run)
    assert tagger.run.config.hidden == 48
    assert tagger.run.history[0]["f1"] > 20
    assert tagger.run.parser.read_history()[0]["f1"] > 40
    assert len(tagger.model.vocabulary.word_counts) == len(source.model.vocabulary.word_counts)


def test_a_warm_start_from_format_1_stores_no_word(tmp_path, small_corpus):
    [source, *_] = sorted(path.parent for path in (SAVED_RUNS / "v1").rglob("run.json"))
    options = FAST | {"data": small_corpus, "epochs": 1, "parser": False}
    tagger = graph_ner.train(out=tmp_path / "run", init_from=source, **options)
    old_words = graph_ner.load(source).model.vocabulary.word_counts
    assert all(map(tagger.model.vocabulary.get_word_id, old_words))
    assert not old_words.keys() & tagger.model.vocabulary.word_counts.keys()


def test_kept_types_are_still_predicted_beside_a_new_one(tmp_path, source_run, tool_corpus):
    options = FAST | {"data": tool_corpus, "epochs": 3, "batch_size": 16, "learning_rate": 4e-3}
    tagger = graph_ner.train(out=tmp_path / "run", init_from=source_run, keep_types=True, **options)
    source = graph_ner.load(source_run)
    assert tagger.types == sorted([*source.types, "TOOL"])
    assert ("quern", "TOOL") in [
        (e.text, e.label) for e in tagger("The quern broke: we left.").entities
    ]
    inputs = [sentence.tokens for sentence in load_sample("dev")]
    old, new = (
        {(i, span) for i, text in enumerate(model.pipe(inputs)) for span in text.spans}
        for model in (source, tagger)
    )
    assert len(old & new) > 0.7 * len(old) > 20


def test_replay_prefers_the_source_text_and_says_when_it_is_missing(tmp_path, tool_corpus):
    text, missing = write_sample_text(tmp_path / "text.txt", 0, 3), str(tmp_path / "missing")
    for options, expected_tokens, expected_note in [
        ({"unlabeled": str(text), "data": str(tool_corpus)}, ("Our", "neighbour"), "text.txt"),
        ({"unlabeled": missing, "data": str(tool_corpus)}, ("The", "quern"), "train.jsonl"),
        ({"data": missing}, ("Our", "neighbour"), "not found"),
    ]:
        [shard], note = load_replay_text(Config.parse(options), 5000)
        assert shard[0].tokens[:2] == expected_tokens
        assert expected_note in note
        assert not any(sentence.entities for sentence in shard)
    with pytest.raises(GraphNerError, match="--unlabeled PATH"):
        load_replay_text(Config(data=missing, lang="de"), 5000)


def test_absent_types_are_dropped_with_a_note(tmp_path, source_run, tool_corpus, capsys):
    options = FAST | {"data": tool_corpus, "epochs": 1, "trees": "balanced", "quiet": False}
    assert graph_ner.train(out=tmp_path / "run", init_from=source_run, **options).types == ["TOOL"]
    assert "--keep-types keeps them" in capsys.readouterr().out


def test_options_that_do_not_fit_the_weights_are_refused(tmp_path, source_run, small_corpus):
    (tmp_path / "vectors.txt").write_text("the 0.1 0.2\n")
    for changes, message in [
        ({"hidden": 64}, "has --hidden 32, so its weights do not fit --hidden 64"),
        ({"model": "span"}, "has --model brnn-plus"),
        ({"vectors": tmp_path / "vectors.txt"}, "was trained with --vectors none"),
    ]:
        with pytest.raises(GraphNerError, match=message):
            graph_ner.train(
                out=tmp_path / "run", init_from=source_run, data=small_corpus, **changes
            )


def test_a_finished_run_takes_more_epochs_and_resumes_them(tmp_path, small_corpus):
    reference, run = tmp_path / "reference", tmp_path / "run"
    options = TINY_OPTIONS | {"parser": True, "batch_size": 4}
    history = graph_ner.train(out=reference, data=small_corpus, **options).run.history
    shutil.copytree(reference, run)
    parser_bytes = (run / "parser.safetensors").read_bytes()
    extended = graph_ner.train(out=reference, resume=True, epochs=5, quiet=True).run
    assert (extended.history[:2], len(extended.history)) == (history, 5)
    assert extended.history[-1]["loss"] < history[-1]["loss"]
    assert (reference / "parser.safetensors").read_bytes() == parser_bytes

    resume = {"out": run, "resume": True, "quiet": True}
    with pytest.raises(GraphNerError, match="only a finished run takes a new --epochs, above"):
        graph_ner.train(**resume, epochs=1)
    with pytest.raises(KeyboardInterrupt):
        graph_ner.train(**resume, epochs=5, callbacks=[InterruptAfterEpoch(3)])
    assert graph_ner.train(**resume).run.history[-1]["loss"] == extended.history[-1]["loss"]
    assert_same_weights(reference, run)
